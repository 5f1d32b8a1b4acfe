"""95% intervals for scores."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri, stdtrit

from radstudy.cohort.outcomes import Binary
from radstudy.runtime.arrays import Floats
from radstudy.statistics.stats.concordance import placements


@dataclass(frozen=True)
class Estimate:
    """A value with its 95% interval. What cannot be estimated is NaN."""

    value: float
    low: float = np.nan
    high: float = np.nan

    def within(self, lowest: float, highest: float) -> "Estimate":
        low, high = np.clip([self.low, self.high], lowest, highest).tolist()
        return Estimate(self.value, low, high)


def corrected_mean(per_split: Floats, test_to_train: float) -> Estimate:
    """The mean over overlapping splits, with the interval of Nadeau and Bengio (2003).

    Training sets overlap, so the variance of the mean is (1/splits + test/train) times that of
    the splits, and does not vanish with more repeats.
    """
    splits = len(per_split)
    if splits < 2:
        return Estimate(float(per_split[0]) if splits else np.nan)
    mean = float(per_split.mean())
    error = np.sqrt((1 / splits + test_to_train) * per_split.var(ddof=1))
    margin = float(stdtrit(splits - 1, 0.975) * error)
    return Estimate(mean, mean - margin, mean + margin)


def percentile_interval(value: float, draws: Floats, widening: float = 1.0) -> Estimate:
    """The middle 95% of the bootstrap draws that have a value, stretched about `value`."""
    draws = draws[~np.isnan(draws)]
    if np.isnan(value) or len(draws) < 2:
        return Estimate(float(value))
    low, high = (value + widening * (np.quantile(draws, [0.025, 0.975]) - value)).tolist()
    return Estimate(float(value), min(low, float(value)), max(high, float(value)))


def plus_632(apparent: float, held_out: Floats) -> Floats:
    """The 0.632+ estimate (Efron and Tibshirani 1997) of a concordance, for each draw.

    The more of the apparent score above chance is lost on the undrawn patients, the more weight
    their score gets. It is never below chance, so on pure noise it averages more than 0.5.
    """
    held_out = np.maximum(held_out, 0.5)
    lost = np.clip((apparent - held_out) / max(apparent - 0.5, 1e-12), 0, 1)
    weight = 0.632 / (1 - 0.368 * np.where(held_out == 0.5, 1, lost))
    corrected: Floats = (1 - weight) * apparent + weight * held_out
    return corrected


def delong(outcome: Binary, scores: Floats) -> tuple[Floats, Floats]:
    """The AUC of each column of `scores`, and their covariance (DeLong 1988)."""
    positive, negative = scores[outcome.event].T, scores[~outcome.event].T
    beats = np.array([placements(p, n) / len(n) for p, n in zip(positive, negative, strict=True)])
    beaten = np.array([placements(n, p) / len(p) for p, n in zip(positive, negative, strict=True)])
    covariance = np.cov(beats) / beats.shape[1] + np.cov(beaten) / beaten.shape[1]
    return beats.mean(axis=1), np.atleast_2d(covariance)


def normal_interval(value: float, variance: float) -> Estimate:
    margin = float(ndtri(0.975) * np.sqrt(variance))
    return Estimate(float(value), float(value) - margin, float(value) + margin)


def delong_interval(outcome: Binary, score: Floats) -> Estimate:
    """The AUC of one fixed model on independent cases."""
    areas, covariance = delong(outcome, score[:, None])
    return normal_interval(areas[0], covariance[0, 0]).within(0, 1)


def delong_difference(outcome: Binary, first: Floats, second: Floats) -> tuple[Estimate, float]:
    """The first AUC less the second, on the same cases, and its two-sided p-value."""
    areas, covariance = delong(outcome, np.column_stack([first, second]))
    contrast = np.array([1.0, -1.0])
    difference, variance = float(contrast @ areas), max(float(contrast @ covariance @ contrast), 0)
    p = 2 * ndtr(-abs(difference) / np.sqrt(variance)) if variance else float(difference == 0)
    return normal_interval(difference, variance), float(p)
