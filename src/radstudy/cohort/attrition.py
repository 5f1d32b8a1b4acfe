"""Refuses to leave cases out where that follows their outcome, and so would bias every result."""

import re
from collections.abc import Mapping, Sequence
from statistics import mode

import numpy as np

from radstudy.cohort.follow_up import FollowUp
from radstudy.cohort.settings import Dates, Event, OutcomeSettings
from radstudy.cohort.sheet import Sheet
from radstudy.cohort.statuses import means_alive
from radstudy.runtime.arrays import Array, Bools
from radstudy.runtime.errors import RadstudyError
from radstudy.runtime.toml import toml_line

# The least difference between the shares that two outcomes lose. The second is for bad cases, which
# the study has asked to leave out.
_UNASKED_DIFFERENCE, _ASKED_DIFFERENCE = 0.2, 0.5
_CHANCE = 0.001
_STATUS_COLUMN = re.compile(r"status|vital|event|dead|death|alive|censor|outcome", re.IGNORECASE)
_TIME_COLUMN = re.compile(r"follow|contact|censor|last|seen|death|surviv|days", re.IGNORECASE)


def _follows(lost: Bools, group: Array, least_difference: float) -> bool:
    """Whether the cases of some value of `group` are `lost` far more often than the others."""
    for value in np.unique(group[lost]):
        inside = group == value
        if inside.all() or (lost & inside).sum() < 2:
            continue
        difference = lost[inside].mean() - lost[~inside].mean()
        if difference >= least_difference:
            from scipy.stats import fisher_exact

            counts = [[(lost & side).sum(), (~lost & side).sum()] for side in (inside, ~inside)]
            if difference == 1 or fisher_exact(counts).pvalue < _CHANCE:
                return True
    return False


def _shares_lost(lost: Bools, group: Array) -> str:
    """For a message: how many of each group are lost."""
    return " and ".join(
        f"{(lost & (group == name)).sum()} of the {(group == name).sum()} {name}"
        for name in np.unique(group)
    )


def require_bad_cases_alike(ids: Sequence[str], group: Array, excluded: Mapping[str, str]) -> None:
    """Refuse where the cases of one `group`, among `ids`, are the ones that had to be left out."""
    lost = np.array([case in excluded for case in ids])
    if _follows(lost, group, _ASKED_DIFFERENCE):
        commonest = mode(excluded[case] for case in ids if case in excluded)
        raise RadstudyError(
            f"{_shares_lost(lost, group)} are bad cases (such as: {commonest}). Leaving them out "
            "would follow the outcome. Mend them, or choose the cases with cohort.include."
        )


def require_times_alike(
    sheet: Sheet, settings: OutcomeSettings, follow_up: FollowUp, has_status: Bools
) -> None:
    """Refuse where the living, or the dead, are the ones who lack a time or a status."""
    untimed, event = np.isnan(follow_up.time), settings.event
    if isinstance(event, Event):
        _require_some_censored(
            sheet, event, follow_up.event | follow_up.competing, has_status, untimed
        )
        others = np.where(follow_up.competing, "cases with a competing event", "censored cases")
        groups = [np.where(follow_up.event, "cases with an event", others)]
    else:  # the study names no status, but the sheet may have one
        groups = [
            np.where([*map(means_alive, sheet.written(name))], f"alive by '{name}'", "others")
            for name in _columns_like(sheet, _STATUS_COLUMN)
            if untimed.any()
        ]
    for group in groups:
        if _follows(untimed[has_status], group[has_status], _UNASKED_DIFFERENCE):
            raise RadstudyError(
                f"{sheet.name}: {_shares_lost(untimed[has_status], group[has_status])} have no "
                f"{' or '.join(settings.time_columns)}. Leaving them out would follow the outcome. "
                + _way_out(sheet, settings, untimed & has_status)
            )


def _require_some_censored(
    sheet: Sheet, event: Event, happened: Bools, has_status: Bools, untimed: Bools
) -> None:
    """Some sheets mark the dead and leave the living blank."""
    blank = ~has_status & np.array([not cell for cell in sheet.text(event.column)])
    if event.censored is None and happened[has_status].all() and (blank & ~untimed).sum() > 1:
        listed = event.model_dump(mode="json", exclude_defaults=True)
        raise RadstudyError(
            f"{sheet.name}: column '{event.column}' is empty in {blank.sum()} rows, and nobody "
            "is censored. Leaving them out would follow the outcome. If empty means censored: "
            f"{toml_line('event', listed | {'censored': ['']})}. If it means unknown: "
            + toml_line("event", listed | {"censored": []})
        )


def _columns_like(sheet: Sheet, pattern: re.Pattern[str]) -> list[str]:
    return [
        name for name in filter(pattern.search, sheet.columns) if sheet.columns.count(name) == 1
    ]


def _way_out(sheet: Sheet, settings: OutcomeSettings, untimed: Bools) -> str:
    """Offers the column that best fills the `untimed` rows, and rather not the others."""
    time, taken = settings.time, sheet.spellings(settings.columns)
    fit = {}
    for name in _columns_like(sheet, _TIME_COLUMN):
        timed = np.array([any(map(str.isdecimal, cell)) for cell in sheet.written(name)])
        if name not in taken and timed[untimed].any():
            fit[name] = 2 * timed[untimed].mean() - timed.mean()
    other = max(fit, key=fit.__getitem__, default="...")
    if isinstance(time, Dates):
        both = toml_line("time", {"start": time.start, "end": [*time.end, other]})
        return f"Name the column that has their dates too: {both}. Or leave them out of the sheet."
    more = f"Name the column that has their times too: {toml_line('time', [*time, other])}"
    if len(time) > 1:
        return f"{more}. Or leave them out of the sheet."
    only_timed = toml_line("include", {time[0]: ">=0"})
    return f"{more}. To leave them out all the same, add to [cohort]: {only_timed}"
