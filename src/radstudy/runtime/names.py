"""File names and paths that hold on Windows, macOS and Linux alike."""

import os
import re
from collections import Counter
from collections.abc import Iterable
from hashlib import sha256
from pathlib import Path
from urllib.parse import quote

_DEVICE = re.compile(r"con|prn|aux|nul|(com|lpt)[0-9]", re.IGNORECASE)  # reserved by Windows
_LONGEST_NAME = 100  # Windows allows 260 characters for a whole path


def file_names(texts: Iterable[str]) -> dict[str, str]:
    """For each text, such as a case's id, a name of its own that any system takes.

    What a system would refuse or confuse is written as in a URL: `a/b` becomes `a%2Fb`. Windows
    and macOS ignore letter case, so beside `a`, `A` becomes `%41`.
    """
    distinct = list(dict.fromkeys(texts))
    spellings = Counter(text.lower() for text in distinct)
    return {text: _file_name(text, spellings[text.lower()] > 1) for text in distinct}


def _file_name(text: str, hide_capitals: bool) -> str:
    is_device = _DEVICE.fullmatch(text)
    name = "".join(
        f"%{ord(letter):02X}"
        if letter == "." or (hide_capitals and "A" <= letter <= "Z") or (is_device and not place)
        else quote(letter, safe="")
        for place, letter in enumerate(text)
    )
    if len(name) > _LONGEST_NAME:
        return f"{name[: _LONGEST_NAME - 17]}+{sha256(text.encode()).hexdigest()[:16]}"
    return name


def path_from(start: Path, target: Path) -> str:
    """The way from the folder `start` to `target`, with forward slashes."""
    try:
        return Path(os.path.relpath(target.resolve(), start.resolve())).as_posix()
    except ValueError:  # they lie on two Windows drives, between which there is no relative way
        return target.resolve().as_posix()
