"""Calibration inside the fold, the locked threshold, and the warning on poor probabilities."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from builders import make_dataset
from scipy.special import expit

from radstudy.analyses.base import Design
from radstudy.analyses.binary.operating_point import OperatingPoint
from radstudy.analyses.core.standard import analyse
from radstudy.cohort.outcomes import Binary, Survival
from radstudy.cohort.settings import OutcomeSettings
from radstudy.runtime.workers import Workers
from radstudy.statistics.contracts.checks import check_held_out_rows_change_nothing
from radstudy.statistics.outcomes.base import kinds
from radstudy.statistics.outcomes.binary import Threshold
from radstudy.statistics.outcomes.survival import Prognosis
from radstudy.statistics.stats.calibration import calibration_line
from radstudy.statistics.stats.cox import fit_cox
from radstudy.statistics.tuning.out_of_fold import unseen_scores
from radstudy.statistics.tuning.readouts import Workflow
from radstudy.statistics.tuning.settings import ModelSettings
from radstudy.statistics.validation.plans import cross_validation
from radstudy.statistics.validation.settings import ValidationSettings
from radstudy.study.python.frames import dataset_of_frame

TIMID_LASSO = {"learner": {"name": "lasso", "penalty": [0.8, 0.7]}, "tuning_metric": "auc"}
SVM = {"name": "svm-radial", "cost": 0.3, "scale": 0.3}


def _cohort(patients, seed=0, offset=0.0, effect=1.5, features=8):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(patients, features))
    event = rng.random(patients) < expit(offset + effect * values[:, 0])
    return dataset_of_frame(pd.DataFrame(values), Binary(event))


def _design(data, model=None, **validation):
    outcome = OutcomeSettings(label={"column": "label", "positive": 1})
    ids, scheme = [str(row) for row in range(len(data))], ValidationSettings(**validation)
    return Design(data, ids, None, {}, outcome, ModelSettings(**model or {}), scheme, 0)


def _analysis(data, model=None, asked=(), **validation):
    return analyse(_design(data, model, repeats=1, **validation), asked, Workers(1))


@pytest.mark.parametrize(
    "keys",
    [
        TIMID_LASSO,
        {"learner": SVM},
        {"learner": {"name": "adaboost", "trees": 25, "depth": 1}},
        {"learner": {"name": "forest", "leaf_size": 40}},
        {"learner": {"name": "neural-net", "size": 1, "decay": [3, 4]}, "tuning_metric": "auc"},
    ],
)
def test_what_no_likelihood_scales_is_calibrated_in_the_same_order(keys):
    training, new = _cohort(400), _cohort(5000, seed=1)
    models = [
        ModelSettings(**keys, calibrate=on).recipe(kinds()["binary"]).fit(training, 0)
        for on in (1, 0)
    ]
    scores, raw = (model.score(new.cases) for model in models)
    slope, raw_slope = (calibration_line(new.outcome, one)[0].value for one in (scores, raw))
    assert 0.75 < slope < 1.3 < raw_slope
    assert scores.mean() == pytest.approx(new.outcome.event.mean(), abs=0.05)
    assert (np.diff(scores[raw.argsort()]) > -1e-12).all()
    unseen = unseen_scores(models[0], training, 0)
    assert unseen.mean() == pytest.approx(training.outcome.event.mean())


@pytest.mark.parametrize("learner", [SVM, {"name": "forest", "trees": 50}])
def test_features_chosen_from_noise_give_no_confident_probabilities(learner):
    noise = partial(_cohort, effect=0, features=300)
    recipe = ModelSettings(steps={"name": "top-k", "k": 10}, learner=learner).recipe(
        kinds()["binary"]
    )
    new = noise(300, seed=99).cases
    assert np.median([recipe.fit(noise(60, seed), 0).score(new).std() for seed in range(7)]) < 0.1


def test_a_cox_model_tuned_on_concordance_gives_calibrated_survival():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(2400, 5))
    outcome = Survival(rng.exponential(np.exp(-values[:, 0])), rng.random(2400) < 0.8)
    data, rows = dataset_of_frame(pd.DataFrame(values), outcome), np.arange(2400)
    rule = partial(Prognosis.fit, np.array([1.0]))
    workflow = Workflow(ModelSettings(**TIMID_LASSO).recipe(data.kind), (rule,))
    fit = workflow.fit(data.rows(rows[:400]), 0)
    model, slope = fit.model, fit.readout(Prognosis).slope
    new = data.rows(rows[400:])
    (truth,) = fit_cox(model.score(new.cases)[:, None], new.outcome).coefficients
    assert truth > 2
    assert slope == pytest.approx(truth, rel=0.2)


@pytest.mark.parametrize("rule", ["prevalence", "top-left"])
@pytest.mark.parametrize("keys", [TIMID_LASSO, {"learner": SVM}])
def test_held_out_rows_change_no_calibration_or_threshold(keys, rule):
    data = make_dataset("binary")
    design = _design(data, keys)
    own_rule = OperatingPoint(rule=rule).readout_rule(design)
    check_held_out_rows_change_nothing(
        lambda _: Workflow(design.model.recipe(data.kind), (own_rule,)),
        lambda data, seed: cross_validation(data, 3, 1, seed),
        data,
    )


@pytest.mark.parametrize("rule", [None, "top-left"])
def test_the_reported_calls_are_those_of_the_locked_rule_at_1_to_9(rule):
    rare = partial(_cohort, offset=-3)
    analysis = _analysis(rare(600), asked=[OperatingPoint(rule=rule)])
    reported = analysis.results.performance.set_index("metric")["estimate"]
    new, (threshold,) = rare(20_000, seed=1), analysis.fit.readouts
    called = threshold.columns(analysis.model.score(new.cases))["call"] == "positive"
    true = called[new.outcome.event].mean(), 1 - called[~new.outcome.event].mean()
    assert min(true) > 0.65  # the best rule has 0.75 of each
    np.testing.assert_allclose(reported[["sensitivity", "specificity"]], true, atol=0.1)
    np.testing.assert_allclose(
        reported[["sensitivity", "specificity"]], 1 - reported[["fnr", "fpr"]]
    )


def test_one_hold_out_locks_the_threshold_of_its_training_rows():
    data = _cohort(83, offset=-1)
    analysis = _analysis(data, scheme="holdout")
    (threshold,) = analysis.fit.readouts
    assert isinstance(threshold, Threshold)
    assert (
        threshold.threshold == analysis.training.outcome.event.mean() != data.outcome.event.mean()
    )


@pytest.mark.parametrize(
    ("keys", "features", "words"),
    [
        (TIMID_LASSO, 8, None),
        (TIMID_LASSO | {"calibrate": False}, 8, "too timid"),
        ({"learner": "logistic"}, 90, "worse than giving everyone the same"),
    ],
)
def test_poor_calibration_is_a_warning(keys, features, words):
    warnings = _analysis(_cohort(200, features=features), keys).results.warnings
    said = [warning for warning in warnings if "poorly calibrated" in warning]
    assert [words in warning for warning in said] == [True] * bool(words)
