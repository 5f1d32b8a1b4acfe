"""Results kept on disk under a key made from content and settings, never from a path."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path
from typing import TypeVar, cast

from radstudy.runtime.checkpoints import Checkpoints
from radstudy.runtime.discovery import plugin_sources, plugin_versions
from radstudy.runtime.entries import keep, kept
from radstudy.runtime.storable import Storable

Result = TypeVar("Result", bound=Storable)

COMPUTING_LIBRARIES = (
    "numpy",
    "scipy",
    "numba",
    "nibabel",
    "SimpleITK",
    "PyWavelets",
    "scikit-learn",
)


def digest(*parts: str | bytes) -> str:
    """One hash of several texts or file contents."""
    combined = sha256()
    for part in parts:
        combined.update(sha256(part.encode() if isinstance(part, str) else part).digest())
    return combined.hexdigest()


@cache
def source_digest() -> str:
    """Changes with any line of radstudy or a plug-in, so that an old definition is never served."""
    paths = [*sorted(Path(__file__).parent.parent.rglob("*.py")), *plugin_sources()]
    return digest(repr(plugin_versions()), *(path.read_bytes() for path in paths))


@cache
def _software_digest() -> str:
    """Changes with radstudy, and with the libraries that compute for it."""
    return digest(source_digest(), *map(version, COMPUTING_LIBRARIES))


@dataclass(frozen=True)
class Cache:
    """A folder of results. Without a folder, everything is computed afresh."""

    folder: Path | None = None

    def fetch(self, key: Callable[[], str], compute: Callable[[], Result]) -> Result:
        """The stored result for `key()`, or else `compute()`, which is then stored."""
        if self.folder is None:
            return compute()
        path = self.folder / f"{digest(_software_digest(), key())}.zip"
        if (result := kept(path)) is None:
            keep(result := compute(), path)
        return cast(Result, result)

    def checkpoints(self, key: str) -> Checkpoints | None:
        """Where the run that `key` stands for keeps its finished work."""
        if self.folder is None:
            return None
        return Checkpoints(self.folder / f"unfinished-{digest(_software_digest(), key)}")
