"""Reads columns of dates. Which part is the day is never guessed."""

import re
from collections.abc import Sequence
from datetime import date

import numpy as np

from radstudy.cohort.cells import folded, is_no_number
from radstudy.cohort.problems import Problems
from radstudy.cohort.settings import DateOrder
from radstudy.cohort.sheet import Sheet
from radstudy.runtime.arrays import Floats
from radstudy.runtime.errors import RadstudyError

_MONTHS = "january february march april may june july august september october november december"
_TIME_OF_DAY = re.compile(r"(t|,? (at )?)\d{1,2}:\d\d.*$")
_FILLERS = re.compile(r"(?<=\d)(st|nd|rd|th)\b|\b(mon|tue|wed|thu|fri|sat|sun)[a-z]*\b|\bof\b")
_SPREADSHEET_DAY_ZERO = date(1899, 12, 30).toordinal()
_FIRST_YEAR_OF_TWO_DIGITS = 1969  # as in POSIX


def read_dates(sheet: Sheet, columns: Sequence[str], order: DateOrder | None) -> list[Floats]:
    """Each column as day numbers. One date may settle the order of day and month for all."""
    written = {column: sheet.written(column) for column in columns}
    orders: list[DateOrder] = [order] if order else ["day-first", "month-first"]
    days = {
        way: {
            column: np.array([_day(cell, way) for cell in cells])
            for column, cells in written.items()
        }
        for way in orders
    }
    faults = {way: sum(np.isinf(found).sum() for found in days[way].values()) for way in orders}
    best = min(orders, key=faults.__getitem__)
    problems = Problems()
    for column, found in days[best].items():
        if len(rows := np.flatnonzero(np.isinf(found))):
            problems.add(
                f"{sheet.name}: column '{column}' needs dates, all in one order of day and month, "
                f"but has {sheet.quote(written[column], rows)}"
            )
    problems.stop_if_any()
    for column, found in days[best].items():
        rivals = [days[way][column] for way in orders if way != best and not faults[way]]
        if rivals and len(rows := np.flatnonzero(np.abs(rivals[0] - found) > 0)):
            raise RadstudyError(
                f"{sheet.name}: the dates in column '{column}' are ambiguous, such as "
                f"{sheet.quote(written[column], rows[:1])}: day and month could be either way "
                "round. "
                'In outcome.time, set order = "day-first" or "month-first".'
            )
    return list(days[best].values())


def _day(cell: str, order: DateOrder) -> float:
    """A date's day number: NaN if it is missing, and infinite if it is no date."""
    if is_no_number(cell):
        return np.nan
    text = _FILLERS.sub(" ", _TIME_OF_DAY.sub("", folded(cell)))
    if re.fullmatch(r"[1-6]\d{4}(\.\d+)?", text):  # a spreadsheet's own day number
        return _SPREADSHEET_DAY_ZERO + int(float(text))
    if compact := re.fullmatch(r"(\d{4})(\d\d)(\d\d)", text):
        text = "-".join(compact.groups())
    parts = re.findall(r"[0-9]+|[a-z]+", text)
    names = [part for part in parts if part.isalpha()]
    numbers = [part for part in parts if part.isdecimal()]
    if len(parts) != 3 or len(names) > 1:
        return np.inf
    if names:
        months = [n for n, name in enumerate(_MONTHS.split(), 1) if name.startswith(names[0])]
        if len(months) != 1:
            return np.inf
        year, day = numbers if len(numbers[0]) == 4 or order == "year-first" else numbers[::-1]
        month = str(months[0])
    elif len(numbers[0]) == 4 or order == "year-first":
        year, month, day = numbers
    else:
        day, month, year = numbers if order == "day-first" else (numbers[1], numbers[0], numbers[2])
    if len(year) not in (2, 4) or max(len(month), len(day)) > 2:
        return np.inf
    first = _FIRST_YEAR_OF_TWO_DIGITS
    try:
        whole_year = int(year) if len(year) == 4 else first + (int(year) - first) % 100
        return date(whole_year, int(month), int(day)).toordinal()
    except ValueError:
        return np.inf
