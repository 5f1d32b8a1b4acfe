"""Reads an outcome that is a number."""

import re

import numpy as np

from radstudy.cohort.case_list import CaseList
from radstudy.cohort.doubts import placeholder_doubts
from radstudy.cohort.outcomes import Quantity
from radstudy.cohort.problems import Problems
from radstudy.cohort.sheet import Sheet
from radstudy.runtime.errors import RadstudyError
from radstudy.runtime.toml import toml_line

_MOST_CLASSES = 8
_SURVIVAL_TIME = re.compile(r"surviv|(?<![a-z])(os|pfs)(?![a-z])|(time|days).?to|follow.?up", re.I)


def measured_cases(case_list: CaseList, column: str) -> CaseList:
    """Leave out each case without a value."""
    sheet = case_list.sheet
    if not any(character.isdecimal() for cell in sheet.written(column) for character in cell):
        raise RadstudyError(
            f"outcome.quantity needs numbers, but column '{column}' holds {sheet.tally(column)}. "
            "For a diagnosis, use 'label' or 'classes'."
        )
    values = sheet.numbers(column)
    Problems(placeholder_doubts(sheet, column, values)).stop_if_any()
    if _SURVIVAL_TIME.search(column):
        case_list = case_list.remarking(
            f"outcome.quantity, '{column}', looks like a survival time. If any patient's follow-up "
            "ended before the event, the results are biased: use 'time' and 'event' instead."
        )
    unknown = np.flatnonzero(np.isnan(values))
    return case_list.without({case_list.ids[row]: f"no {column}" for row in unknown})


def read_quantity(sheet: Sheet, column: str) -> Quantity:
    values = sheet.numbers(column)
    if len(np.unique(values)) < 3:
        raise RadstudyError(
            f"outcome.quantity needs at least three different values, but column '{column}' holds "
            f"{sheet.tally(column)}. For two classes, use 'label'."
        )
    return Quantity(values)


def is_measurement(sheet: Sheet, column: str) -> bool:
    """Whether a column holds numbers, and too many different ones to be classes."""
    return sheet.is_numeric(column) and len(set(sheet.categories(column))) > _MOST_CLASSES


def or_as_quantity(sheet: Sheet, column: str) -> str:
    """For an error about a label: what to write if it is a measurement."""
    if not is_measurement(sheet, column):
        return ""
    return f" To predict the number itself, write {toml_line('quantity', column)} instead."
