"""Writes that either finish or leave nothing behind."""

from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeAlias

from radstudy.runtime.errors import RadstudyError

AnyPath: TypeAlias = str | PathLike[str]


def read_bytes(path: Path) -> bytes:
    """A user's file, or an error that names it."""
    try:
        return path.read_bytes()
    except OSError as error:
        raise RadstudyError(f"cannot read {path}: {error.strerror}") from error


@contextmanager
def staged_folder(folder: Path) -> Iterator[Path]:
    """Yield a scratch folder whose files move into `folder` only if the block succeeds."""
    folder = folder.absolute()
    nearest = next(path for path in (folder, *folder.parents) if path.exists())
    if not nearest.is_dir():
        raise RadstudyError(f"cannot write into {folder}: {nearest} is a file")
    with TemporaryDirectory(prefix=".radstudy-partial-", dir=nearest) as scratch:
        yield Path(scratch)
        for staged in [path for path in Path(scratch).rglob("*") if path.is_file()]:
            target = folder / staged.relative_to(scratch)
            target.parent.mkdir(parents=True, exist_ok=True)
            staged.replace(target)


@contextmanager
def staged_file(path: Path) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` only if the block succeeds."""
    if path.is_dir():
        raise RadstudyError(f"cannot write {path}: it is a folder. Name a file.")
    with staged_folder(path.parent) as scratch:
        yield scratch / path.name
