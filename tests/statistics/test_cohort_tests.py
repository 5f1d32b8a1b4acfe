"""The p-values that describe a cohort keep their level with gaps, sparse cells and lesions."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from radstudy.analyses.core.characteristics import characteristics
from radstudy.cohort.outcomes import Binary, Survival
from radstudy.cohort.table import Column
from radstudy.statistics.models.dataset import Cases, Dataset
from radstudy.statistics.stats import associations
from radstudy.statistics.stats.associations import compare_groups, compare_survival
from radstudy.statistics.stats.comparisons import log_rank


def _cohort(seed, lesions, sites, site_effect=0.0):
    """Sixty patients whose lesions are alike. Site, measurement and outcomes are unrelated."""
    rng = np.random.default_rng(seed)
    patient = np.repeat(np.arange(60), rng.geometric(0.5, 60) if lesions else 1)
    alike = 0.9 * rng.normal(size=(3, 60))[:, patient] + 0.44 * rng.normal(size=(3, len(patient)))
    site = rng.integers(sites, size=60)[patient]
    time = -np.log(stats.norm.cdf(alike[0])) * np.exp(site_effect * (site % 2))
    end = rng.exponential(3, 60)[patient]
    gappy = np.where(rng.random(len(patient)) < 0.2, np.nan, alike[2])
    return patient, site, gappy, alike[1] > 0.8, Survival(np.minimum(time, end), time < end)


@pytest.mark.parametrize(("lesions", "sites"), [(False, 30), (True, 2), (True, 30)])
def test_noise_is_seldom_significant(lesions, sites, monkeypatch):
    monkeypatch.setattr(associations, "_SHUFFLES", 99)
    p = []
    for seed in range(150):
        patient, site, values, label, survival = _cohort(seed, lesions, sites)
        tests = [
            compare_survival(survival, site, patient, True),
            compare_survival(survival, values, patient, False),
            compare_groups(label, site, patient, True),
            compare_groups(label, values, patient, False),
            compare_groups(site, values, patient, False),
        ]
        p.append([test.p for test in tests])
    assert np.isfinite(p).all()
    rejected = np.less(p, 0.05).mean(axis=0)
    assert rejected.max() < 0.105 and rejected.mean() < 0.07  # one test's error is 0.018


@pytest.mark.parametrize("lesions", [False, True])
def test_sites_that_do_differ_are_found(lesions):
    patient, site, _, _, survival = _cohort(0, lesions, 8, site_effect=4.0)
    assert compare_survival(survival, site, patient, True).p < 0.01


def test_sparse_counts_get_fishers_test():
    groups, patient = np.repeat([0, 1], [12, 8]), np.arange(20)
    values = np.repeat([0.0, 1, 0, 1], [11, 1, 4, 4])
    ours = compare_groups(groups, values, patient, False)
    chances = stats.hypergeom(20, 5, 8).pmf(range(6))
    assert ours.name == "Fisher's exact"
    assert_allclose(ours.p, chances[chances <= chances[4] * (1 + 1e-9)].sum())
    # R: fisher.test(matrix(c(8, 3, 1, 2, 2, 4), 3))
    values = np.repeat([0.0, 1, 2, 0, 1, 2], [8, 3, 1, 2, 2, 4])
    assert compare_groups(groups, values, patient, True).p == pytest.approx(0.111, abs=0.02)


def test_large_groups_get_the_textbook_tests():
    patient, site, values, _, survival = _cohort(1, False, 2)
    assert compare_survival(survival, site, patient, True) == log_rank(survival, site)
    theirs = stats.mannwhitneyu(values[site == 0], values[site == 1], nan_policy="omit")
    assert_allclose(compare_groups(site, values, patient, False).p, theirs.pvalue)


@pytest.mark.parametrize("survival", [False, True])
def test_more_rows_of_the_same_patients_change_no_p(survival):
    patient, site, values, label, times = _cohort(2, False, 2)
    outcome = times if survival else Binary(label)
    data = Dataset(Cases(values[:, None]), (Column("age", "clinical"),), outcome, patient)
    rows = np.repeat(patient, 1 + patient % 4)
    once, often = characteristics(data, site), characteristics(data.rows(rows), site[rows])
    assert once["p"].count() == 2
    assert_allclose(often["p"], once["p"])
