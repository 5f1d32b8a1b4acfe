"""The cascade's published weights: from a folder, or downloaded once, and always checked."""

import os
from functools import cache
from hashlib import sha256
from pathlib import Path

from radstudy.imaging.segmentation.checkpoint import read_checkpoint
from radstudy.runtime.arrays import Floats
from radstudy.runtime.cache import digest
from radstudy.runtime.errors import RadstudyError
from radstudy.runtime.files import read_bytes

SOURCE = (
    "https://raw.githubusercontent.com/taigw/brats17/"
    "d44297e37f4cccaf691217554980b65c2bc87990/model17/"
)
_VARIABLE = "RADSTUDY_WEIGHTS"
_REGIONS = {"whole": "wt", "core": "tc", "enhancing": "en"}
_VIEWS = {"axial": "", "sagittal": "sg", "coronal": "cr"}
_PARTS = ("index", "data-00000-of-00001")
_ONLY_FOR_TRAINING = ("Adam", "moving_", "_power")


@cache
def published_hashes() -> dict[str, str]:
    """The SHA-256 sum of each file, by its name."""
    lines = Path(__file__).with_suffix(".sha256").read_text("utf-8").splitlines()
    return dict(line.split() for line in lines)


def weights_digest() -> str:
    """One hash for all the files. Locked models store it, so its definition must not change."""
    return digest(*(checksum for _, checksum in sorted(published_hashes().items())))


def require_weights() -> Path:
    """The folder that holds every file, whole. Nothing is downloaded into a user's own folder."""
    named = os.environ.get(_VARIABLE)
    folder = Path(named).expanduser() if named else _downloaded()
    if missing := [name for name in published_hashes() if not (folder / name).is_file()]:
        raise RadstudyError(f"{_VARIABLE} lacks the network's weights. {_to_copy(missing, folder)}")
    for name in published_hashes():
        _checked(folder, name)
    return folder


def weights_of(folder: Path, region: str, view: str) -> dict[str, Floats]:
    """One network's tensors, named without the scope that they all share."""
    stem = f"msnet_{_REGIONS[region]}32{_VIEWS[view]}_20000.ckpt"
    tensors = read_checkpoint(*(_checked(folder, f"{stem}.{part}") for part in _PARTS))
    return {
        name.partition("/")[2]: tensor
        for name, tensor in tensors.items()
        if not any(word in name for word in _ONLY_FOR_TRAINING)
    }


def _checked(folder: Path, name: str) -> bytes:
    content = read_bytes(folder / name)
    if sha256(content).hexdigest() != published_hashes()[name]:
        raise RadstudyError(
            "the network's weights are damaged: a file's SHA-256 sum is not the published one. "
            + _to_copy([name], folder)
        )
    return content


def _downloaded() -> Path:
    """The user's cache, into which whatever is missing or damaged is fetched."""
    import pooch

    folder = Path(pooch.os_cache("radstudy")) / "brats17"
    names = list(published_hashes())
    store = pooch.create(folder, SOURCE, registry=published_hashes())
    for place, name in enumerate(names):
        try:
            store.fetch(name)
        except (OSError, ValueError) as error:  # pooch's ValueError is for a wrong hash
            cause = "arrived damaged" if isinstance(error, ValueError) else "cannot be downloaded"
            raise RadstudyError(
                f"the network's weights {cause} ({type(error).__name__}). Try again, or set "
                f"{_VARIABLE} to a folder that has them. {_to_copy(names[place:], folder)}"
            ) from error
    return folder


def _to_copy(names: list[str], folder: Path) -> str:
    return "\n  ".join([f"Copy into {folder}, from {SOURCE}:", *names])
