"""AUC and Harrell's C: how often the case with the event, or the earlier one, scores higher."""

from typing import TypeAlias

import numpy as np

from radstudy.cohort.outcomes import Outcome, Survival
from radstudy.runtime.arrays import Array, Bools, Floats, Ints, kernel

Pairs: TypeAlias = tuple[Floats, Floats, Floats]  # see `pairs_of_each`
_ONE = np.uint64(1)  # unsigned indices need no test for wrapping round


def stratum_rows(strata: Array | None, cases: int) -> list[Ints]:
    """The rows of each stratum. Without strata, all cases form one."""
    if strata is None:
        return [np.arange(cases)]
    return [np.flatnonzero(strata == stratum) for stratum in np.unique(strata)]


def concordance(outcome: Outcome, scores: Floats, strata: Ints | None = None) -> Floats:
    """One value for each column of `scores`, or NaN if no pair can be compared.

    A tie in score counts half. With `strata`, only pairs from the same stratum count.
    """
    agreeing, pairs, ordered = np.zeros(scores.shape[1]), 0.0, outcome.ranking()
    for rows in stratum_rows(strata, len(scores)):
        part, own = (ordered, scores) if strata is None else (ordered[rows], scores[rows])
        if not part.time.any():  # with a single time, only the event tells cases apart
            more_agreeing, more_pairs = _pairs_of_two_groups(part.event, own)
        else:
            balance, outlived_by = pairs_as_earlier(part, own)
            more_pairs = float(outlived_by.sum())
            more_agreeing = (balance.sum(axis=1) + more_pairs) / 2
        agreeing, pairs = agreeing + more_agreeing, pairs + more_pairs
    return agreeing / pairs if pairs else np.full(scores.shape[1], np.nan)


def pairs_of_each(outcome: Outcome, scores: Floats, strata: Array | None = None) -> Pairs:
    """Each case's agreeing less disagreeing pairs (case, column), and its two counts of pairs.

    The first count is of those in which it should score higher, and the second of the others.
    """
    ordered = outcome.ranking()
    balance, (higher, lower) = np.empty(scores.shape), np.empty((2, len(scores)))
    for rows in stratum_rows(strata, len(scores)):
        early, higher[rows] = pairs_as_earlier(ordered[rows], scores[rows])
        late, lower[rows] = pairs_as_later(ordered[rows], scores[rows], np.ones(len(rows)))
        balance[rows] = (early + late).T
    return balance, higher, lower


def chance_variance(outcome: Outcome, strata: Array | None = None) -> tuple[float, float]:
    """The number of pairs, and the exact variance of a random score's concordance; or NaN."""
    _, higher, lower = pairs_of_each(outcome, np.zeros((len(outcome.ranking().event), 1)), strata)
    pairs = float(higher.sum()) or np.nan
    return pairs, float(pairs + ((higher - lower) ** 2).sum()) / (12 * pairs**2)


def placements(scores: Floats, others: Floats) -> Floats:
    """How many of `others` lie below each score, with ties counting half."""
    ordered = np.sort(others)
    return (ordered.searchsorted(scores, "left") + ordered.searchsorted(scores, "right")) / 2


def pairs_as_earlier(outcome: Survival, scores: Floats) -> tuple[Floats, Floats]:
    """For each case, agreeing less disagreeing pairs (column, case), and the number of pairs.

    An event is compared with everyone seen later, or censored at the same time.
    """
    everyone = np.ones(len(scores))
    balance, pairs = _against_lower_stages(-_stages(outcome), scores, everyone)
    return balance * outcome.event, pairs * outcome.event


def pairs_as_later(outcome: Survival, scores: Floats, weight: Floats) -> tuple[Floats, Floats]:
    """The same pairs, credited to the case that outlived the other and weighted by that other."""
    balance, pairs = _against_lower_stages(_stages(outcome), scores, weight * outcome.event)
    return -balance, pairs


def _pairs_of_two_groups(event: Bools, scores: Floats) -> tuple[Floats, float]:
    positive, negative = scores[event], scores[~event]
    pairs = len(positive) * len(negative)
    if pairs <= 2000:  # comparing every pair at once beats a sort for each column
        above = np.count_nonzero(positive[:, None] > negative, axis=(0, 1))
        return (above + np.count_nonzero(positive[:, None] >= negative, axis=(0, 1))) / 2, pairs
    below = [placements(*column).sum() for column in zip(positive.T, negative.T, strict=True)]
    return np.array(below), pairs


def _stages(outcome: Survival) -> Ints:
    """The order of leaving the study, in which events come before censoring at the same time."""
    return 2 * np.sort(outcome.time).searchsorted(outcome.time) + ~outcome.event


def _against_lower_stages(stage: Ints, scores: Floats, weight: Floats) -> tuple[Floats, Floats]:
    order = stage.argsort()
    lower = stage[order].searchsorted(stage)
    columns = np.ascontiguousarray(scores.T, dtype=np.float64)
    pairs = np.append(0.0, weight[order].cumsum())[lower]
    return 2 * _outscored(columns, columns.argsort(axis=1), lower, weight) - pairs, pairs


@kernel
def _outscored(columns: Floats, rising: Ints, lower: Ints, weight: Floats) -> Floats:
    """The weight of the cases of a lower stage that each case outscores, ties counting half.

    Cases enter a tree of sums over stages as the score rises. `lower` counts the cases of a
    lower stage. Tied cases read the tree both before and after they enter.
    """
    cases = len(lower)
    outscored, tree = np.empty(columns.shape), sum_tree(cases)
    for column in range(len(columns)):
        score, order, found = columns[column], rising[column], outscored[column]
        for node in range(len(tree)):
            tree[node] = 0.0
        first = 0
        while first < cases:
            end = first + 1
            while end < cases and score[order[end]] == score[order[first]]:
                end += 1
            for place in range(first, end):
                found[order[place]] = tree_sum(tree, lower[order[place]])
            for place in range(first, end):
                tree_add(tree, lower[order[place]], weight[order[place]])
            for place in range(first, end if end > first + 1 else first):
                case = order[place]
                found[case] = (found[case] + tree_sum(tree, lower[case])) / 2
            first = end
    return outscored


@kernel
def sum_tree(positions: int) -> Floats:
    """An empty binary tree of sums. All its paths are equally long, which keeps loops fast."""
    leaves = 1
    while leaves < positions:
        leaves *= 2
    return np.zeros(2 * leaves)


@kernel
def tree_sum(tree: Floats, end: int) -> float:
    """The sum of what the tree holds at the positions before `end`."""
    total, node = 0.0, np.uint64(len(tree) // 2 + end)
    while node > _ONE:
        total += tree[(node ^ _ONE) * (node & _ONE)]  # a left child has nothing before it
        node >>= _ONE
    return total


@kernel
def tree_add(tree: Floats, position: int, amount: float) -> None:
    node = np.uint64(len(tree) // 2 + position)
    while node > _ONE:
        tree[node] += amount
        node >>= _ONE
