"""Reads a user's TOML file, or a mapping in its place, and explains the trap of Windows paths."""

import re
import tomllib
from collections.abc import Mapping
from os import PathLike, fspath
from pathlib import Path
from typing import Any, TypeAlias

from radstudy.runtime.errors import RadstudyError, raise_all
from radstudy.runtime.files import AnyPath, read_bytes

StudySource: TypeAlias = AnyPath | Mapping[str, Any]

_SKIPPED = r"#[^\n]*|'{3}.*?'{3}|\"{3}.*?\"{3}|'[^'\n]*'"  # comments, and other kinds of string
_DOUBLE_QUOTED = re.compile(rf'{_SKIPPED}|"((?:\\.|[^"\\\n])*\\?)"', re.DOTALL)
_LIKE_A_PATH = re.compile(r"^[A-Za-z]:\\|^\.*\\|\{\w+\}|\.[A-Za-z]\w{1,3}$")


def is_study(source: object) -> bool:
    """For the commands that take either a study or one image."""
    if isinstance(source, str | PathLike):
        return Path(source).suffix.lower() == ".toml"
    return isinstance(source, Mapping)


def as_if_read(value: Any) -> Any:
    """A copy of a mapping in the types that a TOML file gives. A key set to None is left out."""
    if isinstance(value, Mapping):
        return {key: as_if_read(item) for key, item in value.items() if item is not None}
    if isinstance(value, list | tuple):
        return [as_if_read(item) for item in value]
    return fspath(value) if isinstance(value, PathLike) else value


def read_toml(path: Path) -> dict[str, Any]:
    try:
        text = read_bytes(path).decode("utf-8-sig")
        raise_all(
            [
                f"{path.name}, line {line}: between double quotes, a backslash starts a code such "
                f"as \\n. Write the path as '{typed}', in single quotes, or with forward slashes."
                for line, typed in _misread_paths(text)
            ]
        )
        return tomllib.loads(text)
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise RadstudyError(f"{path.name} is not a TOML study file in UTF-8: {error}") from error


def _misread_paths(text: str) -> list[tuple[int, str]]:
    r"""With their line numbers, the strings whose backslashes TOML does not take as meant.

    It refuses "C:\Users", but reads "data\new\t1.nii" with a line break and a tab in it.
    """
    found = []
    for match in _DOUBLE_QUOTED.finditer(text):
        if "\\" in (typed := match[1] or ""):
            try:
                read = tomllib.loads(f"path = {match[0]}")["path"]
                misread = bool(re.search(r"[\b\t\n\f\r]", read) and _LIKE_A_PATH.search(typed))
            except tomllib.TOMLDecodeError:
                misread = True
            if misread:
                found.append((text.count("\n", 0, match.start()) + 1, typed))
    return found
