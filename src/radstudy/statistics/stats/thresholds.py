"""Searches for the threshold that best splits patients into two survival groups."""

from dataclasses import dataclass
from math import ceil

import numpy as np
from scipy.special import chdtrc, chdtri

from radstudy.cohort.outcomes import Survival
from radstudy.runtime.arrays import Bools, Floats, Ints, kernel
from radstudy.statistics.stats.concordance import placements, sum_tree, tree_add, tree_sum
from radstudy.statistics.stats.curves import kaplan_meier

# The group index favours a small extreme group, which new patients then seldom fill.
SMALLEST_RISK_GROUP = 0.2


@dataclass(frozen=True, eq=False)
class CutpointScan:
    """For each column: the chosen threshold and its log-rank test. NaN if it cannot be split."""

    thresholds: Floats
    statistics: Floats
    passed: Bools  # its p, and that of the thresholds beside it, are below the level

    @property
    def p(self) -> Floats:
        return np.asarray(chdtrc(1, self.statistics))

    def ranking(self) -> Ints:
        """The columns from best to worst."""
        return np.lexsort([-self.statistics, ~self.passed])


def scan_thresholds(
    outcome: Survival, values: Floats, level: float, smallest: float
) -> CutpointScan:
    """Try every threshold that leaves the share `smallest` on each side, and take the lowest p.

    An isolated p below `level` is passed over for one whose neighbours are below it too.
    """
    rising = np.ascontiguousarray(values.T).argsort(axis=1)
    ordered = np.take_along_axis(values.T, rising, axis=1)
    at_cuts = _log_rank_at_cuts(outcome, rising)
    thresholds, statistics = np.full((2, len(rising)), np.nan)
    passed = np.zeros(len(rising), dtype=bool)
    for column, sorted_values in enumerate(ordered):
        if len(cuts := _allowed_cuts(sorted_values, smallest)):
            (best,), (passed[column],) = _choose(at_cuts[column, cuts][None], level)
            thresholds[column] = sorted_values[cuts[best] : cuts[best] + 2].mean()
            statistics[column] = at_cuts[column, cuts[best]]
    return CutpointScan(thresholds, statistics, passed)


def corrected_p(
    outcome: Survival, values: Floats, level: float, smallest: float, shuffles: int, seed: int
) -> Floats:
    """For each column, how often the same scan does as well on shuffled outcomes."""
    orders = np.tile(np.arange(len(values)), (shuffles, 1))
    null = _log_rank_at_cuts(outcome, np.random.default_rng(seed).permuted(orders, axis=1))
    observed = scan_thresholds(outcome, values, level, smallest).statistics
    p = np.full(values.shape[1], np.nan)
    for column in np.flatnonzero(~np.isnan(observed)):
        allowed = null[:, _allowed_cuts(np.sort(values[:, column]), smallest)]
        best = allowed[np.arange(shuffles), _choose(allowed, level)[0]]
        p[column] = (1 + np.sum(best >= observed[column] * (1 - 1e-9))) / (1 + shuffles)
    return p


def group_c_index(outcome: Survival, high: Bools) -> float:
    """Of the pairs of uncensored patients from different groups, how often `high` dies first.

    It runs well above Harrell's C, because it leaves out the hard pairs within a group.
    """
    early, late = outcome.time[outcome.event & high], outcome.time[outcome.event & ~high]
    return float(placements(late, early).sum() / (len(early) * len(late) or np.nan))


def best_group_threshold(outcome: Survival, scores: Floats, smallest: float) -> float:
    """The threshold with the highest `group_c_index`; the median if no cut is allowed."""
    order = scores[outcome.event].argsort()
    ordered, (lateness, per_pair) = scores[outcome.event][order], group_terms(outcome, smallest)
    _, cut = best_cut(ordered, order, lateness, per_pair)
    return float(np.median(scores) if cut < 0 else ordered[cut : cut + 2].mean())


def group_terms(outcome: Survival, smallest: float) -> tuple[Floats, Floats]:
    """The centred survival rank of each uncensored case; 1 / pairs at each cut, or 0 if barred."""
    times = outcome.time[outcome.event]
    per_pair, cuts = np.zeros(len(times)), _allowed_cuts(np.arange(len(times)) * 1.0, smallest)
    per_pair[cuts] = 1 / ((cuts + 1) * (len(times) - cuts - 1))
    return placements(times, times) - len(times) / 2, per_pair


@kernel
def best_cut(ordered: Floats, order: Ints, lateness: Floats, per_pair: Floats) -> tuple[float, int]:
    """The best group index of rising scores, and the last place of its low-risk group.

    The index is Mann-Whitney's, so at every cut it follows from one running sum of ranks.
    """
    best, cut, total = -1.0, -1, 0.0
    for place in range(len(ordered) - 1):
        total += lateness[order[place]]
        excess = total * per_pair[place]
        if excess > best and per_pair[place] > 0 and ordered[place] < ordered[place + 1]:
            best, cut = excess, place
    return 0.5 + best, cut


def _allowed_cuts(ordered: Floats, smallest: float) -> Ints:
    """The places after which rising values may be cut."""
    fewest, cuts = ceil(smallest * len(ordered) - 1e-9), np.flatnonzero(np.diff(ordered) > 0)
    return cuts[(cuts + 1 >= fewest) & (cuts + 1 <= len(ordered) - fewest)]


def _choose(statistics: Floats, level: float) -> tuple[Ints, Bools]:
    """In each row, the best cut that is not isolated if there is one, and whether there is."""
    significant = statistics > chdtri(1, level)
    supported = significant.copy()
    supported[:, 1:] &= significant[:, :-1]
    supported[:, :-1] &= significant[:, 1:]
    passed = np.asarray(supported.any(axis=1))
    return (statistics * (supported | ~passed[:, None])).argmax(axis=1), passed


def _log_rank_at_cuts(outcome: Survival, orders: Ints) -> Floats:
    """(order, place): the chi-squared of the cases up to that place against the rest."""
    curve = kaplan_meier(outcome)
    stage, at_risk = curve.times.searchsorted(outcome.time), curve.at_risk * 1.0
    residual = outcome.event - np.cumsum(curve.events / at_risk)[stage]
    per_pair = curve.events * (at_risk - curve.events) / at_risk**2 / np.maximum(at_risk - 1, 1)
    alone, shared = np.cumsum(per_pair * (at_risk - 1)), np.cumsum(per_pair)
    return _grow_group(orders, stage, residual, alone, shared)


@kernel
def _grow_group(
    orders: Ints, stage: Ints, residual: Floats, alone: Floats, shared: Floats
) -> Floats:
    """Move the cases into the first group one by one, updating the log-rank test.

    The variance sums over pairs from different groups that are at risk together. A newcomer adds
    its pairs with everyone (`alone`), less twice those with the group: `shared` at the earlier
    time of the two, which two trees sum.
    """
    statistics = np.zeros(orders.shape)
    for row in range(len(orders)):
        counts, sums = sum_tree(len(shared)), sum_tree(len(shared))
        excess, variance = 0.0, 0.0
        for place in range(orders.shape[1] - 1):
            case = orders[row, place]
            own = stage[case]
            within = tree_sum(sums, own) + shared[own] * (place - tree_sum(counts, own))
            excess += residual[case]
            variance += alone[own] - 2 * within
            tree_add(counts, own, 1.0)
            tree_add(sums, own, shared[own])
            if variance > 1e-9:
                statistics[row, place] = excess * excess / variance
    return statistics
