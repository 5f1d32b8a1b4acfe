"""Presets: a paper's settings as a partial study file, which the user's keys override.

Besides study keys, a preset may hold `[wants]`: the `sequences` and `regions` of its paper.
"""

import tomllib
from pathlib import Path
from typing import Any

from radstudy.runtime.errors import RadstudyError, suggestion

_FOLDER = Path(__file__).with_name("presets")
_IMAGE_SECTIONS = ("mask", "preprocess", "features")
_EITHER_OR = {"bins": "bin_width", "bin_width": "bins"}


def preset_names() -> list[str]:
    return sorted(path.stem for path in _FOLDER.glob("*.toml"))


def with_preset(given: dict[str, Any]) -> tuple[dict[str, Any], tuple[tuple[str, str], ...]]:
    """The study's keys over its preset's, and what the preset has to go without, with why."""
    name = given.get("preset")
    if name is None:
        return given, ()
    if name not in preset_names():
        raise RadstudyError(f"there is no preset '{name}'. {suggestion(str(name), preset_names())}")
    preset = tomllib.loads((_FOLDER / f"{name}.toml").read_text("utf-8"))
    wants = preset.pop("wants", {})
    images, mask = given.get("images"), given.get("mask")
    if not (isinstance(images, dict) and images and isinstance(mask, dict)):
        dropped = [preset.pop(section) for section in _IMAGE_SECTIONS if section in preset]
        absent = [("its image settings", "the study has no images")] if dropped else []
        return _merged(preset, given), tuple(absent)
    absent = [
        (f"the {kind} {wanted}", "the study does not have it")
        for kind, present in (("sequence", images), ("region", mask.get("regions", {})))
        for wanted in wants.get(f"{kind}s", ())
        if wanted not in present
    ]
    preprocess = preset.get("preprocess", {})
    if (reference := preprocess.get("register")) and reference not in images:
        preprocess["register"] = next(iter(images))
        absent.append((f"registration to {reference}", f"{preprocess['register']} stands in"))
    return _merged(preset, given), tuple(absent)


def _merged(preset: dict[str, Any], given: dict[str, Any]) -> dict[str, Any]:
    """Sections merge key by key. A key that the user gives replaces the preset's whole."""
    merged = preset | given
    for section, keys in given.items():
        if isinstance(keys, dict) and isinstance(base := preset.get(section), dict):
            if keys.get("scheme", base.get("scheme")) != base.get("scheme"):
                continue  # the preset's other keys belong to its own scheme
            kept = {key: value for key, value in base.items() if _EITHER_OR.get(key) not in keys}
            merged[section] = kept | keys
    return merged
