"""Whether two categories may be one thing. That is only ever a reason to ask the user."""

import re
import unicodedata
from functools import lru_cache
from itertools import count

from radstudy.cohort.cells import ROMAN, category_key, folded, is_unknown

YES = frozenset({"1", "y", "yes", "t", "true", "+", "pos", "positive"})
NO = frozenset({"0", "n", "no", "f", "false", "neg", "negative"})

_ONLY_WORDS = re.compile(r"[^\W\d_]+([ .,/'_()-]+[^\W\d_]+)*[.)]?")
_ENDING = re.compile(r"(?<=...)(ation|ated|ant|ion|ing|ive|ed|al|es|s|e)$")
_LONGEST_ABBREVIATION = 4
_SHORTEST_MISSPELT = 5  # shorter words differ by one letter on purpose, as GTR and STR do


def may_be_one(first: str, second: str) -> bool:
    """Whether one may be the other abbreviated, misspelt, inflected or in another notation."""
    if _plain_form(first) == _plain_form(second):
        return True
    short, long = sorted((_words(first), _words(second)), key=lambda words: len("".join(words)))
    if not short or is_unknown(first) or is_unknown(second):
        return False
    if len(short) == 1 and _abbreviates(short[0], long):
        return True
    if len(short) == len(long) == 2 and short == long[::-1]:
        return True
    return len(short) == len(long) and all(map(_same_word, short, long))


def extends(first: str, second: str) -> bool:
    """Whether one is the other and some more words, as `St Mary Hospital` is `St Mary`."""
    short, long = sorted((_words(first), _words(second)), key=len)
    return bool(short) and short in (long[: len(short)], long[-len(short) :])


def _unaccented(cell: str) -> str:
    letters = unicodedata.normalize("NFD", folded(cell))
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


@lru_cache(maxsize=4096)
def _plain_form(cell: str) -> str:
    """One form for `IV` and `4`, for `Y`, `TRUE` and `1`, and for every word for unknown."""
    if is_unknown(cell):
        return ""
    key = category_key(cell)
    if key in YES or key in NO:
        return "1" if key in YES else "0"
    return category_key(re.sub(r"\w+", lambda word: ROMAN.get(word[0], word[0]), _unaccented(cell)))


@lru_cache(maxsize=4096)
def _words(cell: str) -> tuple[str, ...]:
    """None, if it has a number or a sign: those differ by little, and on purpose."""
    text = _unaccented(cell)
    words = tuple(re.findall(r"[^\W_]+", text))
    graded = any(re.fullmatch(r"(i{1,3}|iv|vi{0,3})[abc]?", word) for word in words)
    return words if _ONLY_WORDS.fullmatch(text) and not graded else ()


def _abbreviates(short: str, words: tuple[str, ...]) -> bool:
    """Whether `short` has some of the letters of `words`, in order, as `WT` has of `wild type`."""
    if len(short) > _LONGEST_ABBREVIATION or (words[1:] and words[0] in (short, "not", "non")):
        return False
    return re.match(".*?".join(short), "".join(words)) is not None


def _same_word(first: str, second: str) -> bool:
    """But for its ending, or for one slip of the hand. A last letter tells `siteA` from `siteB`."""
    if _ENDING.sub("", first) == _ENDING.sub("", second):
        return True
    if max(len(first), len(second)) < _SHORTEST_MISSPELT or first[0] != second[0]:
        return sorted(first) == sorted(second) and len(first) > 3
    start = next(n for n in count() if first[n : n + 1] != second[n : n + 1])
    one, other = first[start:], second[start:]
    swapped = one[:2] == other[1::-1] and one[2:] == other[2:]
    return swapped or one[1:] == other or one == other[1:] or one[1:] == other[1:] != ""
