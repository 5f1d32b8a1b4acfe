"""Reads the time to an event, from one column, several, or dates."""

import re
from dataclasses import dataclass

import numpy as np

from radstudy.cohort.dates import read_dates
from radstudy.cohort.doubts import placeholder_doubts
from radstudy.cohort.problems import Problems
from radstudy.cohort.settings import DAYS_IN, Dates, Event, OutcomeSettings
from radstudy.cohort.sheet import Sheet
from radstudy.cohort.values import holding
from radstudy.runtime.arrays import Bools, Floats
from radstudy.runtime.errors import RadstudyError, listing

_ALIVE_AT = re.compile(r"alive\W*(\d+)\s*days(\s+later)?\W*", re.IGNORECASE)  # as BraTS writes it
_DEATH_COLUMN = re.compile(r"death|dead|died", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class FollowUp:
    time: Floats
    event: Bools
    competing: Bools
    faults: dict[int, str]  # by row


def read_follow_up(sheet: Sheet, settings: OutcomeSettings) -> FollowUp:
    times, alive = _times(sheet, settings)
    columns = list(times)
    event, competing = np.ones(len(sheet), dtype=bool), np.zeros(len(sheet), dtype=bool)
    faults: dict[str, Bools] = {}
    if isinstance(status := settings.event, Event):
        event = holding(sheet, status.column, status.value)
        competing = holding(sheet, status.column, status.competing or ())
        faults["the status is an event, but the time says ALIVE"] = (event | competing) & alive
    event = event & ~alive
    time = np.full(len(sheet), np.nan)
    if settings.has_competing and len(times) > 1:
        time, columns = _time_by_cause(times, event, competing, faults), []
    elif (at_event := _event_column(times, event)) is not None:
        if settings.event == "all":
            _require_all_events(sheet, times, at_event, alive)
        columns.sort(key=lambda column: column != at_event)
        faults[f"the status is censored, but {at_event} is filled in"] = ~event & ~np.isnan(
            times[at_event]
        )
        for column in columns[1:]:
            faults[f"{column} is later than {at_event}"] = times[column] > times[at_event]
    for column in columns:
        time = np.where(np.isnan(time), times[column], time)
    faults["the survival time is negative"] = time < 0
    return FollowUp(
        time,
        event,
        competing,
        {
            row: f"{why} in row {sheet.lines[row]} of {sheet.name}"
            for why, rows in faults.items()
            for row in np.flatnonzero(rows).tolist()
        },
    )


def _require_all_events(
    sheet: Sheet, times: dict[str, Floats], at_event: str, alive: Bools
) -> None:
    only_followed = np.isnan(times[at_event]) & ~np.isnan([*times.values()]).all(axis=0) & ~alive
    if only_followed.any():
        raise RadstudyError(
            f'outcome.event is "all", but row {listing(sheet.lines[only_followed])} of '
            f"{sheet.name} has a time of follow-up and no {at_event}. Name the status, as in "
            'event = { column = "status", value = "dead" }'
        )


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
            problems.add(*placeholder_doubts(sheet, column, times[column].clip(0)))
    problems.stop_if_any()
    return times, alive


def _time_by_cause(
    times: dict[str, Floats], event: Bools, competing: Bools, faults: dict[str, Bools]
) -> Floats:
    """Of several time columns, each row's own. Rows that contradict theirs join `faults`.

    A cause's column is one that most of its rows fill and most censored rows do not. Death may
    follow the event, so the event's is the one that competing rows fill least.
    """
    censored = ~event & ~competing

    def filled(column: str, rows: Bools) -> float:
        return float(np.count_nonzero(~np.isnan(times[column][rows])) / max(rows.sum(), 1))

    def only_for(rows: Bools) -> list[str]:
        return [name for name in times if filled(name, censored) < 0.5 < filled(name, rows)]

    earliest: Floats = np.fmin.reduce([*times.values()])
    time: Floats = np.where(event, earliest, np.fmax.reduce([*times.values()]))
    at_competing = min(only_for(competing), key=lambda c: not _DEATH_COLUMN.search(c), default=None)
    at_event = min(
        only_for(event),
        key=lambda c: (filled(c, competing), np.sum(times[c][event] > earliest[event])),
        default=None,
    )
    if at_competing is not None:
        known = ~np.isnan(times[at_competing])
        time = np.where(competing & known, times[at_competing], time)
        faults[f"the status is censored, but {at_competing} is filled in"] = censored & known
    if at_event is not None and at_event != at_competing:
        time = np.where(event, times[at_event], time)
        why = f"the status must give the first event, but {at_event} is filled in"
        faults[why] = ~event & ~np.isnan(times[at_event])
    return time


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
