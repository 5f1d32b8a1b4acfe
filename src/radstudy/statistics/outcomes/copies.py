"""Finds predictors that all but reproduce the outcome."""

import numpy as np
from scipy.special import gammaln

from radstudy.cohort.outcomes import Binary, Outcome, Survival
from radstudy.cohort.table import Column, FeatureTable
from radstudy.runtime.arrays import Array, Bools, Floats
from radstudy.statistics.outcomes.base import kind_of
from radstudy.statistics.stats.concordance import concordance

_NEAR_PERFECT = 0.99
_NEAR_PERFECT_IN_TWO_VALUES = 0.95
_PAIRS = 300
_CHANCE_ALLOWED = 0.01  # that any honest column of the table orders the cases perfectly


def outcome_copies(table: FeatureTable, outcome: Outcome) -> list[str]:
    """The columns that give away the class, the event status or the survival time.

    A column may do so by its values, or by where it has any, as a cause of death does.
    """
    values, count = table.values, len(table.columns)
    gaps = np.isnan(values)
    series = kind_of(outcome).series(outcome)
    suspect = np.array([bool(column.categories) for column in table.columns], dtype=bool)
    for target in series:
        suspect |= _mostly_in_order(values, target)
    flags = [series[0], *(target for target in series[1:] if np.isin(target, (0, 1)).all())]
    by_gaps = np.any([_mostly_in_order(gaps, flag) for flag in flags], axis=0) & gaps.any(axis=0)
    return [
        column.name
        for place, column in enumerate(table.columns)
        if (suspect[place] and _gives_away(values[:, place], column, series, count))
        or (
            by_gaps[place] and any(_same_order(gaps[:, place] * 1.0, flag, count) for flag in flags)
        )
    ]


def _mostly_in_order(values: Array, target: Floats) -> Bools:
    """A quick sieve: the columns that a sample of pairs of cases fails to clear."""
    first, second = np.random.default_rng(0).integers(len(target), size=(2, 200 * _PAIRS))
    ordered = np.flatnonzero(target[first] > target[second])[:_PAIRS]
    higher, lower = values[first[ordered]], values[second[ordered]]
    agreeing, opposed = (higher > lower).sum(axis=0), (higher < lower).sum(axis=0)
    return np.asarray(np.minimum(agreeing, opposed) <= 3 + 0.1 * (agreeing + opposed))


def _gives_away(values: Floats, column: Column, series: list[Floats], column_count: int) -> bool:
    known = ~np.isnan(values)
    if known.sum() < 4:
        return False
    values, targets = values[known], [target[known] for target in series]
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
