"""Metrics of several classes, from probabilities in the shape (case, model, class)."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from radstudy.cohort.outcomes import Binary, Classes
from radstudy.runtime.arrays import Array, Bools, Floats, Ints
from radstudy.statistics.stats.calibration import LEAST_PROBABILITY
from radstudy.statistics.stats.concordance import Pairs, concordance, pairs_of_each, stratum_rows
from radstudy.statistics.stats.metrics import Metric


def _class_pairs(outcome: Classes) -> Iterator[tuple[int, int, Bools]]:
    """Each two classes, and their rows."""
    for first, second in combinations(range(len(outcome.names)), 2):
        yield first, second, (outcome.code == first) | (outcome.code == second)


def _both_ways(outputs: Floats, first: int, second: int) -> Floats:
    """Two columns for each model, both of which should be higher in the first class."""
    return np.hstack([outputs[:, :, first], -outputs[:, :, second]])


def pairwise_auc(outcome: Classes, outputs: Floats, strata: Ints | None) -> Floats:
    """Hand and Till's (2001) AUC of each model, which is scikit-learn's "ovo".

    Two classes are told apart by the probability of each in turn, and those two AUCs averaged. The
    result is the mean over the pairs of classes that have cases to compare, or NaN if none has.
    """
    aucs = []
    for first, second, rows in _class_pairs(outcome):
        is_first, scores = outcome.code[rows] == first, _both_ways(outputs[rows], first, second)
        both = concordance(Binary(is_first), scores, None if strata is None else strata[rows])
        if not np.isnan(both[0]):
            aucs.append(both.reshape(2, -1).mean(axis=0))
    return np.mean(aucs, axis=0) if aucs else np.full(outputs.shape[1], np.nan)


def pairs_by_classes(outcome: Classes, outputs: Floats, strata: Array | None) -> list[Pairs]:
    """`pairs_of_each` for each two classes. The cases of other classes are in no pair."""
    parts: list[Pairs] = []
    for first, second, rows in _class_pairs(outcome):
        balance, (higher, lower) = np.zeros(outputs.shape[:2]), np.zeros((2, len(rows)))
        if rows.any():
            both, higher[rows], lower[rows] = pairs_of_each(
                Binary(outcome.code[rows] == first),
                _both_ways(outputs[rows], first, second),
                None if strata is None else strata[rows],
            )
            balance[rows] = both.reshape(len(both), 2, -1).mean(axis=1)
        parts.append((balance, higher, lower))
    return parts


def pairwise_chance_variance(outcome: Classes, strata: Array | None) -> tuple[float, float]:
    """The effective number of pairs, and the variance of `pairwise_auc` of random probabilities.

    Their ranks have a variance of 1/12 and, as they add to one, are taken to have a correlation
    of -1 / (classes - 1). With two classes this is the exact variance of an AUC.
    """
    members = outcome.members
    sizes = np.array([members[rows].sum(axis=0) for rows in stratum_rows(strata, len(members))])
    pairs = sizes.T @ sizes * (1 - np.eye(len(outcome.names)))  # (class, other class)
    if not pairs.any():
        return np.nan, np.nan
    weight = np.divide(2 / np.count_nonzero(pairs), pairs, np.zeros(pairs.shape), where=pairs > 0)
    # How much a case's rank by another class's probability counts. That by its own is their sum.
    pull = weight * sizes[:, None, :] / 2  # (stratum, class, other class)
    squares = (sizes * (pull.sum(axis=2) ** 2 + (pull**2).sum(axis=2))).sum()
    classes, of_pairs = pairs.any(axis=0).sum(), (pairs * weight**2).sum() / 2
    return 1 / of_pairs, (squares * classes / (classes - 1) + of_pairs) / 12


def squared_errors(outcome: Classes, outputs: Floats) -> Floats:
    """(case, model), summed over the classes, and so from 0 to 2."""
    return np.asarray(((outputs - outcome.members[:, None]) ** 2).sum(axis=2))


def _log_loss(outcome: Classes, outputs: Floats, strata: Ints | None) -> Floats:
    truth = outputs[np.arange(len(outputs)), :, outcome.code]
    return np.asarray(-np.log(np.maximum(truth, LEAST_PROBABILITY)).mean(axis=0))


def _brier(outcome: Classes, outputs: Floats, strata: Ints | None) -> Floats:
    return np.asarray(squared_errors(outcome, outputs).mean(axis=0))


def _accuracy(outcome: Classes, outputs: Floats, strata: Ints | None) -> Floats:
    return np.asarray((outputs.argmax(axis=2) == outcome.code[:, None]).mean(axis=0))


PAIRWISE_AUC = Metric("auc", "AUC", pairwise_auc, chance=0.5)
LOG_LOSS = Metric("log_loss", "Log-loss", _log_loss, False, (0, np.inf))
BRIER = Metric("brier", "Brier score", _brier, False, (0, 2))
ACCURACY = Metric("accuracy", "Accuracy", _accuracy)
