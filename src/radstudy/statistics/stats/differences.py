"""P-values for differences whose intervals are known, and their correction for many tests."""

import numpy as np
from scipy.special import stdtr, stdtrit

from radstudy.runtime.arrays import Floats
from radstudy.statistics.stats.intervals import Estimate


def standard_error(estimate: Estimate, freedom: float) -> float:
    """From a 95% interval with these degrees of freedom; infinite for a normal one."""
    return float((estimate.high - estimate.low) / (2 * stdtrit(min(freedom, 1e9), 0.975)))


def two_sided_p(difference: float, error: float, freedom: float) -> float:
    if error == 0:
        return float(difference == 0)
    return float(2 * stdtr(min(freedom, 1e9), -abs(difference) / error))


def benjamini_hochberg(p: Floats) -> Floats:
    """Adjusted p-values. A test that could not be made is NaN, and is not counted."""
    from scipy.stats import false_discovery_control

    adjusted, made = np.full(len(p), np.nan), ~np.isnan(p)
    if made.any():
        adjusted[made] = false_discovery_control(p[made])
    return adjusted
