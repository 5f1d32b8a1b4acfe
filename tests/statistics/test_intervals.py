"""Intervals and tests of held-out scores, against R, published formulas and known truths."""

from dataclasses import astuple

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import brentq

import radstudy
from radstudy.analyses.core.performance import add_performance
from radstudy.analyses.results import Results
from radstudy.analyses.survival.scores import add_survival_results
from radstudy.cohort.outcomes import Binary, Survival
from radstudy.statistics.models.dataset import Cases, Dataset
from radstudy.statistics.outcomes.survival import Prognosis
from radstudy.statistics.stats.censoring import squared_errors
from radstudy.statistics.stats.concordance import chance_variance, concordance
from radstudy.statistics.stats.curves import kaplan_meier
from radstudy.statistics.validation.added_value import added_value_p
from radstudy.statistics.validation.engine import Evaluation, SplitResult
from radstudy.statistics.validation.plans import Split, cross_validation, holdout
from radstudy.statistics.validation.summary import (
    summarise_differences,
    summarise_gains,
    summarise_headline,
    summarise_means,
)
from radstudy.statistics.validation.variance import overlap

HORIZON = np.array([1.0])


def _data(outcome, site=None, patient=None):
    count = len(outcome.event)
    patient = np.arange(count) if patient is None else patient
    return Dataset(Cases(np.empty((count, 0)), site), (), outcome, patient)


def _tested(data, scores, plan=None):
    """Scores that no training made, on a plan or as one external cohort."""
    scores = scores.reshape(len(data), -1)
    plan = plan or [Split("new", np.arange(0), np.arange(len(data)), "by site")]
    return Evaluation(data, [SplitResult(split, scores[split.test]) for split in plan])


def _survival(random, risk):
    death, seen = random.exponential(np.exp(-risk)), random.exponential(2, len(risk))
    return Survival(np.minimum(death, seen), death <= seen)


def test_differences_agree_with_delong_and_the_jackknife_of_r(shared, expected):
    table = pd.read_csv(shared / "reference/statistics/binary.csv")
    tested = _tested(_data(Binary(table.y.to_numpy(bool))), table[["score_a", "score_b"]].values)
    (gain,), reference = summarise_differences(tested), expected["delong_paired"]["ci_diff"]
    assert gain.value == pytest.approx(np.mean(reference), abs=1e-12)
    assert gain.high - gain.low == pytest.approx(np.ptp(reference), rel=0.05)

    table = pd.read_csv(shared / "reference/statistics/survival.csv")
    outcome = Survival(table.time.to_numpy(float), table.event.to_numpy(bool))
    (gain,) = summarise_differences(_tested(_data(outcome), table[["risk", "x1"]].values))
    error = np.sqrt([1, -1] @ np.array(expected["harrell_c_paired"]["vcov"]) @ [1, -1])
    assert gain.high - gain.value == pytest.approx(1.96 * error, rel=0.05)


def test_a_perfect_auc_has_newcombes_interval():
    def excess(auc, m=5, n=7):  # his method 5
        both = ((m + n) / 2 - 1) * ((1 - auc) / (2 - auc) + auc / (1 + auc))
        return (1 - auc) ** 2 - 1.96**2 * auc * (1 - auc) * (1 + both) / (m * n)

    event = np.arange(12) < 5
    (estimate,) = summarise_headline(_tested(_data(Binary(event)), event * 1.0))
    assert astuple(estimate) == pytest.approx((1, brentq(excess, 0.1, 0.999), 1), abs=0.005)


@pytest.mark.parametrize(
    "validation", [{}, {"scheme": "holdout"}, {"scheme": "bootstrap", "repeats": 5}]
)
def test_no_interval_has_zero_width_when_the_classes_are_parted(validation):
    random, label = np.random.default_rng(0), np.arange(40) % 2 == 0
    table = pd.DataFrame({"a": 9 * label + random.normal(size=40), "b": random.normal(size=40)})
    found = radstudy.evaluate(table, label, allow_outcome_like=["a"], validation=validation, jobs=1)
    assert found.headline["estimate"] > 0.98
    assert (found.performance["high"] > found.performance["low"]).all()


def test_the_variance_at_chance_is_that_of_random_scores():
    random = np.random.default_rng(0)
    outcome, site = _survival(random, np.zeros(40)), np.arange(40) % 6
    scores = concordance(outcome, random.random((40, 20_000)), site)
    assert chance_variance(outcome, site)[1] == pytest.approx(scores.var(), rel=0.03)


def test_copies_of_a_lesion_narrow_no_interval():
    random, event = np.random.default_rng(0), np.arange(150) % 3 == 0
    score = event + random.normal(size=150)

    def intervals(rows):
        tested = _tested(_data(Binary(event[rows]), patient=rows), score[rows])
        calls = summarise_means(tested, lambda test: (test.scores > 0.5) * 1.0, calls=True)
        return np.array([astuple(each) for each in summarise_headline(tested) + calls])

    assert intervals(np.arange(150).repeat(4)) == pytest.approx(
        intervals(np.arange(150)), abs=0.006
    )


