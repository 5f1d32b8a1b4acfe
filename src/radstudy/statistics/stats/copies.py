"""Finds predictors that all but reproduce the outcome."""

import numpy as np
from scipy.special import gammaln

from radstudy.cohort.outcomes import Binary, Outcome, Survival
from radstudy.cohort.table import Column
from radstudy.runtime.arrays import Floats
from radstudy.statistics.stats.concordance import concordance

_NEAR_PERFECT = 0.99
_NEAR_PERFECT_IN_TWO_VALUES = 0.95
_CHANCE_ALLOWED = 0.01  # that any honest column of the table orders the cases perfectly


def copies_outcome(values: Floats, column: Column, outcome: Outcome, column_count: int) -> bool:
    """Whether a column gives away the class, the event status or the survival time."""
    known = ~np.isnan(values)
    if known.sum() < 4:
        return False
    values, outcome = values[known], outcome[known]
    targets = [outcome.event * 1.0] + ([outcome.time] if isinstance(outcome, Survival) else [])
    if not column.categories:
        return any(_same_order(values, target, column_count) for target in targets)
    _, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
    if 5 * len(counts) > len(values):
        return False
    return any(
        _same_order((np.bincount(codes, target) / counts)[codes], target, column_count)
        for target in targets
    )


def _same_order(values: Floats, target: Floats, column_count: int) -> bool:
    """Whether the finer of the two all but determines the coarser, beyond what chance could."""
    if np.ptp(values) == 0 or np.ptp(target) == 0:
        return False
    if np.array_equal(values, target):
        return True
    if abs(np.corrcoef(_ranks(values), _ranks(target))[0, 1]) < 0.4:
        return False
    fine, coarse = sorted((values, target), key=lambda series: -len(np.unique(series)))
    levels, counts = np.unique(coarse, return_counts=True)
    log_orders = gammaln(len(coarse) + 1) - gammaln(counts + 1).sum()
    if log_orders < np.log(2 * column_count / _CHANCE_ALLOWED):
        return False
    if len(levels) == 2:
        agreement = concordance(Binary(coarse == levels[1]), fine[:, None])[0]
    else:
        agreement = concordance(Survival(coarse, np.ones(len(fine), dtype=bool)), fine[:, None])[0]
    needed = _NEAR_PERFECT_IN_TWO_VALUES if len(np.unique(fine)) == 2 else _NEAR_PERFECT
    return bool(max(agreement, 1 - agreement) >= needed)


def _ranks(values: Floats) -> Floats:
    return np.sort(values).searchsorted(values) * 1.0
