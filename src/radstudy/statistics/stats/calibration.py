"""How well probabilities match outcomes, and what acting on them would gain."""

import numpy as np
from scipy.special import expit, logit

from radstudy.cohort.outcomes import Binary
from radstudy.runtime.arrays import Floats

_SUREST = 1e-12
_FLATTEST = 1e-3


def log_odds(probability: Floats) -> Floats:
    return np.asarray(logit(np.clip(probability, _SUREST, 1 - _SUREST)))


def _logistic_fit(
    design: Floats, target: Floats, offset: Floats | float = 0.0
) -> tuple[Floats, Floats]:
    """Coefficients and their standard errors, by Newton's method with step halving."""

    def loss(coefficients: Floats) -> float:
        linear = design @ coefficients + offset
        return float((np.logaddexp(0, linear) - target * linear).sum())

    coefficients = np.zeros(design.shape[1])
    for _ in range(100):
        fitted = expit(design @ coefficients + offset)
        covariance = np.linalg.pinv(design.T * (fitted * (1 - fitted)) @ design, hermitian=True)
        step, before = covariance @ ((target - fitted) @ design), loss(coefficients)
        while loss(coefficients + step) > before + 1e-12:
            step = step / 2
        coefficients = coefficients + step
        if np.abs(step).max() < 1e-10:
            break
    return coefficients, np.sqrt(np.diag(covariance))


def platt_scaling(outcome: Binary, decisions: Floats) -> tuple[float, float]:
    """The slope and shift that turn held-out decision values into log odds (Platt 1999).

    The slope stays above 0, so that the order of the cases is kept.
    """
    positives, negatives = outcome.event.sum(), (~outcome.event).sum()
    target = np.where(outcome.event, (positives + 1) / (positives + 2), 1 / (negatives + 2))
    spread, ones = float(decisions.std()) or 1.0, np.ones((len(target), 1))
    slope = _logistic_fit(np.column_stack([ones, decisions / spread]), target)[0][1]
    slope = max(float(slope), _FLATTEST) / spread
    return slope, float(_logistic_fit(ones, target, slope * decisions)[0][0])
