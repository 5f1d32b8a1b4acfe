"""Metrics. Each scores many models at once, and declares its direction."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from radstudy.cohort.outcomes import Binary, Outcome, Survival
from radstudy.runtime.arrays import Array, Floats, Ints
from radstudy.statistics.stats.calibration import LEAST_PROBABILITY
from radstudy.statistics.stats.concordance import concordance

Computation: TypeAlias = Callable[[Any, Floats, Ints | None], Floats]


@dataclass(frozen=True)
class Metric:
    """`compute(outcome, outputs, strata)` gives a value for each model of (case, model, output).

    Strata restrict the pairs of a metric that compares cases; other metrics ignore them.
    """

    name: str
    title: str
    compute: Computation
    higher_is_better: bool = True
    bounds: tuple[float, float] = (0.0, 1.0)
    chance: float = np.nan  # what guessing gives, if that is the same in every cohort
    # For a share of variance: from (case, model), each case's squared errors and squared spread.
    squares: Callable[[Any, Floats, Array | None], tuple[Floats, Floats]] | None = None


def of_score(compute: Computation) -> Computation:
    """A metric of (case, model) as one of the first output. It takes either shape."""
    return partial(_of_first_output, compute)


def _of_first_output(
    compute: Computation, outcome: Outcome, outputs: Floats, strata: Ints | None
) -> Floats:
    return compute(outcome, np.atleast_3d(outputs)[:, :, 0], strata)


def _log_loss(outcome: Binary, scores: Floats, strata: Ints | None) -> Floats:
    truth = np.where(outcome.event[:, None], scores, 1 - scores)
    loss: Floats = -np.log(np.maximum(truth, LEAST_PROBABILITY)).mean(axis=0)
    return loss


def _brier(outcome: Binary, scores: Floats, strata: Ints | None) -> Floats:
    return np.asarray(((scores - outcome.event[:, None]) ** 2).mean(axis=0))


def _called_right(among: bool | None, outcome: Binary, scores: Floats, _: Ints | None) -> Floats:
    """The share of right calls at a probability of 0.5, in one class or in both."""
    right = (scores >= 0.5) == outcome.event[:, None]
    right = right if among is None else right[outcome.event == among]
    return np.asarray(right.mean(axis=0)) if len(right) else np.full(scores.shape[1], np.nan)


def _partial_loss(outcome: Survival, scores: Floats, strata: Ints | None) -> Floats:
    """Breslow's negative log partial likelihood, per case, of log hazard ratios."""
    latest_first = np.argsort(-outcome.time, kind="stable")
    at_risk = np.logaddexp.accumulate(scores[latest_first], axis=0)
    last = np.searchsorted(-outcome.time[latest_first], -outcome.time[outcome.event], "right") - 1
    loss: Floats = (at_risk[last] - scores[outcome.event]).sum(axis=0) / len(scores)
    return loss


AUC = Metric("auc", "AUC", of_score(concordance), chance=0.5)
C_INDEX = Metric("c_index", "C-index", of_score(concordance), chance=0.5)
LOG_LOSS = Metric("log_loss", "Log-loss", of_score(_log_loss), False, (0, np.inf))
PARTIAL_LOSS = Metric(
    "partial_loss", "Partial log-loss", of_score(_partial_loss), False, (0, np.inf)
)
BRIER = Metric("brier", "Brier score", of_score(_brier), False)
ACCURACY = Metric("accuracy", "Accuracy", of_score(partial(_called_right, None)))
SENSITIVITY = Metric("sensitivity", "Sensitivity", of_score(partial(_called_right, True)))
SPECIFICITY = Metric("specificity", "Specificity", of_score(partial(_called_right, False)))

CLASSIFICATION = (BRIER, ACCURACY, SENSITIVITY, SPECIFICITY)
