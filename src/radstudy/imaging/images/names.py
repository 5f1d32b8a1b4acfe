"""What a mask's or a structure's free-text name says that it is, as one word from a fixed list."""

import re

_END = r"(?![a-z])"
_START = r"(?<![a-z])"
_STRUCTURES = {
    "oedema": r"o?edema|oedem",
    "necrosis": r"necro|non ?enhanc",
    "enhancing": r"enhanc",
    "core": rf"{_START}core{_END}",
    "cavity": r"cavity",
    "gtv": r"gtv",
    "ctv": r"ctv",
    "ptv": r"ptv",
    "tumour": rf"tumou?r|lesion|{_START}met(s|astas\w+)?{_END}",
    "brain": rf"brain{_END}",
}
_MASK = re.compile(rf"seg|mask|label|{_START}(roi|voi|truth|gt){_END}")


def structure_kind(name: str) -> str | None:
    return _first_fit(_STRUCTURES, _words(name))


def is_mask_name(name: str) -> bool:
    return _MASK.search(_words(name)) is not None


def _words(name: str) -> str:
    return re.sub(r"[\s_./-]+", " ", name.casefold())


def _first_fit(patterns: dict[str, str], text: str) -> str | None:
    return next((kind for kind, pattern in patterns.items() if re.search(pattern, text)), None)
