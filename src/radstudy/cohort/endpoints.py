"""Reads the outcome from the sheet. No coding is ever guessed."""

import numpy as np

from radstudy.cohort.attrition import require_times_alike
from radstudy.cohort.case_list import CaseList
from radstudy.cohort.classes import classes_line
from radstudy.cohort.doubts import left_aside_doubts
from radstudy.cohort.follow_up import read_follow_up
from radstudy.cohort.outcomes import Binary, CompetingRisks, Survival
from radstudy.cohort.problems import Problems
from radstudy.cohort.quantities import or_as_quantity
from radstudy.cohort.settings import Event, Label, OutcomeSettings
from radstudy.cohort.sheet import Sheet
from radstudy.cohort.statuses import require_clear_censoring
from radstudy.cohort.values import comparisons, holding, require_named, unknown_rows
from radstudy.runtime.errors import RadstudyError, listing


def labelled_cases(case_list: CaseList, label: Label) -> CaseList:
    return without_rows(case_list, _unlabelled(case_list.sheet, label), {})


def followed_cases(case_list: CaseList, settings: OutcomeSettings) -> CaseList:
    return without_rows(case_list, *_unfollowed(case_list.sheet, settings))


def without_rows(case_list: CaseList, reasons: dict[int, str], faults: dict[int, str]) -> CaseList:
    """Leave out, with the reason, each row that has no outcome. A faulty one is a bad case."""
    return case_list.without({case_list.ids[row]: why for row, why in reasons.items()}).without_bad(
        {case_list.ids[row]: why for row, why in faults.items() if row not in reasons}
    )


def read_survival(sheet: Sheet, settings: OutcomeSettings) -> Survival:
    follow_up = read_follow_up(sheet, settings)
    if isinstance(event := settings.event, Event) and not follow_up.event.any():
        raise RadstudyError(
            f"there are no events: no row has {listing(event.value)} in column "
            f"'{event.column}', which holds {sheet.tally(event.column)}"
        )
    return Survival(follow_up.time, follow_up.event)


def read_competing_risks(sheet: Sheet, settings: OutcomeSettings) -> CompetingRisks:
    first = read_survival(sheet, settings)
    return CompetingRisks(first.time, first.event, read_follow_up(sheet, settings).competing)


def _in_no_class(sheet: Sheet, coded: Label | Event, without_any: str) -> dict[int, str]:
    """By row, why its value gives it no class. Unless all are listed, the rest are a class.

    `without_any` says what it means if no row has a value of the first list.
    """
    column, classes = coded.column, coded.classes
    held = [holding(sheet, column, values) for values in classes.values()]
    try:
        require_named(sheet, column, classes)
    except RadstudyError as error:
        if held[0].any():
            raise
        raise RadstudyError(f"{without_any}: {error}") from error
    counts = np.sum(held, axis=0)
    cells, unknown = sheet.categories(column), unknown_rows(sheet, column)
    if (counts > 1).any():
        both = sheet.quote(cells, np.flatnonzero(counts > 1)[:3])
        raise RadstudyError(f"{both} of column '{column}' is in both {' and '.join(classes)}")
    all_listed = coded.censored is not None if isinstance(coded, Event) else len(classes) > 1
    if all_listed and not any(comparisons(sheet, column, one) for one in classes.values()):
        named = counts > 0
        Problems(left_aside_doubts(sheet, column, named, ~named & ~unknown)).stop_if_any()
    return {
        row: f"no {column}" if unknown[row] else f"{column} is in neither class: {cells[row]}"
        for row in np.flatnonzero((counts == 0) & (unknown | all_listed)).tolist()
    }


def _unlabelled(sheet: Sheet, label: Label) -> dict[int, str]:
    column = label.column
    if not label.positive:
        raise RadstudyError(
            f"outcome.label needs 'positive': which class of column '{column}' is it? "
            f"The column holds {sheet.tally(column)}.{_other_outcome(sheet, column)}"
        )
    reasons = _in_no_class(sheet, label, "the outcome has a single class")
    if len(label.classes) == 1 and not comparisons(sheet, column, label.positive):
        positive = holding(sheet, column, label.positive)
        rest = ~positive & ~unknown_rows(sheet, column)
        Problems(left_aside_doubts(sheet, column, positive, rest)).stop_if_any()
    return reasons


def _other_outcome(sheet: Sheet, column: str) -> str:
    """For an error about a label: what to write if the column is a number, or has more classes."""
    classes = set(np.array(sheet.categories(column))[~unknown_rows(sheet, column)])
    several = f" To tell them all apart, write {classes_line(sheet, column)} instead."
    return or_as_quantity(sheet, column) or several * (len(classes) > 2)


def _unfollowed(sheet: Sheet, settings: OutcomeSettings) -> tuple[dict[int, str], dict[int, str]]:
    """By row, why it has no status or no time; and by row, what is at fault in those."""
    problems, event = Problems(), settings.event
    reasons: dict[int, str] = {}
    with problems.collecting():
        if event != "all":
            reasons = _without_status(sheet, event)
    with problems.collecting():
        follow_up = read_follow_up(sheet, settings)
    problems.stop_if_any()
    is_untimed = np.isnan(follow_up.time)
    if isinstance(event, Event) and event.censored is None:
        require_clear_censoring(sheet.where(~is_untimed), event)
    has_status = ~np.isin(np.arange(len(sheet)), list(reasons))
    require_times_alike(sheet, settings, follow_up, has_status)
    untimed = np.flatnonzero(is_untimed).tolist()
    no_time = dict.fromkeys(untimed, f"no {' or '.join(settings.time_columns)}")
    return dict(sorted((no_time | reasons).items())), follow_up.faults


def _without_status(sheet: Sheet, event: Event | None) -> dict[int, str]:
    if event is None:
        raise RadstudyError(
            'outcome: survival needs \'event\', such as { column = "status", value = "dead" }, '
            "or \"all\" if nobody is censored. For a number that is no time, use 'quantity'."
        )
    if not event.value:
        raise RadstudyError(
            f"outcome.event needs 'value': which value of column '{event.column}' means that the "
            f"event happened? The column holds {sheet.tally(event.column)}."
        )
    return _in_no_class(sheet, event, "there are no events")


def read_diagnosis(sheet: Sheet, label: Label) -> Binary:
    positive = holding(sheet, label.column, label.positive)
    holds = f"column '{label.column}' holds {sheet.tally(label.column)}"
    if positive.all() or not positive.any():
        raise RadstudyError(
            f"the outcome has a single class: {holds}, and positive is {listing(label.positive)}"
        )
    has_more = len(set(sheet.categories(label.column))) > 2
    if label.negative is None and has_more and not comparisons(sheet, label.column, label.positive):
        raise RadstudyError(
            f"{holds}, but a label has two classes. In outcome.label, list the 'negative' values, "
            'or set negative = "rest".' + _other_outcome(sheet, label.column)
        )
    return Binary(positive)