def test_the_within_site_c_is_unbiased_with_many_small_sites():
    random, site, errors = np.random.default_rng(0), (np.arange(150) % 30).astype(str), []
    for seed in range(60):
        risk = 0.8 * random.normal(size=150)
        data = _data(_survival(random, risk), site)
        plans = cross_validation(data, 5, 1, seed), holdout(data, 0.2, 5, seed)
        (truth,) = concordance(data.outcome, risk[:, None])
        errors.append(
            [summarise_headline(_tested(data, risk, p), True)[0].value - truth for p in plans]
        )
        assert not any(set(site[s.test]) & set(site[s.train]) for plan in plans for s in plan)
    assert np.abs(np.mean(errors, axis=0)).max() < 0.015


def test_folds_part_small_sites_if_one_holds_every_positive():
    data = _data(Binary(np.arange(100) < 5), (np.arange(100) // 5).astype(str))
    assert all(data.outcome.event[split.test].any() for split in cross_validation(data, 5, 2, 0))


def test_the_headline_says_how_many_patients_it_rests_on():
    site = np.array(["large"] * 40 + ["only positive"] * 4 + ["alone"])
    event = (np.arange(45) % 2 == 0) | (site != "large")
    add_performance(
        found := Results(), {"main": _tested(_data(Binary(event), site), event * 1.0)}, "any"
    )
    assert found.tables["compared"].iloc[0].tolist() == [40, 20]


def test_overlap_grows_with_what_changes_between_splits():
    random, data = np.random.default_rng(0), _data(Binary(np.arange(200) % 2 == 0))
    fixed, plan = random.normal(size=(200, 1)), cross_validation(data, 5, 5, 0)
    noise = np.array([0, np.sqrt(0.1 / 0.9), 3])  # none, a tenth, and most of the variance
    results = [SplitResult(s, fixed[s.test] + noise * random.normal(size=(40, 3))) for s in plan]
    assert overlap(Evaluation(data, results)) == pytest.approx([1, 1.5, 2], abs=0.08)
    assert overlap(Evaluation(data, results[:1])).tolist() == [1, 1, 1]


def test_models_that_agree_on_the_test_patients_may_still_differ():
    random, event = np.random.default_rng(0), np.arange(200) % 2 == 0
    score = 0.8 * event + random.normal(size=200)
    (gain,) = summarise_gains(_tested(_data(Binary(event)), np.column_stack([score, score])))
    assert -0.02 < gain.low < gain.value == 0 and 0.03 < gain.high < 0.07


def test_the_spread_of_weighted_errors_is_that_of_the_jackknife():
    random = np.random.default_rng(0)
    risk = random.normal(size=200)
    outcome, chance = _survival(random, risk), np.exp(-np.exp(risk))[:, None]
    without = [np.delete(np.arange(200), case) for case in range(200)]
    left_out = [squared_errors(outcome[rows], chance[rows], HORIZON).mean() for rows in without]
    spread = squared_errors(outcome, chance, HORIZON).std()
    assert spread == pytest.approx(199 * np.std(left_out), rel=0.03)


def _judged(data, scores, plan):
    curves = [kaplan_meier(data.outcome[split.train]).at(HORIZON) for split in plan]
    fits = [Prognosis(0, HORIZON, -np.log(curve), 0, 1, curve) for curve in curves]
    found, tested = Results(), {"main": _tested(data, scores, plan)}
    add_performance(found, tested, "any")
    add_survival_results(found, tested, fits, "years")
    return found.tables


def test_the_brier_score_without_a_model_knows_only_the_training_patients():
    # A quarter of the training patients outlive the horizon, and all of those tested.
    time = np.concatenate([np.linspace(0.1, 0.9, 30), np.linspace(2, 3, 30)])
    data = _data(Survival(time, np.ones(60, dtype=bool)))
    plan = [Split("holdout", np.arange(40), np.arange(40, 60))]
    scores = _judged(data, np.sin(np.arange(60)), plan)["performance"].set_index("metric")
    assert scores.loc["brier_without_model_at_1", "estimate"] == pytest.approx(0.75**2)


def test_a_score_that_only_knows_the_site_parts_no_risk_groups():
    random, north = np.random.default_rng(1), np.arange(200) % 2
    data = _data(_survival(random, 2.0 * north), north.astype(str))
    tables = _judged(
        data, north - 0.5 + 0.4 * random.normal(size=200), cross_validation(data, 5, 1, 0)
    )
    for name in ("kaplan_meier", "risk_group_tests", "hazard_ratios"):
        assert tables[name]["p"].min() > 0.05


def test_added_value_keeps_its_level_and_beats_the_interval():
    random, site, found = np.random.default_rng(0), np.arange(200) % 2, []
    for _ in range(200):
        simple, useful, idle = random.normal(size=(3, 200))
        event = simple + 0.5 * useful + site > random.logistic(size=200)
        data = _data(Binary(event), site.astype(str))
        null, real = (
            _tested(data, np.column_stack([np.exp(simple + 0.5 * more + site), simple]))
            for more in (idle, useful)
        )
        by_interval = summarise_differences(real, True)[0].low > 0
        found.append([added_value_p(null) < 0.05, added_value_p(real) < 0.025, by_interval])
    false, power, power_of_interval = np.mean(found, axis=0)
    assert false < 0.08 and power > 0.7 and power > 1.5 * power_of_interval
