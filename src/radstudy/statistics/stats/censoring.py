"""Scores that allow for censoring by weighting each case by its chance of being observed."""

from functools import partial
from typing import Literal

import numpy as np

from radstudy.cohort.outcomes import Outcome, Survival
from radstudy.runtime.arrays import Floats, Ints
from radstudy.statistics.stats.concordance import pairs_as_earlier, pairs_as_later, stratum_rows
from radstudy.statistics.stats.curves import kaplan_meier, step_values
from radstudy.statistics.stats.metrics import Metric


def still_followed(outcome: Survival, times: Floats, side: Literal["left", "right"]) -> Floats:
    """The chance of not being censored by each time or, with side "left", before it."""
    curve = kaplan_meier(outcome)
    kept = 1 - curve.censored / np.maximum(curve.at_risk - curve.events, 1)
    return step_values(curve.times, kept.cumprod(), times, 1.0, side)


def event_weights(outcome: Survival) -> Floats:
    """How many events each observed one stands for: 1 / G(T-), and 0 for a censored case."""
    return outcome.event / still_followed(outcome, outcome.time, "left")


def uno_c(
    outcome: Outcome, scores: Floats, strata: Ints | None = None, until: float = np.inf
) -> Floats:
    """Harrell's C with pairs weighted so that it does not depend on censoring (Uno 2011)."""
    assert isinstance(outcome, Survival)
    weight = event_weights(outcome) ** 2 * (outcome.time <= until)
    balance, pairs = np.zeros(scores.shape[1]), 0.0
    for rows in stratum_rows(strata, len(scores)):
        more_balance, more_pairs = pairs_as_earlier(outcome[rows], scores[rows])
        balance, pairs = balance + more_balance @ weight[rows], pairs + more_pairs @ weight[rows]
    return (1 + balance / (pairs or np.nan)) / 2


def auc_over_time(
    outcome: Survival, scores: Floats, times: Floats, strata: Ints | None = None
) -> Floats:
    """(time, column): the AUC of events by that time against cases followed beyond it (Uno 2007).

    It is NaN at a time with no such pair.
    """
    weights = event_weights(outcome)
    balance, pairs = np.zeros((len(times), scores.shape[1])), np.zeros(len(times))
    for rows in stratum_rows(strata, len(scores)):
        part, weight = outcome[rows], weights[rows]
        # A pair counts from the time of its earlier case until that of its later one.
        opened = pairs_as_earlier(part, scores[rows])[0] * weight
        closed = pairs_as_later(part, scores[rows], weight)[0]
        order = part.time.argsort()
        gone = part.time[order].searchsorted(times, "right")
        running = np.vstack([np.zeros(scores.shape[1]), (opened - closed).T[order].cumsum(axis=0)])
        balance += running[gone]
        pairs += np.append(0, weight[order].cumsum())[gone] * (len(rows) - gone)
    return np.clip((1 + balance / np.where(pairs > 0, pairs, np.nan)[:, None]) / 2, 0, 1)


def integrated_auc(
    outcome: Outcome, scores: Floats, strata: Ints | None = None, until: float = np.inf
) -> Floats:
    """The mean of the AUC over time, weighted by the fall of the Kaplan-Meier curve."""
    assert isinstance(outcome, Survival)
    curve = kaplan_meier(outcome)
    fall = -np.diff(curve.survival, prepend=1.0)
    areas = auc_over_time(outcome, scores, curve.times, strata)
    counted = (curve.times <= until) & ~np.isnan(areas[:, 0])
    mean: Floats = fall[counted] @ areas[counted] / (fall[counted].sum() or np.nan)
    return mean


def brier_score(outcome: Outcome, risks: Floats, strata: Ints | None, horizon: float) -> Floats:
    """The mean squared error of each column of chances of the event by `horizon` (Graf 1999)."""
    assert isinstance(outcome, Survival)
    (followed,) = still_followed(outcome, np.array([horizon]), "right")
    beyond = outcome.time > horizon
    weight = np.where(beyond, 1 / (followed or np.nan), event_weights(outcome))
    errors: Floats = weight @ (risks - ~beyond[:, None]) ** 2 / len(risks)
    return errors if followed else errors * np.nan


def _auc_at(outcome: Outcome, scores: Floats, strata: Ints | None, horizon: float) -> Floats:
    assert isinstance(outcome, Survival)
    return auc_over_time(outcome, scores, np.array([horizon]), strata).reshape(-1)


UNO_C = Metric("uno_c", "Uno's C", "survival", uno_c)
INTEGRATED_AUC = Metric("integrated_auc", "Integrated AUC", "survival", integrated_auc)


def auc_at(horizon: float) -> Metric:
    compute = partial(_auc_at, horizon=horizon)
    return Metric(f"auc_at_{horizon:g}", f"AUC at {horizon:g}", "survival", compute)


def integrated_auc_to(horizon: float) -> Metric:
    name, compute = f"integrated_auc_to_{horizon:g}", partial(integrated_auc, until=horizon)
    return Metric(name, f"Integrated AUC to {horizon:g}", "survival", compute)


def brier_at(horizon: float) -> Metric:
    """It scores chances of the event by `horizon`, not risk scores."""
    compute = partial(brier_score, horizon=horizon)
    return Metric(
        f"brier_at_{horizon:g}", f"Brier score at {horizon:g}", "survival", compute, False
    )
