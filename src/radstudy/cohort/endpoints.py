"""Reads the outcome from the sheet. No coding is ever guessed."""

from collections import Counter

import numpy as np

from radstudy.cohort.outcomes import Binary, Outcome, Survival
from radstudy.cohort.roster import Roster
from radstudy.cohort.settings import Event, Label, OutcomeSettings
from radstudy.cohort.sheets import Sheet, comparable
from radstudy.runtime.arrays import Bools, Floats
from radstudy.runtime.errors import RadstudyError, listing


def with_known_outcome(roster: Roster, settings: OutcomeSettings) -> Roster:
    """Leave out, with the reason, each case that has no outcome."""
    sheet, label = roster.sheet, settings.label
    unusable: dict[str, Bools] = {}
    if label is None:
        unusable[f"no {' or '.join(settings.time)}"] = np.isnan(_times(sheet, settings))
    elif isinstance(label.negative, tuple):
        known = sheet.matches(label.column, label.positive + label.negative)
        unusable[f"{label.column} is in neither class"] = ~known
    for coded in (label, settings.event):
        if isinstance(coded, Label | Event):
            unusable[f"no {coded.column}"] = np.array(sheet.text(coded.column)) == ""
    return roster.without(
        {roster.ids[row]: why for why, rows in unusable.items() for row in np.flatnonzero(rows)}
    )


def read_outcome(sheet: Sheet, settings: OutcomeSettings) -> Outcome:
    """The outcome of every row; see `with_known_outcome` for rows that have none."""
    if settings.label is not None:
        return _diagnosis(sheet, settings.label)
    times = _times(sheet, settings)
    if (times < 0).any():
        rows = listing(sheet.lines[times < 0])
        raise RadstudyError(f"{sheet.name}: the survival time is negative in row {rows}")
    if not isinstance(settings.event, Event):
        return Survival(times, np.ones(len(sheet), dtype=bool))
    happened = sheet.matches(settings.event.column, settings.event.value)
    if not happened.any():
        raise RadstudyError(
            f"there are no events: no row has {listing(settings.event.value)} in column "
            f"'{settings.event.column}', which holds {_tally(sheet, settings.event.column)}"
        )
    return Survival(times, happened)


def _diagnosis(sheet: Sheet, label: Label) -> Binary:
    positive = sheet.matches(label.column, label.positive)
    holds = f"column '{label.column}' holds {_tally(sheet, label.column)}"
    if positive.all() or not positive.any():
        raise RadstudyError(
            f"the outcome has a single class: {holds}, and positive is {listing(label.positive)}"
        )
    if label.negative is None and len(set(map(comparable, sheet.text(label.column)))) > 2:
        raise RadstudyError(
            f"{holds}, but a model has no more than two classes. In outcome.label, list the "
            "'negative' values, or set negative = \"rest\"."
        )
    if (
        isinstance(label.negative, tuple)
        and sheet.matches(label.column, label.negative)[positive].any()
    ):
        raise RadstudyError("outcome.label lists a value as both positive and negative")
    return Binary(positive)


def _times(sheet: Sheet, settings: OutcomeSettings) -> Floats:
    times = np.full(len(sheet), np.nan)
    for column in settings.time:
        times = np.where(np.isnan(times), sheet.numbers(column), times)
    return times


def _tally(sheet: Sheet, column: str) -> str:
    return listing(
        f"'{cell}' ({count})" for cell, count in Counter(sheet.text(column)).most_common()
    )
