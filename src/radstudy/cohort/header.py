"""Finds a table's header below whatever titles stand above it."""

from collections.abc import Collection, Sequence

from radstudy.cohort.cells import cleaned, name_key, readings

ROWS_SEARCHED = 30
_COLUMNS_JUDGED = 200


def names_found(row: Sequence[str], expected: Collection[str]) -> int:
    if not expected:
        return 0
    return len({name_key(cleaned(cell)) for cell in row} & set(map(name_key, expected)))


def find_header(rows: Sequence[Sequence[str]], expected: Collection[str]) -> int:
    """Which of a table's first filled rows is the header, given some names that it should hold."""
    texts = [[cleaned(cell) for cell in row[:_COLUMNS_JUDGED]] for row in rows]
    filled = [{place for place, cell in enumerate(row) if cell} for row in texts]
    for places in filled:
        if 1 in places and 0 not in places:  # the column of a row index may have no name
            places.add(0)
    widest = max(map(len, filled))
    in_use = {p for p in set().union(*filled) if 2 * sum(p in row for row in filled) > len(rows)}

    def names_columns(position: int) -> bool:
        names = [cell for cell in texts[position] if cell]
        return in_use <= filled[position] and 2 * len(set(names)) > len(names)

    # A title is narrow. A row of group names may be wide, but it has gaps or repeats.
    header = next(place for place, row in enumerate(filled) if len(row) > 0.6 * widest)
    for position in range(header, len(rows) - 1):
        if position > header and any(map(readings, texts[position])):
            break
        if names_columns(position):
            header = position
            break
    if names_found(rows[header], expected) == len(set(map(name_key, expected))):
        return header
    scores = [names_found(row, expected) for row in rows]
    return header if scores[header] == max(scores) else scores.index(max(scores))
