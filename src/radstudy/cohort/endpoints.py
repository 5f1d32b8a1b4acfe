"""Reads the outcome from the sheet. No coding is ever guessed."""

import re
from dataclasses import dataclass
from difflib import get_close_matches

import numpy as np

from radstudy.cohort.cells import comparable, is_unknown
from radstudy.cohort.dates import read_dates
from radstudy.cohort.outcomes import Binary, Outcome, Survival
from radstudy.cohort.problems import Problems
from radstudy.cohort.roster import Roster
from radstudy.cohort.settings import DAYS_IN, Dates, Event, Label, OutcomeSettings
from radstudy.cohort.sheet import Sheet
from radstudy.cohort.values import holding
from radstudy.runtime.arrays import Bools, Floats
from radstudy.runtime.errors import RadstudyError, listing

_ALIVE_AT = re.compile(r"alive\W*(\d+)\s*days(\s+later)?\W*", re.IGNORECASE)  # as BraTS writes it
_DEATH = re.compile(r"(\d\W*)?(dead|died|death|deceased|expired|dod)")
_DEATH_COLUMN = re.compile(r"death|dead|died", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class _FollowUp:
    time: Floats
    event: Bools
    faults: dict[int, str]  # by row


def with_known_outcome(roster: Roster, settings: OutcomeSettings) -> Roster:
    """Leave out, with the reason, each case that has no outcome. A faulty one is a bad case."""
    sheet, label, event = roster.sheet, settings.label, settings.event
    if label is not None and not label.positive:
        raise RadstudyError(
            f"outcome.label needs 'positive': which class of column '{label.column}' is it? "
            f"The column holds {sheet.tally(label.column)}."
        )
    unusable: dict[str, Bools] = {}
    faults: dict[int, str] = {}
    if label is None:
        follow_up = _follow_up(sheet, settings)
        faults = follow_up.faults
        unusable[f"no {' or '.join(settings.time_columns)}"] = np.isnan(follow_up.time)
    for column, listed, others in (
        [(label.column, label.positive, label.negative)] if label is not None else []
    ) + ([(event.column, event.value, event.censored)] if isinstance(event, Event) else []):
        named = holding(sheet, column, listed + (others if isinstance(others, tuple) else ()))
        if isinstance(others, tuple):
            unusable[f"{column} is in neither class"] = ~named
        unknown = np.array([is_unknown(cell) for cell in sheet.written(column)])
        unusable[f"no {column}"] = unknown & ~named
    reasons = {
        roster.ids[row]: why for why, rows in unusable.items() for row in np.flatnonzero(rows)
    }
    faulty = {roster.ids[row]: why for row, why in faults.items() if roster.ids[row] not in reasons}
    return roster.without(reasons).without_bad(faulty)


def read_outcome(sheet: Sheet, settings: OutcomeSettings) -> Outcome:
    """The outcome of every row; see `with_known_outcome` for rows that have none, or a fault."""
    if settings.label is not None:
        return _diagnosis(sheet, settings.label)
    follow_up = _follow_up(sheet, settings)
    if isinstance(event := settings.event, Event):
        if not follow_up.event.any():
            raise RadstudyError(
                f"there are no events: no row has {listing(event.value)} in column "
                f"'{event.column}', which holds {sheet.tally(event.column)}"
            )
        if event.censored is None:
            _refuse_lookalikes(sheet, event)
    return Survival(follow_up.time, follow_up.event)


def _diagnosis(sheet: Sheet, label: Label) -> Binary:
    positive = holding(sheet, label.column, label.positive)
    holds = f"column '{label.column}' holds {sheet.tally(label.column)}"
    if positive.all() or not positive.any():
        raise RadstudyError(
            f"the outcome has a single class: {holds}, and positive is {listing(label.positive)}"
        )
    if label.negative is None and len(set(sheet.categories(label.column))) > 2:
        raise RadstudyError(
            f"{holds}, but a model has no more than two classes. In outcome.label, list the "
            "'negative' values, or set negative = \"rest\"."
        )
    if (
        isinstance(label.negative, tuple)
        and holding(sheet, label.column, label.negative)[positive].any()
    ):
        raise RadstudyError("outcome.label lists a value as both positive and negative")
    return Binary(positive)


def _refuse_lookalikes(sheet: Sheet, event: Event) -> None:
    """A misspelt event, or another word for death, must not pass as censored."""
    wanted = [comparable(str(value)) for value in event.value]
    words = [value for value in wanted if value.isalpha()]
    is_death = any(map(_DEATH.fullmatch, wanted))
    cells = sheet.written(event.column)

    def looks_alike(cell: str) -> bool:
        misspelt = any(
            abs(len(word) - len(cell)) < 2 for word in get_close_matches(cell, words, cutoff=0.75)
        )
        return cell not in wanted and (misspelt or (is_death and bool(_DEATH.fullmatch(cell))))

    alike = {cell for cell in set(cells) if looks_alike(comparable(cell))}
    if rows := [row for row, cell in enumerate(cells) if cell in alike]:
        raise RadstudyError(
            f"{sheet.name}: column '{event.column}' has {sheet.quote(cells, rows)}, which would "
            f"count as censored but looks like {listing(event.value)}. In outcome.event, add it "
            "to 'value', or list the 'censored' values."
        )


def _follow_up(sheet: Sheet, settings: OutcomeSettings) -> _FollowUp:
    problems = Problems()
    event = np.ones(len(sheet), dtype=bool)
    with problems.collecting():
        if settings.event != "all":
            event = _events(sheet, settings.event)
    with problems.collecting():
        times, alive = _times(sheet, settings)
    problems.stop_if_any()
    columns = list(times)
    faults: dict[str, Bools] = {}
    if isinstance(settings.event, Event):
        faults["the status is an event, but the time says ALIVE"] = event & alive
    event = event & ~alive
    if (at_event := _event_column(times, event)) is not None:
        columns.sort(key=lambda column: column != at_event)
        faults[f"the status is censored, but {at_event} is filled in"] = ~event & ~np.isnan(
            times[at_event]
        )
        for column in columns[1:]:
            faults[f"{column} is later than {at_event}"] = times[column] > times[at_event]
    time = np.full(len(sheet), np.nan)
    for column in columns:
        time = np.where(np.isnan(time), times[column], time)
    faults["the survival time is negative"] = time < 0
    return _FollowUp(
        time,
        event,
        {
            row: f"{why} in row {sheet.lines[row]} of {sheet.name}"
            for why, rows in faults.items()
            for row in np.flatnonzero(rows).tolist()
        },
    )


def _events(sheet: Sheet, event: Event | None) -> Bools:
    if event is None:
        raise RadstudyError(
            'outcome: survival needs \'event\', such as { column = "status", value = "dead" }, '
            'or "all" if nobody is censored'
        )
    if not event.value:
        raise RadstudyError(
            f"outcome.event needs 'value': which value of column '{event.column}' means that the "
            f"event happened? The column holds {sheet.tally(event.column)}."
        )
    return holding(sheet, event.column, event.value)


def _times(sheet: Sheet, settings: OutcomeSettings) -> tuple[dict[str, Floats], Bools]:
    """The time by each column, and the rows where it says that the patient was alive."""
    alive = np.zeros(len(sheet), dtype=bool)
    if isinstance(dates := settings.time, Dates):
        start, *ends = read_dates(sheet, (dates.start, *dates.end), dates.order)
        spans = [(end - start) / DAYS_IN[settings.unit] for end in ends]
        return dict(zip(dates.end, spans, strict=True)), alive
    times, problems = {}, Problems()
    for column in dates:
        with problems.collecting():
            cells = sheet.written(column)
            found = [_ALIVE_AT.fullmatch(cell) for cell in cells]
            in_days = np.array([match is not None for match in found])
            cells = [match[1] if match else cell for match, cell in zip(found, cells, strict=True)]
            times[column] = sheet.parse_numbers(column, cells)
            times[column][in_days] /= DAYS_IN.get(settings.unit, 1)
            alive |= in_days
    problems.stop_if_any()
    return times, alive


def _event_column(times: dict[str, Floats], event: Bools) -> str | None:
    """Of several time columns, the one that is meant for events only, if there is one."""
    if len(times) < 2:
        return None
    for column in times:
        if _DEATH_COLUMN.search(column) and not re.search(r"(?i)follow|last|censor", column):
            return column
    for column, time in times.items():
        filled = ~np.isnan(time)
        if event.any() and not event.all() and filled[~event].mean() < 0.5 < filled[event].mean():
            return column
    return None
