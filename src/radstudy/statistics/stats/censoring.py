"""Scores that allow for censoring by weighting each case by its chance of being observed."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from radstudy.cohort.outcomes import Survival
from radstudy.runtime.arrays import Array, Bools, Floats
from radstudy.statistics.stats.concordance import pairs_as_earlier, pairs_as_later, stratum_rows
from radstudy.statistics.stats.curves import kaplan_meier, step_values


def still_followed(outcome: Survival, times: Floats, side: Literal["left", "right"]) -> Floats:
    """The chance of not being censored by each time or, with side "left", before it."""
    curve = kaplan_meier(outcome)
    kept = 1 - curve.censored / np.maximum(curve.at_risk - curve.events, 1)
    return step_values(curve.times, kept.cumprod(), times, 1.0, side)


def event_weights(outcome: Survival) -> Floats:
    """How many events each observed one stands for: 1 / G(T-), and 0 for a censored case."""
    return outcome.event / still_followed(outcome, outcome.time, "left")


def case_weights(outcome: Survival, horizons: Floats) -> Floats:
    """(case, horizon): how many each case stands for, and 0 if it was censored by then."""
    followed = still_followed(outcome, horizons, "right")
    followed = np.where(followed > 0, followed, np.nan)
    beyond = outcome.time[:, None] > horizons
    return np.asarray(beyond / followed + ~beyond * event_weights(outcome)[:, None])


def uno_c(
    outcome: Survival, scores: Floats, strata: Array | None = None, until: float = np.inf
) -> Floats:
    """Harrell's C with pairs weighted so that it does not depend on censoring (Uno 2011)."""
    weight = event_weights(outcome) ** 2 * (outcome.time <= until)
    balance, pairs = np.zeros(scores.shape[1]), 0.0
    for rows in stratum_rows(strata, len(scores)):
        more_balance, more_pairs = pairs_as_earlier(outcome[rows], scores[rows])
        balance += more_balance @ weight[rows]
        pairs += float(more_pairs @ weight[rows])
    return (1 + balance / (pairs or np.nan)) / 2


@dataclass(frozen=True, eq=False)
class AucCurve:
    """The AUC from each time on, (time, column). It is NaN while there is no pair to compare."""

    times: Floats
    areas: Floats
    fall: Floats  # of the Kaplan-Meier curve at each time

    def at(self, times: Floats) -> Floats:
        """(time, column)"""
        padded = np.vstack([np.full(self.areas.shape[1], np.nan), self.areas])
        return padded[self.times.searchsorted(times, "right")]

    def integrated(self, until: float = np.inf) -> Floats:
        """The mean over time, weighted by the share of patients who have their event then."""
        counted = (self.times <= until) & ~np.isnan(self.areas[:, 0])
        mean: Floats = self.fall[counted] @ self.areas[counted]
        return mean / (self.fall[counted].sum() or np.nan)


def auc_over_time(outcome: Survival, scores: Floats, strata: Array | None = None) -> AucCurve:
    """The AUC of events by each time against cases followed beyond it (Uno 2007)."""
    weights, curve = event_weights(outcome), kaplan_meier(outcome)
    balance, pairs = np.zeros((len(curve.times), scores.shape[1])), np.zeros(len(curve.times))
    for rows in stratum_rows(strata, len(scores)):
        part, weight = outcome[rows], weights[rows]
        # A pair counts from the time of its earlier case until that of its later one.
        opened = pairs_as_earlier(part, scores[rows])[0] * weight
        closed = pairs_as_later(part, scores[rows], weight)[0]
        order = part.time.argsort()
        gone = part.time[order].searchsorted(curve.times, "right")
        running = np.vstack([np.zeros(scores.shape[1]), (opened - closed).T[order].cumsum(axis=0)])
        balance += running[gone]
        pairs += np.append(0, weight[order].cumsum())[gone] * (len(rows) - gone)
    areas = np.clip((1 + balance / np.where(pairs > 0, pairs, np.nan)[:, None]) / 2, 0, 1)
    return AucCurve(curve.times, areas, -np.diff(curve.survival, prepend=1.0))


def squared_errors(
    outcome: Survival, survival: Floats, horizons: Floats, spared: Bools | None = None
) -> Floats:
    """Of chances (case, horizon) of surviving. Their mean is the Brier score of Graf (1999).

    Their spread gives its variance: each case also carries its effect on the weights, which sums
    to 0 over the cases (Robins and Rotnitzky 1992). A horizon to which nobody is followed has NaN.
    The `spared` had a competing event: it ends their follow-up, and they count as surviving.
    """
    survived = (outcome.time[:, None] > horizons) | (False if spared is None else spared[:, None])
    errors = case_weights(outcome, horizons) * (survival - survived) ** 2
    # A censored case stands for the mean error of those who stay on, and they give up as much.
    curve = kaplan_meier(outcome)
    step, totals = (
        curve.times.searchsorted(outcome.time),
        np.zeros((len(curve.times), len(horizons))),
    )
    np.add.at(totals, step, errors)
    exposed = curve.at_risk - curve.events
    later = (totals.sum(axis=0) - totals.cumsum(axis=0)) * (curve.times[:, None] <= horizons)
    typical = later / np.maximum(exposed - curve.censored, 1)[:, None]
    given_up = typical * (curve.censored / np.maximum(exposed, 1))[:, None]
    last = np.where(outcome.event[:, None], given_up[step], typical[step])
    return np.asarray(errors + last - given_up.cumsum(axis=0)[step])
