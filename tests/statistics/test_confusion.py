"""The confusion matrix and predictive values, against scikit-learn and statsmodels."""

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import confusion_matrix
from statsmodels.stats.proportion import proportion_confint

from radstudy.analyses.binary.confusion import add_confusion
from radstudy.analyses.results import Results
from radstudy.cohort.outcomes import Binary
from radstudy.cohort.table import Column
from radstudy.statistics.models.dataset import Cases, Dataset
from radstudy.statistics.validation.engine import Evaluation, SplitResult
from radstudy.statistics.validation.settings import ValidationSettings

RNG = np.random.default_rng(0)
TRUTH = RNG.random(200) < 0.3
SCORES = TRUTH + RNG.normal(size=200)


def _tables(thresholds, copies=1, **validation):
    rows = np.arange(200).repeat(copies)
    data = Dataset(Cases(SCORES[rows, None]), (Column("x", "table"),), Binary(TRUTH[rows]), rows)
    plan = ValidationSettings(**validation).plan(data, 0)
    scored = [SplitResult(split, data.values[split.test]) for split in plan]
    add_confusion(results := Results(), Evaluation(data, scored), thresholds)
    counts = results.tables["confusion_matrix"][["called_positive", "called_negative"]].to_numpy()
    return counts, results.tables["predictive_values"].iloc[:, 1:].to_numpy(), rows[plan[0].test]


def test_one_test_set():
    counts, values, tested = _tables([0.5], scheme="holdout", test_fraction=0.5)
    assert_array_equal(counts, confusion_matrix(TRUTH[tested], SCORES[tested] >= 0.5)[::-1, ::-1])
    right, calls = counts.diagonal(), counts.sum(axis=0)
    assert_allclose(values.T, [right / calls, *proportion_confint(right, calls, method="wilson")])


def test_repeated_splits_count_each_case_once_at_its_own_threshold():
    counts, values, _ = _tables([0.0] * 5 + [1.0] * 5, repeats=2)
    each = [confusion_matrix(TRUTH, threshold <= SCORES)[::-1, ::-1] for threshold in (0, 1)]
    assert_allclose(counts, mean := np.mean(each, axis=0), atol=0.5)
    assert counts.sum() == 200
    assert_allclose(values[:, 0], mean.diagonal() / mean.sum(axis=0))


def test_copies_of_a_lesion_narrow_no_interval():
    once, thrice = (_tables([0.5] * 5, copies, repeats=1) for copies in (1, 3))
    assert_array_equal(thrice[0], 3 * once[0])
    assert_allclose(thrice[1], once[1])


def test_with_no_positive_call_there_is_no_positive_predictive_value():
    counts, values, _ = _tables([99.0], scheme="holdout")
    assert not counts[:, 0].any() and np.isnan(values[0]).all() and np.isfinite(values[1]).all()
