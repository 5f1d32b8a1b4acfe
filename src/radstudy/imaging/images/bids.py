"""The JSON sidecars that describe an image, in a BIDS dataset or beside any file."""

import json
import re
from functools import lru_cache
from pathlib import Path
from typing import Any

from radstudy.cohort.problems import ASIDE
from radstudy.runtime.errors import RadstudyError
from radstudy.runtime.files import read_bytes

_ENDING = re.compile(r"(?i)\.[a-z]+(\.gz)?$")


def read_sidecars(path: Path) -> dict[str, Any]:
    """What the JSON files of an image say, by BIDS' principle of inheritance.

    From the top of the dataset down, a sidecar applies if it has the image's suffix and no entity
    that the image lacks. A nearer one overrides it, key by key.
    """
    path = path.absolute()
    stem = _ENDING.sub("", path.name)
    *entities, suffix = stem.split("_")
    inherited = [
        folder / f"{'_'.join(parts)}.json"
        for folder in _levels(path)
        for parts in _sidecars_in(folder, folder.stat().st_mtime_ns).get(suffix, ())
        if set(parts[:-1]) <= set(entities)
    ]
    facts: dict[str, Any] = {}
    for sidecar in dict.fromkeys([*inherited, path.with_name(f"{stem}.json")]):
        try:
            content = json.loads(read_bytes(sidecar)) if sidecar.is_file() else {}
        except ValueError as error:
            raise RadstudyError(f"its .json sidecar is not valid JSON{ASIDE}{sidecar}") from error
        facts |= content if isinstance(content, dict) else {}
    return facts


def _levels(path: Path) -> list[Path]:
    """The folders from the top of a dataset, which holds the subject's folder, down to a file."""
    subject = path.name.partition("_")[0]
    if subject.startswith("sub-"):
        for height, folder in enumerate(path.parents):
            if folder.name == subject:
                return list(reversed(path.parents[: height + 2]))
    return []


@lru_cache(maxsize=16)  # the top folder holds every subject
def _sidecars_in(folder: Path, _modified: int) -> dict[str, list[list[str]]]:
    """By suffix, the parts of each one's name. The most general comes first."""
    found: dict[str, list[list[str]]] = {}
    for parts in sorted(sorted(path.stem.split("_") for path in folder.glob("*.json")), key=len):
        found.setdefault(parts[-1], []).append(parts)
    return found
