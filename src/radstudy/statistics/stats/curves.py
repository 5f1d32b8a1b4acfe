"""ROC and Kaplan-Meier curves."""

from dataclasses import dataclass

import numpy as np

from radstudy.cohort.outcomes import Outcome, Survival
from radstudy.runtime.arrays import Floats, Ints

FALSE_POSITIVE_GRID = np.linspace(0, 1, 101)


def roc_on_grid(outcome: Outcome, score: Floats) -> Floats:
    """Sensitivity at each of `FALSE_POSITIVE_GRID`, so that curves can be averaged."""
    _, level = np.unique(-score, return_inverse=True)
    false, true = (
        np.append(0, np.bincount(level, members).cumsum() / members.sum())
        for members in (~outcome.event, outcome.event)
    )
    return np.asarray(np.interp(FALSE_POSITIVE_GRID, false, true))


@dataclass(frozen=True, eq=False)
class KaplanMeier:
    """The curve at each time when someone had the event or was censored."""

    times: Floats
    at_risk: Ints
    events: Ints
    survival: Floats


def kaplan_meier(outcome: Survival) -> KaplanMeier:
    times, position, leaving = np.unique(outcome.time, return_inverse=True, return_counts=True)
    at_risk = leaving[::-1].cumsum()[::-1]
    events = np.bincount(position[outcome.event], minlength=len(times))
    return KaplanMeier(times, at_risk, events, np.cumprod(1 - events / at_risk))
