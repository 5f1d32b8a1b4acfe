"""Unpenalised Cox regression, for hazard ratios and their tests."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
from scipy.special import chdtrc, ndtri

from radstudy.cohort.outcomes import Survival
from radstudy.runtime.arrays import Array, Floats, Ints
from radstudy.statistics.stats.concordance import placements, stratum_rows
from radstudy.statistics.stats.curves import kaplan_meier, step_values

Ties: TypeAlias = Literal["efron", "breslow"]
TimeScale: TypeAlias = Literal["km", "rank", "identity", "log"]

NO_EVENTS = "there are no events"
CONSTANT = "it does not vary among the patients compared"
COLLINEAR = "it is collinear with the other predictors"
SEPARATING = "it separates the outcome, so its hazard ratio has no finite estimate"

_MOST_STEPS = 60


class _Stratum:
    """The risk sets of one stratum. Each event has its own, as Efron's handling of ties needs."""

    def __init__(self, values: Floats, outcome: Survival, rows: Ints, ties: Ties) -> None:
        rows = rows[np.lexsort([~outcome.event[rows], outcome.time[rows]])]
        self.values, time = values[rows], outcome.time[rows]
        self.events = np.flatnonzero(outcome.event[rows])
        self.event_rows, self.times = rows[self.events], time[self.events]
        self._first = time.searchsorted(self.times)  # tied events run from here to `_end`
        tied = self.times.searchsorted(self.times, "right") - self.times.searchsorted(self.times)
        self._end = self._first + tied
        self._gone = (self.events - self._first) / tied * (ties == "efron")

    def totals(self, terms: Floats) -> Floats:
        """The sum of the rows of `terms` over each event's risk set."""
        onward = np.vstack([terms[::-1].cumsum(axis=0)[::-1], np.zeros(terms.shape[1])])
        gone = self._gone[:, None]
        return np.asarray(onward[self._first] * (1 - gone) + onward[self._end] * gone)

    def at(self, coefficients: Floats, weight: Floats) -> tuple[float, Floats, Floats]:
        """The log-likelihood, its gradient and the information, with a weight for each event."""
        linear = self.values @ coefficients
        linear = np.maximum(linear - linear.max(), -600)
        hazard = np.exp(linear)[:, None]
        totals = self.totals(np.hstack([hazard, hazard * self.values]))
        at_risk, means = totals[:, 0], totals[:, 1:] / totals[:, :1]
        jump, size = weight / at_risk, len(linear) + 1
        joined = np.bincount(self._first, jump * (1 - self._gone), size)
        exposure = (joined + np.bincount(self._end, jump * self._gone, size)).cumsum()[:-1, None]
        return (
            float(weight @ (linear[self.events] - np.log(at_risk))),
            weight @ (self.values[self.events] - means),
            self.values.T @ (hazard * exposure * self.values) - (means.T * weight) @ means,
        )


class _Likelihood:
    def __init__(self, values: Floats, outcome: Survival, strata: Array | None, ties: Ties) -> None:
        self.outcome = outcome
        self._strata = [
            _Stratum(values, outcome, r, ties) for r in stratum_rows(strata, len(values))
        ]

    def at(
        self, coefficients: Floats, weight: Floats | None = None
    ) -> tuple[float, Floats, Floats]:
        weight = np.ones(len(self.outcome.time)) if weight is None else weight
        parts = [stratum.at(coefficients, weight[stratum.event_rows]) for stratum in self._strata]
        value, gradient, information = (np.sum(part, axis=0) for part in zip(*parts, strict=True))
        return float(value), gradient, information


