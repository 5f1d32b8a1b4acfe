"""What the text of one cell means."""

import re
import unicodedata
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
_NO_NUMBER = _UNKNOWN | {".", "none"}
_INVISIBLE = re.compile("\x1b\\[[0-9;]*m|[\x00\u200b\u200e\u200f\u2060\ufeff]")
_FORMULA = re.compile(r"'*(\s*[=+\-@]|[\t\r])")
_PLAIN_NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")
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
    return is_missing(cell) or cell.strip("[]").casefold() in _UNKNOWN


def is_no_number(cell: str) -> bool:
    return is_missing(cell) or cell.strip("[]").casefold() in _NO_NUMBER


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
    number = readings(text).get(".", readings(text).get(","))
    if number is None:
        return text.rstrip(".") or text
    return str(int(number)) if number.is_integer() else repr(number)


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
