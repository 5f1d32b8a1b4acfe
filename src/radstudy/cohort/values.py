"""Finds the rows that hold the values which a study names: categories, numbers or comparisons."""

import re
from collections.abc import Iterator, Mapping, Sequence
from math import inf, nextafter
from typing import TypeAlias

import numpy as np

from radstudy.cohort.cells import category_key, folded, is_missing, is_unknown, number_in
from radstudy.cohort.doubts import commonest_first, placeholder_doubts
from radstudy.cohort.problems import Problems
from radstudy.cohort.settings import Cell
from radstudy.cohort.sheet import Sheet
from radstudy.runtime.arrays import Bools, Floats
from radstudy.runtime.errors import suggestion
from radstudy.runtime.toml import toml_line

Span: TypeAlias = tuple[float, float]  # the lowest and the highest number, both included

_NUMBER = r"[+-]?[0-9]*[.,]?[0-9]+(?:e[+-]?[0-9]+)?"
_BOUND = re.compile(rf"([<>]=?|[≤≥]|[!=]=) ?({_NUMBER}) ?%?")
_COMPARISON = re.compile(rf"{_BOUND.pattern}(( ?[,&]| and)? ?{_BOUND.pattern})*")
_RANGE = re.compile(rf"({_NUMBER}) ?%? ?(?:[-\u2013]|to) ?({_NUMBER}) ?%?")


def comparison(value: Cell) -> list[Span] | None:
    """The numbers that a text such as `>10` or `>=18 and <65` allows, if it is such a text."""
    if not _COMPARISON.fullmatch(text := folded(str(value))):
        return None
    spans = [(-inf, inf)]
    for operator, digits in _BOUND.findall(text):
        if (limit := number_in(digits)) is None:
            return None
        below, above = (-inf, nextafter(limit, -inf)), (nextafter(limit, inf), inf)
        allowed = {
            "<": [below],
            "<=": [(-inf, limit)],
            ">": [above],
            ">=": [(limit, inf)],
            "==": [(limit, limit)],
            "!=": [below, above],
        }[operator.replace("≤", "<=").replace("≥", ">=")]
        spans = [(max(a, c), min(b, d)) for a, b in spans for c, d in allowed]
    return [(low, high) for low, high in spans if low <= high]


def holding(sheet: Sheet, column: str, values: Sequence[Cell]) -> Bools:
    """The rows that surely hold one of `values`, in any spelling or number format."""
    return _judged(sheet, column, values)[0]


def literally_holding(cells: Sequence[str], values: Sequence[Cell]) -> Bools:
    """As `holding`, where `>89` is only a text. The empty text stands for every missing value."""
    wanted = {category_key(str(value)) for value in values}
    found = {
        cell: category_key(cell) in wanted or ("" in wanted and is_missing(cell))
        for cell in set(cells)
    }
    return np.array([found[cell] for cell in cells], dtype=bool)


def comparisons(sheet: Sheet, column: str, values: Sequence[Cell]) -> dict[Cell, list[Span]]:
    """Those of `values` that compare. In a column of categories, one such as `<5%` is a name."""
    found = {value: spans for value in values if (spans := comparison(value)) is not None}
    if not found:
        return {}
    cells = list({cell for cell in sheet.whole().written(column) if not is_unknown(cell)})
    if any(number_in(_without_percent(cell)) is not None for cell in cells):
        return found
    return {v: spans for v, spans in found.items() if not literally_holding(cells, [v]).any()}


def _without_percent(cell: str) -> str:
    return cell.removesuffix("%").rstrip()


def _judged(sheet: Sheet, column: str, values: Sequence[Cell]) -> tuple[Bools, Bools]:
    """The rows that hold one of `values`, and those that a comparison cannot decide."""
    cells = sheet.written(column)
    held = literally_holding(cells, values)
    compared = comparisons(sheet, column, values)
    if not compared:
        return held, np.zeros(len(cells), dtype=bool)
    low, high = _extents(sheet, column, cells).T
    outside = ~np.isnan(low)
    for least, most in (span for spans in compared.values() for span in spans):
        held |= (least <= low) & (high <= most)
        outside &= (high < least) | (most < low)
    return held, ~(held | outside | unknown_rows(sheet, column))


