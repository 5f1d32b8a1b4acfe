"""Cumulative incidence: the chance of an event by each time, where another may come first."""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc, ndtri

from radstudy.cohort.outcomes import Binary, CompetingRisks, Survival
from radstudy.runtime.arrays import Array, Bools, Floats, Ints
from radstudy.statistics.stats.censoring import case_weights, still_followed
from radstudy.statistics.stats.comparisons import Comparison
from radstudy.statistics.stats.concordance import pairs_as_later, stratum_rows
from radstudy.statistics.stats.cox import Ties, baseline_hazard
from radstudy.statistics.stats.curves import step_values

_GOLDEN_RATIO = (1 + 5**0.5) / 2  # the fractional parts of its multiples spread most evenly


@dataclass(frozen=True, eq=False)
class AalenJohansen:
    """The estimate of Aalen and Johansen (1978), and the counts behind it, at each of `times`."""

    times: Floats
    at_risk: Ints
    events: Ints
    competing: Ints
    censored: Ints
    free: Floats  # the chance of having had neither event
    incidence: Floats

    def at(self, times: Floats) -> Floats:
        return step_values(self.times, self.incidence, times, before=0.0)

    def variance(self) -> Floats:
        """By the delta method. Without competing events it is Greenwood's."""
        at_risk, now = np.maximum(self.at_risk, 1.0), self.incidence
        either, rise = self.events + self.competing, np.diff(now, prepend=0.0)
        greenwood = either / (at_risk * np.maximum(at_risk - either, 1))
        # Sums over earlier times of the rise since then, and of its square, multiplied out.
        squared = now**2 * greenwood.cumsum() - 2 * now * (now * greenwood).cumsum()
        squared += (now**2 * greenwood).cumsum()
        crossed = now * (rise / at_risk).cumsum() - (now * rise / at_risk).cumsum()
        own = (_before(self.free, 1) * rise * (at_risk - self.events) / at_risk**2).cumsum()
        return np.asarray(np.maximum(squared + own - 2 * crossed, 0))

    def interval(self, overlap: float = 1.0) -> tuple[Floats, Floats]:
        """The pointwise 95% bounds, on the log-log scale. `overlap` multiplies the variance."""
        inside = np.where(
            (self.incidence > 0) & (self.incidence < 1 - 1e-9), self.incidence, np.nan
        )
        power = np.exp(ndtri(0.975) * np.sqrt(overlap * self.variance()) / inside / np.log(inside))
        return inside ** (1 / power), inside**power


def aalen_johansen(outcome: CompetingRisks, times: Floats | None = None) -> AalenJohansen:
    """At the outcome's own times, or at rising `times` that include them all."""
    times = np.unique(outcome.time) if times is None else times
    step = times.searchsorted(outcome.time)
    events, competing, censored = (
        np.bincount(step[rows], minlength=len(times))
        for rows in (outcome.event, outcome.competing, ~outcome.either().event)
    )
    at_risk = (events + competing + censored)[::-1].cumsum()[::-1]
    free = np.cumprod(1 - (events + competing) / np.maximum(at_risk, 1))
    incidence = np.cumsum(_before(free, 1) * events / np.maximum(at_risk, 1))
    return AalenJohansen(times, at_risk, events, competing, censored, free, incidence)


def baseline_jumps(outcome: CompetingRisks, linear: Floats, steps: Floats) -> Floats:
    """(step, cause): the rises of Breslow's hazards, given (case, cause) log hazard ratios.

    Where events of either cause share a time, they are raised as by Efron's handling of ties.
    """

    def rises(cause: Survival, own: Floats, ties: Ties = "breslow") -> Floats:
        return np.diff(step_values(*baseline_hazard(own, cause, ties), steps, 0.0), prepend=0.0)

    either, alike = outcome.either(), np.zeros(len(linear))
    for_ties = rises(either, alike, "efron") / rises(either, alike)
    return np.column_stack([*map(rises, outcome.causes(), linear.T)]) * for_ties[:, None]


def incidence_from_hazards(jumps: Floats, ratios: Floats, ends: Ints) -> Floats:
    """(case, end, cause): the chance of each cause within the first `ends` steps.

    `jumps` (step, cause) are the rises of the baseline hazards, and `ratios` (case, cause) the
    hazard ratios. Those who leave in a step are shared out in proportion to the hazards.
    """
    found = np.zeros((len(ratios), len(ends), ratios.shape[1]))
    free, so_far = np.ones(len(ratios)), np.zeros(ratios.shape)
    for step, jump in enumerate(jumps, start=1):
        total = np.maximum(ratios @ jump, 1e-300)
        leaving = -free * np.expm1(-total)
        so_far += ratios * jump * (leaving / total)[:, None]
        free -= leaving
        found[:, ends == step] = so_far[:, None]
    return found


