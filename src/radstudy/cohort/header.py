"""Finds a table's header below whatever titles stand above it."""

import re
from collections.abc import Collection, Sequence

from radstudy.cohort.cells import cleaned, name_key, readings

ROWS_SEARCHED = 30
_COLUMNS_JUDGED = 200
_TAG = re.compile(r"[A-Za-z_]{2,}:")


def names_found(row: Sequence[str], expected: Collection[str]) -> int:
    if not expected:
        return 0
    return len({name_key(cleaned(cell)) for cell in row} & set(map(name_key, expected)))


def find_header(rows: Sequence[Sequence[str]], expected: Collection[str]) -> tuple[int, int]:
    """Which of a table's first filled rows is the header, and which is the first case.

    `expected` are some names that the header should hold.
    """
    texts = [[cleaned(cell) for cell in row[:_COLUMNS_JUDGED]] for row in rows]
    comments = _comment_count(texts)
    header = comments + _likeliest_header(texts[comments:])
    if names_found(rows[header], expected) < len(set(map(name_key, expected))):
        scores = [names_found(row, expected) for row in rows]
        header = header if scores[header] == max(scores) else scores.index(max(scores))
    last = max(header, comments)
    body = last + 1
    while body < len(rows) and _continues_header(texts[body], texts[last]):
        body += 1
    return header, body


def _comment_count(texts: Sequence[Sequence[str]]) -> int:
    """How many rows with `#` stand above the header, as in cBioPortal. A single one may be it."""
    count = next((n for n, row in enumerate(texts) if not row[0].startswith("#")), 0)
    return count if count > 1 and not any(map(readings, texts[count])) else 0


def _continues_header(row: Sequence[str], header: Sequence[str]) -> bool:
    """Whether a row describes the columns again, as TCGA's second names and `CDE_ID:` codes do."""
    if any(map(readings, row)):
        return False
    repeated = sum(
        bool(a) and name_key(a) == name_key(b) for a, b in zip(row, header, strict=False)
    )
    tags = [tag[0] for tag in map(_TAG.match, row) if tag]
    tagged = len(tags) > max(1, sum(map(bool, row)) / 2) and len(set(tags)) == 1
    return repeated > 1 or tagged


def _likeliest_header(texts: Sequence[Sequence[str]]) -> int:
    filled = [{place for place, cell in enumerate(row) if cell} for row in texts]
    for places in filled:
        if 1 in places and 0 not in places:  # the column of a row index may have no name
            places.add(0)
    widest = max(map(len, filled))
    in_use = {p for p in set().union(*filled) if 2 * sum(p in row for row in filled) > len(texts)}

    def names_columns(position: int) -> bool:
        names = [cell for cell in texts[position] if cell]
        return in_use <= filled[position] and 2 * len(set(names)) > len(names)

    # A title is narrow. A row of group names may be wide, but it has gaps or repeats.
    header = next(place for place, row in enumerate(filled) if len(row) > 0.6 * widest)
    for position in range(header, len(texts) - 1):
        if position > header and any(map(readings, texts[position])):
            break
        if names_columns(position):
            return position
    return header
