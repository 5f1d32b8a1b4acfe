"""Calls, calibration, corrected tests and importance."""

from dataclasses import astuple, replace

import numpy as np
import pandas as pd
import pytest
from builders import make_dataset
from scipy.stats import binomtest, ttest_1samp
from sklearn import metrics

from radstudy.analyses.comparison.permutation import with_shuffled_outcomes
from radstudy.cohort.outcomes import Binary
from radstudy.statistics.models.importance import (
    columns_in_use,
    out_of_100,
    own_importance,
    permutation_importance,
)
from radstudy.statistics.outcomes.base import kinds
from radstudy.statistics.stats.calibration import calibration_line, net_benefit
from radstudy.statistics.stats.differences import benjamini_hochberg, standard_error, two_sided_p
from radstudy.statistics.stats.intervals import corrected_mean, wilson_interval
from radstudy.statistics.stats.metrics import CLASSIFICATION
from radstudy.statistics.tuning.settings import ModelSettings


def test_calibration_and_calls_match_r_and_scikit_learn(shared, expected):
    table, reference = (
        pd.read_csv(shared / "reference/statistics/binary.csv"),
        expected["calibration"],
    )
    outcome, probability = Binary(table.y.to_numpy(bool)), table.prob.to_numpy()
    slope, intercept = calibration_line(outcome, probability)
    ours = [(e.value, standard_error(e, np.inf)) for e in (slope, intercept)]
    keys = ("slope", "slope_se", "intercept_in_the_large", "intercept_se")
    np.testing.assert_allclose(np.ravel(ours), [reference[key] for key in keys], rtol=1e-6)
    called = probability >= 0.5
    recalls = metrics.recall_score(table.y, called, average=None)[::-1]
    np.testing.assert_allclose(
        [metric.compute(outcome, probability[:, None], None)[0] for metric in CLASSIFICATION],
        [reference["brier"], metrics.accuracy_score(table.y, called), *recalls],
    )


def test_parted_classes_have_no_calibration_slope():
    slope, intercept = calibration_line(Binary(np.arange(4) > 1), np.array([0.1, 0.2, 0.8, 0.9]))
    assert np.isnan(slope.value)
    assert intercept.value == pytest.approx(0, abs=1e-9)


def test_net_benefit_and_wilson_interval():
    outcome, probability = Binary(np.array([1, 1, 0, 0], bool)), np.array([0.9, 0.3, 0.6, 0.1])
    benefit = net_benefit(outcome, probability, np.array([0.2, 0.5, 0.8]))
    np.testing.assert_allclose(benefit, [(2 - 0.25) / 4, 0, 0.25])
    expected = binomtest(3, 20).proportion_ci(method="wilson")
    np.testing.assert_allclose(astuple(wilson_interval(0.15, 20))[1:], expected)


def test_p_values_match_r_and_scipy(shared, expected):
    p = pd.read_csv(shared / "reference/statistics/pvalues.csv").p.to_numpy()
    np.testing.assert_allclose(benjamini_hochberg(np.append(p, np.nan)), [*expected["bh"], np.nan])
    leads = np.random.default_rng(0).normal(0.3, size=25)
    for overlap in (0, 0.25):
        lead = corrected_mean(leads, overlap)
        shrunk = leads - leads.mean() * (1 - 1 / np.sqrt(1 + 25 * overlap))
        ours = two_sided_p(lead.value, standard_error(lead, 24), 24)
        assert ours == pytest.approx(ttest_1samp(shrunk, 0).pvalue)


@pytest.mark.parametrize(
    ("kind", "last_step", "learner", "has_its_own"),
    [
        ("binary", "rank", "lasso", True),
        ("survival", "rank", "lasso", True),
        ("binary", "pca", "lasso", False),
        ("binary", "standardize", {"name": "svm-radial", "cost": 1, "scale": 0.3}, False),
    ],
)
def test_importance_finds_the_planted_features(kind, last_step, learner, has_its_own):
    data, new = (make_dataset(kind, patients=150, signal=3, seed=seed) for seed in (0, 1))
    model = (
        ModelSettings(steps=["impute", last_step], learner=learner)
        .recipe(kinds()[kind])
        .fit(data, 0)
    )
    own = own_importance(model, data)
    assert (own is not None) == has_its_own
    for weights in filter(None, (own, permutation_importance(model, new, 2, 0))):
        scaled = pd.Series(out_of_100(weights))
        assert set(scaled.nlargest(2).index) == {"f0", "f1"}
        assert (scaled.max(), scaled.min()) == (pytest.approx(100), 0)
        assert set(scaled.index[scaled > 0]) <= set(columns_in_use(model, data.columns))


@pytest.mark.parametrize("one_outcome_each", [True, False])
def test_shuffling_keeps_each_site_s_mix_of_patients(one_outcome_each):
    data = make_dataset("survival")
    if one_outcome_each:
        data = replace(data, outcome=data.outcome[data.patient])

    def histories(data):
        rows = pd.DataFrame({"site": data.site, "patient": data.patient, "time": data.outcome.time})
        times = rows.groupby(["site", "patient"])["time"].agg(lambda own: tuple(own.unique()))
        return list(zip(times.index.get_level_values("site"), times, strict=True))

    before, after = histories(data), histories(with_shuffled_outcomes(data, 0))
    assert before != after
    assert sorted(before) == sorted(after)