@dataclass(frozen=True, eq=False)
class CoxFit:
    """A column that cannot be estimated has NaN for its figures, and the cause in `problems`."""

    coefficients: Floats
    errors: Floats
    problems: tuple[str, ...]
    log_likelihoods: tuple[float, float]  # without the columns, and with them
    score_statistic: float
    wald_statistic: float
    _likelihood: _Likelihood
    _standardised: Floats  # the coefficients of `_likelihood`
    _free: Ints  # those of them that have no problem

    def hazard_ratios(self) -> Floats:
        """(column, 3): the ratio for one unit, and its 95% bounds."""
        margins = np.outer(self.errors, [0, -1, 1]) * ndtri(0.975)
        ratios: Floats = np.exp(np.minimum(self.coefficients[:, None] + margins, 700))
        return ratios

    def p_values(self) -> Floats:
        """Wald's test of each column."""
        return np.asarray(chdtrc(1, (self.coefficients / self.errors) ** 2))

    def overall_p(self) -> float:
        """The likelihood-ratio test of all columns together."""
        gain = max(2 * (self.log_likelihoods[1] - self.log_likelihoods[0]), 0)
        return float(chdtrc(len(self._standardised), gain)) if len(self._standardised) else np.nan

    def proportional_hazards(self, scale: TimeScale = "km") -> tuple[Floats, Floats]:
        """Chi-squared and p for each column, then for all: the score test of a drift in time.

        This is the exact form of Grambsch and Therneau (1994), as in R's survival 3.
        """
        statistics = np.full(len(self.coefficients) + 1, np.nan)
        degrees = np.append(np.ones(len(self.coefficients)), len(self._free))
        outcome, free = self._likelihood.outcome, np.ix_(self._free, self._free)
        if len(self._free) and np.ptp(outcome.time[outcome.event]):
            drift = _time_on_scale(outcome, scale)
            drift = (drift - drift[outcome.event].mean()) / drift[outcome.event].std()
            plain, mixed, squared = (
                self._likelihood.at(self._standardised, drift**power) for power in range(3)
            )
            score = mixed[1][self._free]
            variance = squared[2][free] - mixed[2][free] @ _inverse(plain[2][free]) @ mixed[2][free]
            each = score**2 / np.where(variance.diagonal() > 1e-9, variance.diagonal(), np.nan)
            statistics[:-1][~np.isnan(self.coefficients)] = each
            statistics[-1] = score @ _inverse(variance) @ score
        return statistics, chdtrc(degrees, statistics)


def fit_cox(
    values: Floats, outcome: Survival, strata: Array | None = None, ties: Ties = "efron"
) -> CoxFit:
    """Newton's method. Of collinear columns, the first are estimated. No value may be missing."""
    spread = np.where(np.ptp(values, axis=0) > 0, values.std(axis=0), np.inf)
    standard = (values - values.mean(axis=0)) / spread
    problems = _unusable(_Likelihood(standard, outcome, strata, ties), values.shape[1])
    used = np.flatnonzero([not problem for problem in problems])
    likelihood = _Likelihood(standard[:, used], outcome, strata, ties)
    fitted = np.zeros(len(used))
    null, gradient, information = likelihood.at(fitted)
    value, step = null, _inverse(information) @ gradient
    score_statistic, null_information = float(step @ gradient), information.diagonal()
    for _ in range(_MOST_STEPS):
        while (trial := likelihood.at(fitted + step))[0] < value - 1e-9:
            step = step / 2
        gain, fitted = trial[0] - value, fitted + step
        value, gradient, information = trial
        step = _inverse(information) @ gradient
        if gain < 1e-9:
            break
    # Where the likelihood rises for ever, it flattens out while the steps stay long.
    flat = information.diagonal() < 1e-7 * null_information
    endless = flat | (np.abs(step) > 1e-3)
    for column in used[endless]:
        problems[column] = SEPARATING
    free, estimated = np.flatnonzero(~endless), used[~endless]
    coefficients, errors = np.full((2, values.shape[1]), np.nan)
    coefficients[estimated] = fitted[free] / spread[estimated]
    errors[estimated] = np.sqrt(_inverse(information).diagonal()[free]) / spread[estimated]
    tests = (score_statistic, float(fitted @ information @ fitted))
    return CoxFit(
        coefficients, errors, tuple(problems), (null, value), *tests, likelihood, fitted, free
    )


def baseline_hazard(
    linear: Floats, outcome: Survival, ties: Ties = "breslow"
) -> tuple[Floats, Floats]:
    """The event times, and the cumulative hazard by each for a log hazard ratio of 0."""
    stratum = _Stratum(linear[:, None], outcome, np.arange(len(linear)), ties)
    at_risk = stratum.totals(np.exp(np.clip(stratum.values, -600, 600)))[:, 0]
    times = np.unique(stratum.times)
    return times, step_values(stratum.times, np.cumsum(1 / at_risk), times, 0.0)


def _inverse(information: Floats) -> Floats:
    return np.linalg.pinv(information, rcond=1e-14, hermitian=True)


def _unusable(likelihood: _Likelihood, columns: int) -> list[str]:
    """Why each column adds no information to those before it, or "" if it does."""
    if not likelihood.outcome.event.any():
        return [NO_EVENTS] * columns
    information = likelihood.at(np.zeros(columns))[2]
    problems, left = [], information.copy()
    for column, own in enumerate(information.diagonal()):
        if own < 1e-9:
            problems.append(CONSTANT)
        elif left[column, column] < 1e-9 * own:
            problems.append(COLLINEAR)
        else:
            problems.append("")
            left -= np.outer(left[column], left[column]) / left[column, column]
    return problems


def _time_on_scale(outcome: Survival, scale: TimeScale) -> Floats:
    if scale == "km":
        curve = kaplan_meier(outcome)
        return 1 - step_values(curve.times, curve.survival, outcome.time, 1.0, "left")
    if scale == "rank":
        return placements(outcome.time, outcome.time)
    return np.log(outcome.time) if scale == "log" else outcome.time
