"""The steps, against R, scikit-learn and statsmodels."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from builders import make_dataset
from sklearn.decomposition import PCA
from sklearn.feature_selection import f_classif
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import scale
from statsmodels.duration.hazard_regression import PHReg

from radstudy.cohort.outcomes import Binary
from radstudy.statistics.models.steps import redundancy
from radstudy.statistics.models.steps.impute import Impute
from radstudy.statistics.models.steps.redundancy import CorrelationFilter, LinearCombinations, Pca
from radstudy.statistics.models.steps.select import Keep
from radstudy.statistics.models.steps.top_k import TopK, univariate_strength
from radstudy.statistics.selection.frequency import SelectionFrequency
from radstudy.study.python.frames import dataset_of_frame


def _dataset(table):
    return dataset_of_frame(pd.DataFrame(table), Binary(np.arange(len(table)) % 2 == 0))


def _names_left(step, data):
    return [column.name for column in step.fit(data, 0).columns_from(data.columns)]


def _removed(step, path):
    table = pd.read_csv(path)
    return set(table) - set(_names_left(step, _dataset(table)))


def _filled(kind, **sizes):
    data = make_dataset(kind, **sizes)
    return Impute().fit(data, 0).on_dataset(data)


@pytest.mark.parametrize("at_once", [2**23, 50])
@pytest.mark.parametrize("threshold", [0.4, 0.6, 0.8, 0.9])
def test_the_correlation_filter_matches_r(shared, expected, monkeypatch, threshold, at_once):
    monkeypatch.setattr(redundancy, "_CORRELATIONS_AT_ONCE", at_once)
    path = shared / "reference/statistics/correlated.csv"
    pearson = _removed(CorrelationFilter(threshold=threshold), path)
    assert pearson == set(expected["recipes_step_corr"][str(threshold)])
    spearman = _removed(CorrelationFilter(threshold=threshold, method="spearman"), path)
    assert spearman == set(expected["findCorrelation"][f"spearman_{threshold}_fast"])


def test_one_of_several_copies_survives_the_correlation_filter():
    first, second = np.random.default_rng(0).normal(size=(2, 30))
    table = pd.DataFrame({"a": first, "b": -3 * first, "c": first + 1, "d": second})
    assert _names_left(CorrelationFilter(), _dataset(table)) == ["c", "d"]


@pytest.mark.parametrize("shape", ["", "_wide"])
def test_the_linear_combination_filter_matches_r(shared, expected, shape):
    removed = _removed(LinearCombinations(), shared / f"reference/statistics/lincomb{shape}.csv")
    assert removed == set(expected[f"findLinearCombos{shape}"]["remove"])


def test_a_centred_wide_table_keeps_one_column_less_than_its_rows():
    values = scale(np.random.default_rng(0).lognormal(size=(20, 90)))
    assert _names_left(LinearCombinations(), _dataset(values)) == [str(n) for n in range(19)]


@pytest.mark.parametrize("columns", [8, 70])
def test_pca_matches_scikit_learn(columns):
    random = np.random.default_rng(0)
    values = random.normal(size=(30, 6)) @ random.normal(size=(6, columns)) * 5
    data = _dataset(values + random.normal(size=values.shape))
    ours = Pca(variance=0.85).fit(data, 0).apply(data.cases)
    np.testing.assert_allclose(
        abs(ours), abs(PCA(0.85).fit_transform(scale(data.values))), atol=1e-9
    )


@pytest.mark.parametrize("strategy", ["mean", "median"])
def test_imputation_flags_each_pattern_of_gaps_once(strategy):
    values = np.random.default_rng(0).lognormal(size=(20, 5))
    values[:4, 1:4] = values[7, 4] = np.nan
    data, step = _dataset(values), Impute(strategy=strategy, indicators=True)
    filled = step.fit(data, 0).apply(data.cases)
    np.testing.assert_allclose(
        filled[:, :5], SimpleImputer(strategy=strategy).fit_transform(values)
    )
    np.testing.assert_array_equal(filled[:, 5:], np.isnan(values[:, [1, 4]]))
    assert _names_left(step, data)[5:] == ["1 is missing", "4 is missing"]


def test_top_k_uses_the_f_test_and_the_cox_score_test():
    data = _filled("binary")
    values = data.feature_values[:, :-1]
    np.testing.assert_allclose(
        univariate_strength(values, data.outcome), f_classif(values, data.outcome.event)[0]
    )
    assert _names_left(TopK(k=2), data) == ["age", "grade", "f0", "f1"]
    outcome = make_dataset("survival").outcome
    for column, ours in zip(values.T, univariate_strength(values, outcome), strict=True):
        cox, zero = PHReg(outcome.time, column[:, None], outcome.event, ties="breslow"), np.zeros(1)
        assert ours == pytest.approx(cox.score(zero)[0] ** 2 / -cox.hessian(zero)[0, 0])


@pytest.mark.parametrize("selector", ["univariate", "lasso", "linear-svm", "adaboost", "forest"])
def test_each_selector_finds_the_planted_features(selector):
    step = SelectionFrequency(selectors=selector, k=2, per_run=3, repeats=1)
    data = _filled("binary", patients=200, signal=3)
    assert _names_left(step, data) == ["age", "grade", "f0", "f1"]
    assert list(step.fit(data, 0).merit[2:]) == [1, 1]


def test_geometry_belongs_to_every_sequence():
    data = make_dataset("binary", features=4)
    data = replace(data, columns=(*data.columns[:-1], replace(data.columns[-1], sequence=None)))
    assert _names_left(Keep(sequences="t1ce", clinical=False), data) == ["f0", "f2", "f3"]
    assert _names_left(Keep(sources=[]), data) == ["age", "grade"]
    assert "oedema" in Keep(regions="oedema").lacks(data)
