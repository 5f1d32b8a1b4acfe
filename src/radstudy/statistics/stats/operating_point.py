"""The threshold at which a diagnosis is called positive, and the errors made there."""

import numpy as np

from radstudy.runtime.arrays import Bools, Floats


def nearest_top_left(event: Bools, score: Floats) -> float:
    """The lowest score called positive at the ROC point with the least FNR² + FPR²."""
    thresholds = np.unique(score)[::-1]
    missed = np.sort(score[event]).searchsorted(thresholds) / event.sum()
    alarms = 1 - np.sort(score[~event]).searchsorted(thresholds) / (~event).sum()
    return float(thresholds[np.argmin(missed**2 + alarms**2)])


def error_rates(event: Bools, called: Bools, prevalence: float) -> Floats:
    """The misclassification, false-negative and false-positive rates; NaN without their class.

    The first weights the other two by `prevalence`, so it ignores the luck of a test set's mix.
    """
    missed = (~called[event]).mean() if event.any() else np.nan
    alarms = called[~event].mean() if not event.all() else np.nan
    return np.array([prevalence * missed + (1 - prevalence) * alarms, missed, alarms])
