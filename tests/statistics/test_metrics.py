import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss, roc_auc_score
from statsmodels.duration.hazard_regression import PHReg

from radstudy.cohort.outcomes import Binary, Survival
from radstudy.cohort.table import Column, FeatureTable
from radstudy.statistics.outcomes.copies import outcome_copies
from radstudy.statistics.stats.concordance import concordance
from radstudy.statistics.stats.curves import kaplan_meier
from radstudy.statistics.stats.intervals import corrected_mean
from radstudy.statistics.stats.metrics import LOG_LOSS, PARTIAL_LOSS


def test_auc_matches_r(shared, expected):
    table = pd.read_csv(shared / "reference/statistics/binary.csv")
    outcome = Binary(table.y.to_numpy(bool))
    for name, reference in expected["delong_ci"].items():
        score = table[name].to_numpy()
        assert concordance(outcome, score[:, None])[0] == pytest.approx(reference["auc"], abs=1e-12)


def test_harrell_c_and_kaplan_meier_match_r(shared, expected):
    table = pd.read_csv(shared / "reference/statistics/survival.csv")
    outcome = Survival(table.time.to_numpy(float), table.event.to_numpy(bool))
    c_index = concordance(outcome, table[["risk"]].to_numpy())[0]
    assert c_index == pytest.approx(expected["harrell_c"]["c"], abs=1e-12)
    assert kaplan_meier(outcome).survival == pytest.approx(expected["km_log"]["surv"])


@pytest.mark.parametrize("seed", range(3))
def test_metrics_match_other_libraries_under_ties(seed):
    rng = np.random.default_rng(seed)
    event, time, score = (
        rng.random(50) < 0.5,
        rng.integers(1, 9, 50) * 1.0,
        rng.integers(1, 9, (50, 1)) / 10,
    )
    assert concordance(Binary(event), score)[0] == pytest.approx(roc_auc_score(event, score))
    assert LOG_LOSS.compute(Binary(event), score, None)[0] == pytest.approx(log_loss(event, score))
    likelihood = PHReg(time, score, status=event).loglike(np.ones(1))
    assert PARTIAL_LOSS.compute(Survival(time, event), score, None)[0] == pytest.approx(
        -likelihood / 50
    )


def test_a_score_that_only_knows_the_site_is_chance_within_sites():
    site = np.repeat([0, 1], 10)
    outcome = Binary(np.array([True] * 9 + [False] + [True] + [False] * 9))
    assert concordance(outcome, 1.0 - site[:, None])[0] == pytest.approx(0.9)
    assert concordance(outcome, 1.0 - site[:, None], site)[0] == 0.5


def test_the_corrected_interval_by_hand():
    estimate = corrected_mean(np.array([0.6, 0.7, 0.8]), test_to_train=0.25)
    assert estimate.high == pytest.approx(0.7 + 4.302653 * 0.1 * np.sqrt(1 / 3 + 0.25))


def test_copies_of_the_outcome_are_told_from_good_predictors():
    rng = np.random.default_rng(0)
    time, event = rng.exponential(400, 120), rng.random(120) < 0.6
    thirds = np.digitize(time, [200, 500]) * 1.0
    copies = [time / 30, -np.log(time), thirds, 2.0 - event, np.where(event, np.nan, time)]
    honest = [np.log(time) + rng.normal(0, 0.5, 120), np.eye(120)[0], *rng.normal(size=(993, 120))]
    columns = tuple(Column(f"x{place}", "table") for place in range(1000))
    table = FeatureTable(tuple(map(str, range(120))), columns, np.column_stack(copies + honest))
    assert outcome_copies(table, Survival(time, event)) == ["x0", "x1", "x2", "x3", "x4"]
