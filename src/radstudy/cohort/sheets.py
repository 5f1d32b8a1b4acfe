"""The one reader and the one writer of tables."""

import csv
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from io import StringIO
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from radstudy.runtime.arrays import Array, Bools, Floats, Ints
from radstudy.runtime.errors import RadstudyError, listing, raise_all, suggestion
from radstudy.runtime.files import read_bytes

if TYPE_CHECKING:
    import pandas as pd

_MISSING = {"", "na", "n/a", "nan", "-nan", "#n/a", "null", "not available", "not applicable"}


@dataclass(frozen=True, eq=False)
class Sheet:
    """A user's table, held as text until a column is asked for in a certain way."""

    name: str
    columns: tuple[str, ...]
    cells: Array
    lines: Ints  # the row numbers that the user's spreadsheet shows

    def __len__(self) -> int:
        return len(self.cells)

    def where(self, keep: Bools) -> "Sheet":
        return Sheet(self.name, self.columns, self.cells[keep], self.lines[keep])

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.columns)}

    def position(self, column: str) -> int:
        if column not in self._positions:
            hint = suggestion(column, self.columns)
            raise RadstudyError(f"{self.name} has no column '{column}'. {hint}")
        return self._positions[column]

    def text(self, column: str) -> list[str]:
        """A column as text, with "" for every way of writing that a value is missing."""
        cells = (cell.strip() for cell in self.cells[:, self.position(column)])
        return ["" if cell.strip("[]").casefold() in _MISSING else cell for cell in cells]

    def is_numeric(self, column: str) -> bool:
        """Whether most of what the column holds is numbers."""
        filled = [cell for cell in self.text(column) if cell]
        return 2 * sum(_number(cell) is not None for cell in filled) >= len(filled)

    def numbers(self, column: str) -> Floats:
        """A column as numbers, with NaN where a value is missing."""
        values = [_number(cell) if cell else np.nan for cell in self.text(column)]
        if bad := [row for row, value in enumerate(values) if value is None]:
            cells = self.text(column)
            found = listing(f"'{cells[row]}' in row {self.lines[row]}" for row in bad)
            raise RadstudyError(f"{self.name}: column '{column}' needs numbers, but has {found}")
        return np.array(values, dtype=float)

    def matches(self, column: str, values: Iterable[object]) -> Bools:
        """The rows that hold one of `values`, whatever their letter case or number format."""
        wanted = {comparable(str(value)) for value in values}
        return np.array([comparable(cell) in wanted for cell in self.text(column)], dtype=bool)


def comparable(cell: str) -> str:
    """A form in which `Dead` equals `dead`, and `1.0` equals `1`."""
    number = _number(cell)
    return cell.strip().casefold() if number is None else repr(number)


def _number(cell: str) -> float | None:
    try:
        number = float(cell)
    except ValueError:
        return None
    return number if np.isfinite(number) and "_" not in cell else None


def read_sheet(path: Path) -> Sheet:
    """Read a CSV file whose first row is the header."""
    from charset_normalizer import from_bytes

    text = str(from_bytes(read_bytes(path)).best() or "")
    rows = enumerate(csv.reader(StringIO(text, newline="")), start=1)
    filled = {line: row for line, row in rows if any(cell.strip() for cell in row)}
    if len(filled) < 2:
        raise RadstudyError(f"{path.name} is not a table with a header and at least one row")
    header = tuple(cell.strip() for cell in filled.pop(next(iter(filled))))
    if repeated := [name for name, count in Counter(header).items() if count > 1]:
        raise RadstudyError(f"{path.name} has more than one column named {listing(repeated)}")
    raise_all(
        [
            f"{path.name}: row {line} has {len(row)} cells, but the header has {len(header)}"
            for line, row in filled.items()
            if len(row) != len(header)
        ]
    )
    cells: Sequence[Sequence[str]] = list(filled.values())
    return Sheet(path.name, header, np.array(cells, dtype=object), np.array(list(filled)))


def write_sheet(frame: "pd.DataFrame", path: Path) -> None:
    """Write a result table as CSV, with every digit kept."""
    frame.to_csv(path, index=False, lineterminator="\n")
