"""Finds rows of features that come from one scan, though they are not equal to the last digit."""

import re
from collections import Counter

import numpy as np

from radstudy.cohort.table import Column, FeatureTable
from radstudy.runtime.arrays import Floats, Ints

_SHAPE = re.compile(r"(?<![a-z])(shape|morph|geo_)", re.IGNORECASE)
_AXIS_RATIO = re.compile(r"elongation|flatness", re.IGNORECASE)
_ROUNDING = 1e-5  # relative: six digits survive a spreadsheet
_MOST_COLUMNS = 256
_MOST_COPIES = 4  # a value that more rows have is a default, or was imputed
_FEWEST_VALUES = 8  # so many different fractions do not agree by chance
_FEWEST_DIGITS = 12  # with fewer, two patients could be alike by chance


def near_copies(table: FeatureTable) -> dict[str, list[str]]:
    """For each case that has a copy, marks that it shares with it.

    Copies agree in most features that depend on the scan, as they do if it was only multiplied.
    Rounding it to 8 bits changes them all, and then only the mask's shape is left to go by.
    """
    marks = {case: [shape] for case, shape in own_shapes(table).items()}
    of_scan = [n for n, c in enumerate(table.columns) if not (c.clinical or _is_shape(c))]
    for pair in _agreeing(table.values[:, of_scan[:: len(of_scan) // _MOST_COLUMNS + 1]]):
        for row in pair:
            marks.setdefault(table.ids[row], []).append(f"rows {pair}")
    return marks


def own_shapes(table: FeatureTable) -> dict[str, str]:
    """The ready-made shape features of each case as text, where the mask is surely its own.

    It is not if it is round, or if any shape of the cohort comes thrice: such masks are standard.
    """
    shapes = table.select([c.source == "table" and _is_shape(c) for c in table.columns])
    if len(shapes.columns) < _FEWEST_VALUES:
        return {}
    ratios = shapes.values[:, [bool(_AXIS_RATIO.search(c.name)) for c in shapes.columns]]
    is_round = np.count_nonzero(np.isclose(ratios, 1), axis=1) > 0
    sampled = shapes.values[:, :: len(shapes.columns) // _MOST_COLUMNS + 1]
    texts = {
        case: text
        for case, values, skip in zip(table.ids, sampled, is_round, strict=True)
        if not skip and _count_fractions(values) >= _FEWEST_VALUES and (text := as_text(values))
    }
    return texts if max(Counter(texts.values()).values(), default=0) <= 2 else {}


def as_text(values: Floats) -> str:
    """To six digits, which survive a spreadsheet. It is empty if they tell too little."""
    texts = [f"{value + 0.0:.5e}" for value in values.tolist()]
    digits = {text.partition("e")[0].replace(".", "").strip("-0") for text in texts} - {"nan"}
    telling = sum(len(one) for one in digits if len(one) > 1)
    return ",".join(texts) if telling >= _FEWEST_DIGITS else ""


def _is_shape(column: Column) -> bool:
    if column.source == "image":
        return column.sequence is None
    return _SHAPE.search(column.name) is not None


def _count_fractions(values: Floats) -> int:
    return len(np.unique(values[values % 1 > 0]))


def _agreeing(values: Floats) -> list[tuple[int, int]]:
    """The pairs of rows that alone have the same fraction in most of the columns."""
    telling = np.isfinite(values) & (values != values.round())
    found = [np.empty(0, int)]
    for column, usable in zip(values.T, telling.T, strict=True):
        rows = np.flatnonzero(usable)
        found.append(_equal_pairs(column[rows], rows, len(values)))
    codes, counts = np.unique(np.concatenate(found), return_counts=True)
    first, second = np.divmod(codes, len(values))
    possible = telling.sum(axis=1)
    likely = counts >= np.maximum(np.maximum(possible[first], possible[second]) / 2, _FEWEST_VALUES)
    return [
        (one, other)
        for one, other in zip(first[likely].tolist(), second[likely].tolist(), strict=True)
        if _count_fractions(values[one, np.isclose(values[one], values[other], _ROUNDING, 0)])
        >= _FEWEST_VALUES
    ]


def _equal_pairs(values: Floats, rows: Ints, row_count: int) -> Ints:
    """The pairs of rows with one value that few others have, each pair as one number."""
    order = np.argsort(values)
    values, rows = values[order], rows[order]
    runs = np.cumsum(np.diff(values, prepend=-np.inf) > _ROUNDING * np.abs(values))
    rare = np.bincount(runs)[runs] <= _MOST_COPIES
    runs, rows, codes = runs[rare], rows[rare], []
    for apart in range(1, _MOST_COPIES):
        equal = runs[apart:] == runs[:-apart]
        one, other = rows[apart:][equal], rows[:-apart][equal]
        codes.append(np.minimum(one, other) * row_count + np.maximum(one, other))
    return np.concatenate(codes)
