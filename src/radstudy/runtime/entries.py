"""The files of the cache. They only save time, so trouble with one never stops a run."""

from contextlib import suppress
from pathlib import Path
from secrets import token_hex
from typing import Any
from zipfile import BadZipFile

from radstudy.runtime.storable import Storable, load_plain, save_plain


def kept(path: Path) -> Any:
    """The stored value; None if it is absent, a colleague's private file, or cut short."""
    with suppress(OSError, BadZipFile):
        return load_plain(path)
    return None


def keep(value: Storable, path: Path) -> None:
    """Store `value` whole or not at all: the folder may be a colleague's, or the disk full."""
    partial = path.with_name(f"{token_hex(8)}.partial")
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            save_plain(value, partial)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