def _extents(sheet: Sheet, column: str, cells: Sequence[str]) -> Floats:
    """The lowest and highest number that each cell may stand for: `>89` and `5-10` have a width."""
    bare = [_without_percent(cell) for cell in cells]
    numbers = sheet.parse_numbers(column, [c if number_in(c) is not None else "" for c in bare])
    extents = np.column_stack([numbers, numbers])
    for row in np.flatnonzero(np.isnan(numbers)).tolist():
        if spans := comparison(cells[row]):
            extents[row] = spans[0][0], spans[-1][1]
        elif ends := _RANGE.fullmatch(folded(cells[row])):
            extents[row] = np.sort(np.array([number_in(end) for end in ends.groups()], float))
    return extents


def codes_among_compared(sheet: Sheet, column: str) -> Iterator[str]:
    """Asks about a code such as 999, which a comparison would take for a number."""
    low, high = _extents(sheet, column, sheet.written(column)).T
    return placeholder_doubts(sheet, column, np.where(low == high, low, np.nan))


def unknown_rows(sheet: Sheet, column: str) -> Bools:
    return np.array([is_unknown(cell) for cell in sheet.written(column)], dtype=bool)


def require_named(sheet: Sheet, column: str, lists: Mapping[str, Sequence[Cell]]) -> None:
    """Refuse values, listed under keys of the study file, that do not say which rows they mean."""
    problems = Problems()
    judged = {key: _judged(sheet, column, values) for key, values in lists.items()}
    named = np.any([held for held, _ in judged.values()], axis=0)
    if any(comparisons(sheet, column, values) for values in lists.values()):
        problems.add(*codes_among_compared(sheet, column))
    cells = sheet.written(column)
    for key, values in lists.items():
        if len(rows := np.flatnonzero(judged[key][1] & ~named)):
            line = toml_line("missing", {column: sorted({cells[row] for row in rows})[:8]})
            problems.add(
                f"{key} compares numbers, which does not settle {sheet.quote(cells, rows)} of "
                f"column '{column}'. Give such cells a number with cohort.recode, or add to "
                f"[cohort]: {line}"
            )
        spans = [span for one in comparisons(sheet, column, values).values() for span in one]
        lowest_open = min((low for low, high in spans if high == inf), default=inf)
        if any(low == -inf and high >= lowest_open for low, high in spans):
            problems.add(
                f"{key}: a row needs only one of the listed values, so every number fits. Write a "
                f'range as one text: "{" and ".join(map(str, values))}"'
            )
        with problems.collecting():
            require_present(sheet, column, key, values, named)
    problems.stop_if_any()


def require_present(
    sheet: Sheet, column: str, key: str, values: Sequence[Cell], named: Bools
) -> None:
    """Refuse a value that no row has, since it may be meant for rows that are not `named`."""
    if not (others := commonest_first(sheet, column, ~named & ~unknown_rows(sheet, column))):
        return
    keys = {category_key(cell) for cell in {"", *sheet.whole().written(column)}}
    Problems(
        f"{key}: no row of {sheet.name} has '{value}' in column '{column}'. "
        f"{suggestion(str(value), others)} Mend it or take it out. The column holds "
        f"{sheet.tally(column)}."
        for value in values
        if category_key(str(value)) not in keys and comparison(value) is None
    ).stop_if_any()


def span_in_words(values: Floats) -> str:
    known = values[~np.isnan(values)]
    if not len(known):
        return "all missing"
    missing = f", {len(values) - len(known)} missing" if len(known) < len(values) else ""
    return f"{known.min():.4g} to {known.max():.4g}, median {np.median(known):.4g}{missing}"