def subdistribution(outcome: CompetingRisks) -> Survival:
    """Times on which a Cox model is Fine and Gray's, so that its score orders the incidence.

    After a competing event a case stays at risk until it would have been censored. That time is
    imputed from the curve of censoring (Ruan and Gray 2008), at evenly spread quantiles in place
    of random ones, and alike for cases that share a time, as a patient's lesions do.
    """
    times, (own, place) = (
        np.unique(outcome.time),
        np.unique(outcome.time[outcome.competing], return_inverse=True),
    )
    left = still_followed(outcome.either(), own, "left")
    left = left * ((0.5 + _GOLDEN_RATIO * np.arange(len(own))) % 1)
    ends = (-still_followed(outcome.either(), times, "right")).searchsorted(-left)
    time = outcome.time.copy()
    time[outcome.competing] = times[np.minimum(ends, len(times) - 1)][place]
    return Survival(time, outcome.event)


def incidence_auc(
    outcome: CompetingRisks, scores: Floats, horizon: float, strata: Array | None = None
) -> float:
    """The AUC of events by `horizon` against all others, weighted for censoring (Blanche 2013)."""
    weight = case_weights(outcome.either(), np.array([horizon]))[:, 0]
    cases, balance, pairs = outcome.event & (outcome.time <= horizon), 0.0, 0.0
    for rows in stratum_rows(strata, len(scores)):
        own = pairs_as_later(Binary(cases[rows]).ranking(), scores[rows, None], weight[rows])
        balance += float(own[0][0] @ weight[rows])
        pairs += float(own[1] @ weight[rows])
    return float((1 + balance / (pairs or np.nan)) / 2)


def gray_test(outcome: CompetingRisks, group: Bools, strata: Array | None = None) -> Comparison:
    """Gray's (1988) test that two groups have the same incidence; with `strata`, within each."""
    parts = [_gray_score(outcome[rows], group[rows]) for rows in stratum_rows(strata, len(group))]
    score, variance = np.sum(parts, axis=0)
    if variance < 1e-9:
        return Comparison("Gray's")
    return Comparison("Gray's", score**2 / variance, float(chdtrc(1, score**2 / variance)))


def _gray_score(outcome: CompetingRisks, group: Bools) -> tuple[float, float]:
    """The group's observed less expected events, and the variance of Gray's equation 2.10."""
    if group.all() or not group.any():
        return 0.0, 0.0
    both_followed = min(outcome.time[group].max(), outcome.time[~group].max())
    times = np.unique(outcome.time)
    curves = [aalen_johansen(outcome[rows], times) for rows in (group, ~group)]
    steps = times <= both_followed
    at_risk, events, competing, free, incidence = (
        np.array([getattr(curve, name)[steps] for curve in curves])
        for name in ("at_risk", "events", "competing", "free", "incidence")
    )
    free_before, total = _before(free, 1), events.sum(axis=0)
    followed = at_risk / free_before  # those who would be, if no event ended follow-up
    exposed = followed * (1 - _before(incidence, 0))
    score = (events[0] - total * exposed[0] / exposed.sum(axis=0)).sum()

    pooled_rise = total / followed.sum(axis=0)
    spared, weight = 1 - pooled_rise.cumsum(), followed.prod(axis=0) / followed.sum(axis=0)
    terms = weight * pooled_rise / np.maximum(_before(spared, 1), 1e-12)
    later = terms.sum() - terms.cumsum()
    knock_on = later * spared / np.where(free > 0, free, np.inf)
    untied = 1 - (total - 1) / np.maximum(followed.sum(axis=0) * free_before - 1, 1)
    of_events = (weight + later - knock_on) ** 2 * untied * pooled_rise / followed
    untied = 1 - (competing - 1) / np.maximum(at_risk - 1, 1)
    of_competing = knock_on**2 * untied * competing / followed**2
    return float(score), float((of_events + of_competing).sum())


def _before(values: Floats, start: float) -> Floats:
    """A step function just before each of its steps, which run along the last axis."""
    return np.insert(values, 0, start, axis=-1)[..., :-1]
