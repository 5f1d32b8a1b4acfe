"""Metrics. Each scores many models at once, and declares its direction."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from radstudy.cohort.outcomes import Outcome, Survival
from radstudy.runtime.arrays import Floats, Ints
from radstudy.statistics.stats.calibration import LEAST_PROBABILITY
from radstudy.statistics.stats.concordance import concordance


@dataclass(frozen=True)
class Metric:
    """`compute(outcome, scores, strata)` gives a value for each column of `scores`.

    Strata restrict the pairs of a metric that compares cases; other metrics ignore them.
    """

    name: str
    title: str
    outcome: str
    compute: Callable[[Outcome, Floats, Ints | None], Floats]
    higher_is_better: bool = True
    bounds: tuple[float, float] = (0.0, 1.0)


def _log_loss(outcome: Outcome, scores: Floats, strata: Ints | None) -> Floats:
    truth = np.where(outcome.event[:, None], scores, 1 - scores)
    loss: Floats = -np.log(np.maximum(truth, LEAST_PROBABILITY)).mean(axis=0)
    return loss


def _brier(outcome: Outcome, scores: Floats, strata: Ints | None) -> Floats:
    return np.asarray(((scores - outcome.event[:, None]) ** 2).mean(axis=0))


def _called_right(among: bool | None, outcome: Outcome, scores: Floats, _: Ints | None) -> Floats:
    """The share of right calls at a probability of 0.5, in one class or in both."""
    right = (scores >= 0.5) == outcome.event[:, None]
    right = right if among is None else right[outcome.event == among]
    return np.asarray(right.mean(axis=0)) if len(right) else np.full(scores.shape[1], np.nan)


def _partial_loss(outcome: Outcome, scores: Floats, strata: Ints | None) -> Floats:
    """Breslow's negative log partial likelihood, per case, of log hazard ratios."""
    assert isinstance(outcome, Survival)
    latest_first = np.argsort(-outcome.time, kind="stable")
    at_risk = np.logaddexp.accumulate(scores[latest_first], axis=0)
    last = np.searchsorted(-outcome.time[latest_first], -outcome.time[outcome.event], "right") - 1
    loss: Floats = (at_risk[last] - scores[outcome.event]).sum(axis=0) / len(scores)
    return loss


AUC = Metric("auc", "AUC", "binary", concordance)
C_INDEX = Metric("c_index", "C-index", "survival", concordance)
LOG_LOSS = Metric("log_loss", "Log-loss", "binary", _log_loss, False, (0.0, np.inf))
PARTIAL_LOSS = Metric(
    "partial_loss", "Partial log-loss", "survival", _partial_loss, False, (0.0, np.inf)
)
BRIER = Metric("brier", "Brier score", "binary", _brier, False)
ACCURACY = Metric("accuracy", "Accuracy", "binary", partial(_called_right, None))
SENSITIVITY = Metric("sensitivity", "Sensitivity", "binary", partial(_called_right, True))
SPECIFICITY = Metric("specificity", "Specificity", "binary", partial(_called_right, False))

CLASSIFICATION = (BRIER, ACCURACY, SENSITIVITY, SPECIFICITY)
HEADLINE = {"binary": AUC, "survival": C_INDEX}
LIKELIHOOD = {"binary": LOG_LOSS, "survival": PARTIAL_LOSS}
