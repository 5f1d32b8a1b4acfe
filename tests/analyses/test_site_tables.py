"""The values in the tables of `multi-centre` and of ComBat."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from paper_tables import analysed, logistic, logistic_auc, planted
from scipy.stats import kruskal, rankdata, zscore
from sklearn.decomposition import PCA
from sklearn.metrics import roc_auc_score, roc_curve

from radstudy.analyses.sites.multi_centre import MultiCentre
from radstudy.statistics.validation.plans import Split

DATA = planted("binary", patients=240, sites=3)
AT_A = Split("A", np.flatnonzero(DATA.site != "A"), np.flatnonzero(DATA.site == "A"))
MODEL = {"steps": [], "learner": "logistic", "calibrate": False}
LINE = "part == 'A: model' and test == 'A'"


@pytest.fixture(scope="module")
def study():
    return analysed(DATA, MODEL, [MultiCentre(consolidate=2, draws=4)], scheme="leave-one-site-out")


@pytest.fixture(scope="module")
def tables(study):
    return study.results.tables


@pytest.mark.checks_table("multi_centre", "multi_centre_errors", "multi_centre_roc")
def test_a_line_across_sites_is_judged_at_the_training_threshold(study, tables):
    event, (line,) = DATA.outcome.event, tables["multi_centre"].query(LINE).itertuples()
    assert line.estimate == pytest.approx(logistic_auc(DATA, AT_A))
    unseen = study.evaluations["main"].unseen[0]
    alarms, hits, thresholds = roc_curve(event[AT_A.train], unseen, drop_intermediate=False)
    scores = logistic(DATA, AT_A.train).predict_proba(DATA.values[AT_A.test])[:, 1]
    called, truth = scores >= thresholds[np.hypot(alarms, 1 - hits).argmin()], event[AT_A.test]
    rates = 100 * np.array(
        [(called != truth).mean(), (~called[truth]).mean(), called[~truth].mean()]
    )
    assert_allclose([line.mcr, line.fnr, line.fpr], rates)
    assert_allclose(tables["multi_centre_errors"].query(LINE).estimate, rates)
    curve, (alarms, hits, _) = tables["multi_centre_roc"].query(LINE), roc_curve(truth, scores)
    between_steps = curve[
        np.abs(curve.false_positive_rate.to_numpy()[:, None] - alarms).min(1) > 1e-9
    ]
    assert_allclose(
        between_steps.estimate, np.interp(between_steps.false_positive_rate, alarms, hits)
    )


@pytest.mark.checks_table("site_importance", "consolidated", "consolidation_sweep")
def test_consolidation_ranks_the_planted_features(tables):
    importance = tables["site_importance"].pivot(
        index="feature", columns="site", values="importance"
    )
    assert (importance.loc["f0"] == 1).all() and (importance.min() == 0).all()
    assert list(tables["consolidated"].feature) == ["f0", "f1"]
    assert_allclose(tables["consolidated"].lowest_importance, importance.min(axis=1)[:2])
    # Within a site, ComBat and a model of one feature both keep that feature's order.
    (top_1,) = tables["consolidation_sweep"].query("test == 'A' and features == 1").estimate
    alone = roc_auc_score(DATA.outcome.event[AT_A.test], DATA.values[AT_A.test, 0])
    assert top_1 == pytest.approx(alone)


@pytest.mark.checks_table("site_differences", "site_map")
def test_the_picture_of_sites_matches_kruskal_wallis_and_pca(tables):
    stages = DATA.values, MultiCentre().combat.fit(DATA, 0).apply(DATA.cases)
    for row, values in zip(tables["site_differences"].itertuples(), stages, strict=True):
        test = kruskal(*(values[DATA.site == site] for site in "ABC"))
        assert row.differ_by_site == (test.pvalue < 0.05).sum()
        explained = np.median(test.statistic) / (len(DATA) - 1)
        assert row.median_percent_explained == pytest.approx(100 * explained)
    places = tables["site_map"].query("stage == 'before'")[["first", "second"]].to_numpy()
    theirs = PCA(2).fit_transform(zscore(rankdata(DATA.values, axis=0)))
    assert_allclose(np.abs(zscore(places)), np.abs(zscore(theirs)), atol=1e-8)
