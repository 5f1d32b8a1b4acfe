"""`radstudy.evaluate`, and the scikit-learn estimators."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import LinearSVC
from sklearn.utils.estimator_checks import check_estimator

import radstudy

ONCE = {"validation": {"repeats": 1}, "jobs": 1}


@pytest.fixture
def table():
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(80, 4)), columns=list("abcd"), index=range(100, 180))
    return table.assign(label=2 * table.a + random.logistic(size=80) > 0)


def test_an_estimator_gets_the_same_splits_as_a_learner(table):
    ours = radstudy.evaluate(table, "label", "logistic", **ONCE)
    assert ours.headline.estimate > 0.75
    plain = radstudy.evaluate(table, "label", {"steps": [], "learner": "logistic"}, **ONCE)
    theirs = radstudy.evaluate(table, "label", LogisticRegression(C=1e6, tol=1e-9), **ONCE)
    pd.testing.assert_frame_equal(plain.predictions, theirs.predictions, atol=1e-3)
    assert set(plain.predictions.id) == set(table.index)


def test_text_columns_reach_both_kinds_of_model(table):
    table["side"] = np.where(table.pop("a") > 0, "left", "right")
    encode = make_column_transformer((OneHotEncoder(), ["side"]), remainder="passthrough")
    for model in (None, make_pipeline(encode, LinearSVC())):
        assert radstudy.evaluate(table, "label", model, **ONCE).headline.estimate > 0.7


def test_a_patient_s_copies_cannot_be_memorised(table):
    label = np.random.default_rng(1).permutation(table.pop("label"))
    values, labels, memory = np.tile(table, (3, 1)), np.tile(label, 3), KNeighborsClassifier(1)
    assert radstudy.evaluate(values, labels, memory, **ONCE).headline.estimate > 0.95
    grouped = radstudy.evaluate(values, labels, memory, patient=np.tile(table.index, 3), **ONCE)
    assert grouped.headline.estimate < 0.65


def test_a_series_is_matched_by_its_index(table):
    label = table.pop("label")
    in_order, reverse = (radstudy.evaluate(table, one, **ONCE) for one in (label, label[::-1]))
    pd.testing.assert_frame_equal(in_order.performance, reverse.performance)


class _FirstColumn(BaseEstimator):
    def fit(self, X, y):
        assert y.dtype.names == ("event", "time")
        return self

    def predict(self, X):
        return X["a"]


@pytest.mark.parametrize("model", [None, _FirstColumn()])
def test_survival(table, model):
    days = np.exp(np.random.default_rng(1).normal(-table.a, 0.7))
    result = radstudy.evaluate(
        table.drop(columns="label"), np.arange(80) % 4 > 0, model, time=days, **ONCE
    )
    assert result.headline.metric == "c_index"
    assert result.headline.estimate > 0.7


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda table: (table, table.label), "all but reproduced by the column label"),
        (lambda table: (table, table.label + 1), "must be True or False"),
        (lambda table: (table, table.label.reset_index(drop=True)), "index of the label"),
        (lambda table: (table, table.label.where(table.a < 1.5)), "label is missing for the rows"),
        (lambda table: (table.assign(b=table.b.astype(str)), "label"), "'b' is text"),
        (lambda table: (table, "diagnosis"), "no column 'diagnosis'"),
    ],
)
def test_mistakes_are_named(table, change, message):
    with pytest.raises(radstudy.RadstudyError, match=message):
        radstudy.evaluate(*change(table))


def test_the_classifier_keeps_scikit_learn_s_contract():
    check_estimator(radstudy.Classifier({"name": "ridge", "penalty": 0.001}), on_skip=None)


def test_steps_work_in_a_scikit_learn_search(table):
    label = table.pop("label").map({True: "yes", False: "no"})
    pipeline = make_pipeline(radstudy.Transformer(), LogisticRegression())
    steps = [["impute", {"name": "top-k", "k": k}] for k in (1, 3)]
    search = GridSearchCV(pipeline, {"transformer__step": steps}, scoring="roc_auc").fit(
        table, label
    )
    assert "a" in search.best_estimator_[0].get_feature_names_out()
    assert search.best_score_ > 0.75
