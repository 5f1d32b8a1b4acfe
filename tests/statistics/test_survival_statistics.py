"""Survival statistics and ICC against R, and against their definitions."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from radstudy.cohort.outcomes import Survival
from radstudy.statistics.stats import cox
from radstudy.statistics.stats.censoring import (
    auc_over_time,
    event_weights,
    squared_errors,
    uno_c,
)
from radstudy.statistics.stats.comparisons import (
    chi_squared,
    excess_events,
    gehan_breslow,
    log_rank,
    mann_whitney,
)
from radstudy.statistics.stats.concordance import concordance
from radstudy.statistics.stats.curves import kaplan_meier
from radstudy.statistics.stats.icc import icc

TERMS = ["x1", "x2", "x3", "group"]
HORIZON = np.array([7.0])


@pytest.fixture(scope="module")
def table(shared):
    return pd.read_csv(shared / "reference/statistics/survival.csv")


@pytest.fixture(scope="module")
def outcome(table):
    return Survival(table["time"].to_numpy(float), table["event"].to_numpy(bool))


def _random(seed, cases=60, followed=0.7):
    rng = np.random.default_rng(seed)
    outcome = Survival(rng.integers(1, 15, cases) * 1.0, rng.random(cases) < followed)
    return outcome, rng.integers(0, 8, (cases, 3)) * 1.0, rng.integers(0, 3, cases)


@pytest.mark.parametrize(("entry", "scale"), [("km_log", "log"), ("km_loglog", "log-log")])
def test_kaplan_meier(outcome, expected, entry, scale):
    curve = kaplan_meier(outcome)
    low, high = curve.interval(scale)
    ours = {
        "time": curve.times,
        "n_risk": curve.at_risk,
        "n_event": curve.events,
        "n_censor": curve.censored,
        "surv": curve.survival,
        "se_surv": curve.survival * curve.relative_error(),
        "lower": low,
        "upper": high,
        "median_ci": curve.median(scale),
    }
    for key, theirs in expected[entry].items():
        assert_allclose(ours[key], np.array(theirs, dtype=float), rtol=1e-9, err_msg=key)


@pytest.mark.parametrize(
    ("entry", "test", "column"),
    [
        ("logrank_2", log_rank, "group"),
        ("logrank_3", log_rank, "group3"),
        ("gehan_breslow_2", gehan_breslow, "group"),
        ("gehan_breslow_3", gehan_breslow, "group3"),
    ],
)
def test_rank_tests(table, outcome, expected, entry, test, column):
    result = test(outcome, table[column].to_numpy())
    assert_allclose([result.statistic, result.p], [expected[entry][key] for key in ("chisq", "p")])


def test_excess_events(table, outcome, expected):
    theirs = expected["logrank_3"]
    excess, covariance = excess_events(outcome, pd.get_dummies(table["group3"]).to_numpy())
    assert_allclose(excess, np.subtract(theirs["obs"], theirs["exp"]))
    assert_allclose(covariance, theirs["var"])


@pytest.mark.parametrize("ties", ["efron", "breslow"])
def test_cox(table, outcome, expected, ties):
    values, theirs = table[TERMS].to_numpy(), expected[f"cox_{ties}"]
    fit = cox.fit_cox(values, outcome, ties=ties)
    times, hazard = cox.baseline_hazard(values @ fit.coefficients, outcome, ties)
    ours = {
        "coef": fit.coefficients,
        "se": fit.errors,
        "p": fit.p_values(),
        "hr_ci": fit.hazard_ratios()[:, 1:],
        "loglik": fit.log_likelihoods,
        "lrt": 2 * np.diff(fit.log_likelihoods),
        "basehaz_at_x0": hazard[times.searchsorted(theirs["basehaz_time"], "right") - 1],
    }
    for key, value in ours.items():
        assert_allclose(value, theirs[key], rtol=1e-7, err_msg=key)


def test_proportional_hazards(table, outcome, expected):
    statistics, p = cox.fit_cox(table[TERMS].to_numpy(), outcome).proportional_hazards()
    assert_allclose(statistics, expected["cox_zph"]["km"]["chisq"], rtol=1e-6)
    assert_allclose(p, expected["cox_zph"]["km"]["p"], rtol=1e-6)


def test_stratified_cox_and_log_rank_agree_with_statsmodels():
    from statsmodels.duration.api import PHReg, survdiff

    outcome, values, strata = _random(0)
    theirs = PHReg(outcome.time, values, outcome.event, strata=strata, ties="efron").fit()
    fit = cox.fit_cox(values, outcome, strata)
    assert_allclose([fit.coefficients, fit.errors], [theirs.params, theirs.bse], rtol=1e-6)
    groups = values[:, 0] > 3
    assert_allclose(
        log_rank(outcome, groups, strata).p,
        survdiff(outcome.time, outcome.event, groups, strata=strata)[1],
    )


def test_cox_names_what_it_cannot_estimate():
    outcome, values, _ = _random(1)
    early = outcome.time < 5
    awkward = np.column_stack([values[:, :2], values[:, 0] - values[:, 1], early * 0 + 0.1, early])
    fit = cox.fit_cox(awkward, outcome)
    assert fit.problems == ("", "", cox.COLLINEAR, cox.CONSTANT, cox.SEPARATING)
    assert np.isfinite(fit.hazard_ratios()[:2]).all() and np.isnan(fit.hazard_ratios()[2:]).all()
    assert np.isfinite(fit.proportional_hazards()[1][[0, 1, -1]]).all()
    nobody = Survival(outcome.time, outcome.event & False)
    assert cox.fit_cox(values, nobody).problems == (cox.NO_EVENTS,) * 3


@pytest.mark.parametrize("cases", [4, 30, 400])
def test_cox_notices_a_perfectly_ordered_predictor(cases):
    time = np.random.default_rng(cases).exponential(size=cases)
    fit = cox.fit_cox(time[:, None], Survival(time, np.ones(cases, dtype=bool)))
    assert fit.problems == (cox.SEPARATING,)


@pytest.mark.parametrize(("entry", "until"), [("uno_c", np.inf), ("uno_c_tau20.5", 20.5)])
def test_uno(table, outcome, expected, entry, until):
    scores = table[["risk"]].to_numpy()
    assert_allclose(uno_c(outcome, scores, until=until), expected[entry]["c"])


def test_auc_over_time(table, outcome, expected):
    theirs = expected["td_auc"]
    areas = auc_over_time(outcome, table[["risk"]].to_numpy()).at(np.array(theirs["times"]))
    assert_allclose(areas[:, 0], theirs["auc_G_left"])


@pytest.mark.parametrize("seed", range(5))
def test_pair_counts_equal_their_definitions(seed):
    outcome, scores, strata = _random(seed)
    time, event = outcome.time, outcome.event
    together = strata[:, None] == strata
    agreeing = (1 + np.sign(scores[:, None] - scores)) / 2
    outlived = event[:, None] & ((time[:, None] < time) | ((time[:, None] == time) & ~event))
    assert_allclose(concordance(outcome, scores, strata), agreeing[outlived & together].mean(0))
    pairs = np.outer(event_weights(outcome) * (time <= 7), time > 7) * together
    assert_allclose(
        auc_over_time(outcome, scores, strata).at(HORIZON)[0],
        np.tensordot(pairs, agreeing) / pairs.sum(),
    )


def test_without_censoring_the_weighted_scores_are_plain_ones():
    from sklearn.metrics import brier_score_loss, roc_auc_score

    outcome, scores, _ = _random(2, followed=1)
    risks = scores[:, :1] / 8
    assert_allclose(
        squared_errors(outcome, 1 - risks, HORIZON).mean(),
        brier_score_loss(outcome.time <= 7, risks),
    )
    areas = [roc_auc_score(outcome.time <= t, risks) for t in outcome.time[outcome.time <= 9]]
    assert_allclose(auc_over_time(outcome, risks).integrated(9), np.mean(areas))


def test_the_brier_score_of_the_kaplan_meier_risk_is_its_variance():
    outcome, _, _ = _random(3)
    (risk,) = 1 - kaplan_meier(outcome).at(HORIZON)
    assert_allclose(
        squared_errors(outcome, np.full((60, 1), 1 - risk), HORIZON).mean(), risk * (1 - risk)
    )


def test_cohort_tests():
    died = np.repeat([1.0, 0.0, 1.0, 0.0, np.nan], [101, 130, 23, 35, 4])
    result = chi_squared(died, np.repeat(["training", "validation"], [231, 62]))
    yates = 289 * (abs(101 * 35 - 130 * 23) - 289 / 2) ** 2 / (231 * 58 * 124 * 165)
    assert_allclose(result.statistic, yates)
    # Of the 20 ways to split six ranks in two, two are this extreme.
    groups = np.array([0, 0, 0, 1, 1, 1, 1])
    assert_allclose(mann_whitney(np.array([1, 2, 3, 4, 5, 6, np.nan]), groups).p, 0.1)
    assert np.isnan(mann_whitney(np.ones(7), groups).p)
    assert np.isnan(chi_squared(np.full(7, np.nan), groups).p)


def test_icc(shared, expected):
    ratings = pd.read_csv(shared / "reference/statistics/icc.csv").to_numpy().T[:, :, None]
    for entry in ("icc_psych", "icc_irr"):
        theirs = expected[entry]["ICC2"]
        assert_allclose(np.ravel(icc(ratings)), [theirs["icc"], *theirs["ci"]])


@pytest.mark.filterwarnings("error")
def test_icc_of_perfect_and_constant_columns():
    ratings = np.tile(np.column_stack([np.arange(9.0), np.full(9, 0.1)]), (4, 1, 1))
    assert_allclose(icc(ratings), [[1, np.nan]] * 3)
