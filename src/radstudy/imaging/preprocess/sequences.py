"""What a sequence's name tells about it."""

import re
from collections.abc import Iterable

_QUANTITATIVE = re.compile(
    r"adc|(?<![a-z])((fa|md|r?cb[vf]|mtt|ktrans|suv|ct)(map)?|t[12].?map)(?![a-z])", re.I
)
_T1 = re.compile(r"t1|mp.?rage|spgr|bravo", re.I)
_CONTRAST = re.compile(r"t1w?.?(c|g[ad]|post|km)|(ce|post|gd).?t1", re.I)


def is_quantitative(sequence: str) -> bool:
    """A map in physical units, such as ADC, whose values are comparable between patients."""
    return _QUANTITATIVE.search(sequence) is not None


def is_contrast_t1(sequence: str) -> bool:
    return _CONTRAST.search(sequence) is not None


def most_like_t1(sequences: Iterable[str]) -> str:
    """The first T1-weighted sequence, or else the first that is not a map."""
    return min(sequences, key=lambda name: (is_quantitative(name), not _T1.search(name)))
