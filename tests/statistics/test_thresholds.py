"""The threshold scan, the score search and Yeo-Johnson, against brute force and libraries."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import yeojohnson, yeojohnson_normmax

from radstudy.cohort.outcomes import Survival
from radstudy.cohort.table import Column
from radstudy.statistics.models.dataset import Cases, Dataset
from radstudy.statistics.models.learners.score_search import ScoreSearch, cox_seed
from radstudy.statistics.models.steps.yeo_johnson import YeoJohnson, likeliest_powers
from radstudy.statistics.stats.comparisons import log_rank
from radstudy.statistics.stats.cox import fit_cox
from radstudy.statistics.stats.thresholds import corrected_p, group_c_index, scan_thresholds


def _dataset(values, outcome=None):
    columns = tuple(Column(f"x{n}", "table") for n in range(values.shape[1]))
    return Dataset(Cases(values), columns, outcome, np.arange(len(values)))


def _cohort(seed, cases, columns, signal=0.5):
    """With ties in times and values, and some patients alike in every column."""
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(cases, columns)).round(1)
    values[-4:] = values[:4]
    time = np.ceil(10 * rng.exponential(size=cases) * np.exp(-signal * values.sum(axis=1)))
    return _dataset(values, Survival(time, rng.random(cases) < 0.85))


def _midpoints(values, smallest):
    distinct = np.unique(values)
    middles = (distinct[1:] + distinct[:-1]) / 2
    return [t for t in middles if min((values > t).mean(), (values <= t).mean()) >= smallest]


@pytest.mark.parametrize("seed", range(3))
def test_the_scan_takes_the_lowest_p_that_is_not_isolated(seed):
    data = _cohort(seed, 60, 6, signal=0.25)
    scan = scan_thresholds(data.outcome, data.values, 0.1, 0.1)
    for place, values in enumerate(data.values.T):
        tried = _midpoints(values, 0.1)
        p = np.array([log_rank(data.outcome, values > threshold).p for threshold in tried])
        supported = [n for n in range(len(p)) if (p[max(n - 1, 0) : n + 2] < 0.1).all()]
        best = min(supported or range(len(p)), key=p.__getitem__)
        assert scan.passed[place] == bool(supported)
        assert_allclose([scan.thresholds[place], scan.p[place]], [tried[best], p[best]], atol=1e-12)


def test_the_corrected_p_keeps_its_level_where_the_lowest_p_does_not():
    data = _cohort(0, 150, 400, signal=0)
    assert np.mean(scan_thresholds(data.outcome, data.values, 0.1, 0.1).p < 0.05) > 0.25
    assert 0.02 < np.mean(corrected_p(data.outcome, data.values, 0.1, 0.1, 999, 0) < 0.05) < 0.085


def _group_index(time, high):
    return np.mean((1 + np.sign(time[~high][:, None] - time[high])) / 2)


@pytest.mark.parametrize(
    ("seed", "columns", "values"), [(0, 1, 5), (1, 2, 9), (2, 3, 6), (3, 4, 4)]
)
def test_the_score_search_equals_brute_force(seed, columns, values):
    data = _cohort(seed, 45, columns)
    start, dead = cox_seed(data), data.outcome.event
    assert_allclose(start, fit_cox(data.values, data.outcome, ties="breslow").coefficients, 2e-3)
    best = max(
        _group_index(data.outcome.time[dead], score > threshold)
        for factors in product(np.linspace(0.75, 1.25, values), repeat=columns)
        for score in [(data.values[dead] * start * factors).sum(axis=1)]
        for threshold in _midpoints(score, 0.3)
    )
    found = ScoreSearch(values=values, smallest_group=0.3).search(data, start)
    assert_allclose(group_c_index(data.outcome, found.score(data.values) > found.threshold), best)
    assert (np.abs(found.coefficients / start - 1) <= 0.25 + 1e-12).all()


def test_with_many_predictors_the_search_still_improves_on_cox():
    data = _cohort(0, 120, 7, signal=0.2)
    fits = [ScoreSearch(reach=reach).search(data, cox_seed(data)) for reach in (1e-9, 0.25)]
    cox, searched = (group_c_index(data.outcome, f.score(data.values) > f.threshold) for f in fits)
    assert searched > cox


def test_yeo_johnson_powers_match_r(shared, expected):
    theirs = expected["yeo_johnson_lambda"]
    table = pd.read_csv(shared / "reference/statistics/survival.csv")[list(theirs)]
    assert_allclose(likeliest_powers(table.to_numpy()), list(theirs.values()), atol=1e-3)


def test_yeo_johnson_is_scipys_but_for_shift_and_scale():
    skewed = np.random.default_rng(0).gamma(2, size=80)
    data = _dataset(np.column_stack([skewed, skewed - 2, -skewed, 40 * skewed + 9]))
    for raw, ours in zip(data.values.T, YeoJohnson().fit(data, 0).apply(data.cases).T, strict=True):
        assert np.corrcoef(ours, yeojohnson(raw, yeojohnson_normmax(raw)))[0, 1] > 1 - 1e-8


@pytest.mark.filterwarnings("error")
def test_yeo_johnson_keeps_the_order_of_huge_and_tiny_features():
    skewed = np.random.default_rng(0).lognormal(size=80)
    data = _dataset(np.column_stack([1e12 + 1e9 * skewed, 1e-12 * skewed, skewed**30, skewed * 0]))
    transform = YeoJohnson().fit(data, 0)
    changed = transform.apply(data.cases)
    assert (np.diff(changed[skewed.argsort(), :2], axis=0) > 0).all()
    assert np.isfinite(transform.apply(Cases(data.values * -1e6))).all()
