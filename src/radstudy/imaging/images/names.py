"""What a file's or a series' free-text name says that it is, as one word from a fixed list."""

import re

_END = r"(?![a-z])"
_START = r"(?<![a-z])"
_CONTRAST = re.compile(
    rf"t1 ?w? ?(ce|c|gd|gad|km){_END}"
    rf"|{_START}(ce|gd|gad\w*|km|post\w*|contrast|c ?\+){_END}|\+ ?c{_END}"
)
_NO_CONTRAST = re.compile(
    rf"{_START}(pre(contrast|gad|gd)?|native?|non|no|sans|ohne|without|wo){_END}"
)
_SEQUENCES = {  # the first that fits
    "localiser": r"locali[sz]|scout|survey|3.?plane",
    "adc": r"adc|apparent diff",
    "fa": rf"{_START}fa{_END}",
    "cbv": rf"cbv{_END}",
    "perfusion": rf"perf|{_START}(dsc|dce|asl){_END}",
    "dwi": r"dwi|dti|diff|trace",
    "swi": rf"{_START}swi|swan|t2 ?(\*|star)",
    "t1": rf"{_START}t1(?![0-9])|mp ?rage|spgr|bravo",
    "flair": rf"flair|t2f{_END}|dark.?fluid|tirm",
    "t2": rf"{_START}t2(?![0-9])",
}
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


def sequence_kind(name: str, has_contrast: bool = False) -> str | None:
    """`t1`, `t1ce`, `t2`, `flair`, `adc` and so on, if the name tells."""
    text = _words(name)
    kind = _first_fit(_SEQUENCES, text)
    if kind == "t1" and (has_contrast or _CONTRAST.search(text)) and not _NO_CONTRAST.search(text):
        return "t1ce"
    return kind


def structure_kind(name: str) -> str | None:
    return _first_fit(_STRUCTURES, _words(name))


def is_mask_name(name: str) -> bool:
    return _MASK.search(_words(name)) is not None


def _words(name: str) -> str:
    return re.sub(r"[\s_./-]+", " ", name.casefold())


def _first_fit(patterns: dict[str, str], text: str) -> str | None:
    return next((kind for kind, pattern in patterns.items() if re.search(pattern, text)), None)
