"""Opens and reads a case's files, with errors that name the sequence."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from functools import lru_cache
from pathlib import Path

from radstudy.cohort.cells import unpadded
from radstudy.cohort.problems import ASIDE, Problems
from radstudy.imaging.extraction.settings import CaseFiles
from radstudy.imaging.images.grid import Image
from radstudy.imaging.images.read import ITK_ENDINGS, NIFTI_ENDINGS, naming, open_image
from radstudy.imaging.images.stored import StoredImage
from radstudy.runtime.errors import RadstudyError

_ENDINGS = NIFTI_ENDINGS + ITK_ENDINGS


@contextmanager
def reading(what: str, path: Path) -> Iterator[None]:
    """Name the file in any error. Its path has a line of its own, which no report shows."""
    try:
        with naming(what):
            if set("*?") & set(str(path)) and not path.exists():
                raise RadstudyError("no file, or more than one, fits the * or ? in its path")
            if not path.exists():
                raise RadstudyError(f"there is no such file{_near_miss(path)}")
            yield
    except RadstudyError as error:
        raise RadstudyError(f"{error}{ASIDE}{path}") from error


def has_near_miss(path: Path) -> bool:
    """Whether an absent file seems to be there under a slightly different name."""
    return bool(_near_miss(path))


def _near_miss(path: Path) -> str:
    absent = next(part for part in (path, *path.parents) if part.parent.exists())
    if not absent.parent.is_dir():
        return ""
    if absent.is_symlink():
        return ", only a broken link"
    names = _unpadded_names(absent.parent, absent.parent.stat().st_mtime_ns)
    if (twin := names.get(unpadded(absent.name))) is None:
        stem = re.sub(f"({'|'.join(map(re.escape, _ENDINGS))})$", "", absent.name)
        found = [ending for ending in _ENDINGS if unpadded(stem + ending) in names]
        return f", but there is one that ends in {found[0]}" if found and absent == path else ""
    return (
        ", but there is one whose name differs only by padding with zeros or by letter case. "
        f"Write the ids as text, as the files have them.{ASIDE}'{twin}', not '{absent.name}', in"
    )


@lru_cache(maxsize=8)
def _unpadded_names(folder: Path, _modified: int) -> dict[str, str]:
    return {unpadded(entry.name): entry.name for entry in folder.iterdir()}


def open_images(case: CaseFiles, problems: Problems | None = None) -> dict[str, StoredImage]:
    """The header of each sequence. Channels of one file share it, and so read it once."""
    by_file: dict[tuple[Path, tuple[int | str, ...]], StoredImage] = {}
    opened = {}
    for sequence, file in case.images.items():
        with (
            nullcontext() if problems is None else problems.collecting(f"images.{sequence}"),
            reading(sequence, file.path),
        ):
            if (key := (file.path, file.series)) not in by_file:
                by_file[key] = open_image(*key)
            by_file[key].require_channel(file.channel)
            opened[sequence] = by_file[key]
    return opened


def read_scans(case: CaseFiles, opened: Mapping[str, StoredImage]) -> dict[str, Image]:
    images = {}
    for sequence, stored in opened.items():
        file = case.images[sequence]
        with reading(sequence, file.path):
            images[sequence] = stored.image(file.channel)
    return images
