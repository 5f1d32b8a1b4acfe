"""The threshold from which a case is called positive, and the errors made there."""

import numpy as np

from radstudy.cohort.outcomes import Binary
from radstudy.runtime.arrays import Bools, Floats
from radstudy.statistics.stats.curves import FALSE_POSITIVE_GRID, roc_on_grid

RATES = ("mcr", "fnr", "fpr")  # in the order of `error_rates`


def sensitivities(event: Bools, score: Floats) -> Floats:
    """The ROC curve on its common grid; NaN without both classes."""
    if event.all() or not event.any():
        return np.full(len(FALSE_POSITIVE_GRID), np.nan)
    return roc_on_grid(Binary(event), score)


def nearest_top_left(event: Bools, score: Floats) -> float:
    """The lowest score called positive at the ROC point with the least FNR² + FPR².

    It is NaN without both classes.
    """
    if event.all() or not event.any():
        return np.nan
    thresholds = np.unique(score)
    missed = np.sort(score[event]).searchsorted(thresholds) / event.sum()
    alarms = 1 - np.sort(score[~event]).searchsorted(thresholds) / (~event).sum()
    return float(thresholds[np.argmin(missed**2 + alarms**2)])


def error_rates(event: Bools, score: Floats, threshold: float, prevalence: float) -> Floats:
    """The misclassification, false-negative and false-positive rates; NaN without their class.

    The first weights the other two by `prevalence`, so it ignores the luck of a test set's mix.
    """
    called, usable = score >= threshold, not np.isnan(threshold)
    missed = (~called[event]).mean() if usable and event.any() else np.nan
    alarms = called[~event].mean() if usable and not event.all() else np.nan
    return np.array([prevalence * missed + (1 - prevalence) * alarms, missed, alarms])
