"""What the text of one cell means."""

import re
import unicodedata
from collections.abc import Sequence
from math import isfinite

_MISSING = {"", "na", "n/a", "n.a.", "nan", "-nan", "#n/a", "<na>", "null", "--"} | {
    "not available",
    "not applicable",
    "missing",
}
# These may be categories of their own, but they cannot be a number, a date or an outcome.
_UNKNOWN = {
    "unknown",
    "unk",
    "not reported",
    "not evaluated",
    "n.d.",
    "nd",
    "?",
    "-",
    "\u2013",
    "\u2014",
}
_REGISTRY_NOTE = re.compile(r"\[[A-Za-z ]+\]")  # TCGA's `[Discrepancy]`, `[Pending]` and so on
_INVISIBLE = re.compile("\x1b\\[[0-9;]*m|[\x00\u200b\u200e\u200f\u2060\ufeff]")
_FORMULA = re.compile(r"'*(\s*[=+\-@]|[\t\r])")
_PLAIN_NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")
_DASH = r"[\-\u2010-\u2014]"  # it is punctuation between words, and elsewhere may be a minus
_PUNCTUATION = re.compile(rf"((?:(?<=\w){_DASH}(?=\w)| {_DASH} |[ .,:;_/'\u2019\"()\[\]])+)")
ROMAN = {"i": "1", "ii": "2", "iii": "3", "iv": "4", "v": "5"}
_WITH_THOUSANDS = {
    mark: re.compile(
        rf"[+-]?[1-9][0-9]{{0,2}}([{other} '\u2019])[0-9]{{3}}(\1[0-9]{{3}})*([{mark}][0-9]*)?"
    )
    for mark, other in (".,", ",.")
}


def escaped(text: str) -> str:
    """Text that a spreadsheet would run as a formula, with the apostrophe that prevents it."""
    return f"'{text}" if _FORMULA.match(text) and not _PLAIN_NUMBER.fullmatch(text) else text


def cleaned(cell: str) -> str:
    """A cell without stray spaces, invisible characters or the apostrophe of `escaped`."""
    if not (cell.isascii() and cell.isprintable()):
        cell = unicodedata.normalize("NFC", _INVISIBLE.sub("", cell))
    cell = cell.strip()
    return cell[1:].strip() if cell[:1] == "'" and _FORMULA.match(cell, 1) else cell


def is_missing(cell: str) -> bool:
    return cell.strip("[]").casefold() in _MISSING


def is_unknown(cell: str) -> bool:
    return is_missing(cell) or cell.casefold() in _UNKNOWN or bool(_REGISTRY_NOTE.fullmatch(cell))


def is_no_number(cell: str) -> bool:
    return is_unknown(cell) or cell.casefold() in (".", "none")


def folded(text: str) -> str:
    """A form that ignores letter case, letter width and runs of spaces."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def name_key(name: str) -> str:
    """A form in which the column `Case ID` equals `case_id` and `CaseID`."""
    return folded(name).replace(" ", "").replace("_", "")


def comparable(cell: str) -> str:
    """A form in which `Dead.` equals `dead`, and `1.0` equals `1`."""
    text = folded(cell)
    if text.isdecimal():  # a long id has more digits than a float
        return text.lstrip("0") or "0"
    number = number_in(text)
    if number is None:
        return text.rstrip(".") or text
    return str(int(number)) if number.is_integer() else repr(number)


def number_in(text: str) -> float | None:
    """The number that a text is, with a decimal point if it can be read either way."""
    if _PLAIN_NUMBER.fullmatch(text) and isfinite(number := float(text)):
        return number
    found = readings(text)
    return found.get(".", found.get(","))


def category_key(cell: str) -> str:
    """A form without mere punctuation, in which `Wild-type` equals `wildtype`.

    Signs stay (`IDH+`, `IDH-`, `<5`), and so does what parts two numerals (`1.5T`, `I-II`).
    """
    text = comparable(cell)
    if _PLAIN_NUMBER.fullmatch(text):
        return text
    pieces = _PUNCTUATION.split(text)  # words and the punctuation between them, by turns
    for place in range(1, len(pieces), 2):
        before, after = pieces[place - 1], pieces[place + 1]
        digits = after[:1].isdecimal() and (before[-1:].isdecimal() or not before[-1:].isalpha())
        parts_numerals = digits or (before in ROMAN and after in ROMAN)
        pieces[place] = (pieces[place].strip() or " ") if parts_numerals else ""
    return "".join(pieces) or text


def spelled_as(known: Sequence[str], cell: str) -> str | None:
    """The one of `known` that a cell means. An older model may know two spellings of one thing."""
    for form in (str, comparable, category_key):
        if alike := [name for name in known if form(name) == form(cell)]:
            return alike[0]
    return None


def unpadded(case: str) -> str:
    """A form in which the id `P007` equals `p7`."""
    return re.sub(r"(?<![0-9])0+(?=[0-9])", "", folded(case)).removesuffix(".0")


def number_text(number: float) -> str:
    """A number as text that `readings` can take in one way only: `1.234` might be thousands."""
    text = repr(number).removesuffix(".0")
    return f"{text}0" if text[-4:-3] == "." and "e" not in text else text


def readings(cell: str) -> dict[str, float]:
    """The number that a cell is with a decimal point, and with a decimal comma, where it is one."""
    if not cell.isascii():
        cell = unicodedata.normalize("NFKC", cell).replace("\u2212", "-")
    found = {}
    for mark, other in (".,", ",."):
        digits = cell
        if grouped := _WITH_THOUSANDS[mark].fullmatch(cell):
            digits = cell.replace(grouped[1], "")
        if other not in digits and _PLAIN_NUMBER.fullmatch(digits := digits.replace(",", ".")):
            found[mark] = float(digits)
    return {mark: number for mark, number in found.items() if isfinite(number)}
