"""Learners against scikit-learn, and shared fits against separate ones."""

import numpy as np
import pandas as pd
import pytest
from builders import make_dataset
from scipy.special import logit
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import scale
from sklearn.svm import SVC

from radstudy.cohort.outcomes import Binary
from radstudy.statistics.models.dataset import Cases
from radstudy.statistics.models.learners.elastic_net import ElasticNet, Ridge
from radstudy.statistics.models.learners.kernel import PolynomialSvm, RadialSvm
from radstudy.statistics.models.learners.nets import Mlp, NeuralNet
from radstudy.statistics.models.learners.problem import PenalisedProblem
from radstudy.statistics.models.learners.unpenalised import LeastSquares, Logistic
from radstudy.statistics.models.pipeline import PipelineTree
from radstudy.statistics.outcomes.base import kinds
from radstudy.statistics.tuning.settings import ModelSettings
from radstudy.study.python.frames import dataset_of_frame


def _problem(columns=6, rows=90):
    """Standardised training data, and new rows with their labels."""
    random = np.random.default_rng(columns)
    values = random.normal(size=(rows + 400, columns))
    label = 2 * values[:, 0] - values[:, 1] + random.logistic(size=len(values)) > 0.5
    data = dataset_of_frame(pd.DataFrame(scale(values[:rows])), Binary(label[:rows]))
    return data, values[rows:], label[rows:]


def _fit(learner, data):
    return learner.fit_grid([learner], data, 0).members[0]


def test_plain_regressions_match_scikit_learn():
    data, new, _ = _problem()
    line = LinearRegression().fit(data.values, data.outcome.event).predict(new)
    np.testing.assert_allclose(logit(_fit(LeastSquares(), data).score(new)) / 4 + 0.5, line)
    logistic = LogisticRegression(C=1e5 / len(data), tol=1e-10).fit(data.values, data.outcome.event)
    expected = logistic.predict_proba(new)[:, 1]
    np.testing.assert_allclose(_fit(Logistic(), data).score(new), expected, atol=1e-6)


def test_ridge_on_a_wide_table_matches_scikit_learn():
    data, new, _ = _problem(columns=300, rows=40)
    penalty = 0.01 * PenalisedProblem(data.values, data.outcome, ~data.clinical).largest_penalty(0)
    theirs = LogisticRegression(C=1 / (penalty * len(data)), tol=1e-12, max_iter=1000)
    expected = theirs.fit(data.values, data.outcome.event).predict_proba(new)[:, 1]
    np.testing.assert_allclose(_fit(Ridge(penalty=0.01), data).score(new), expected, atol=1e-6)


@pytest.mark.parametrize("learner", [RadialSvm(), PolynomialSvm(cost=[0.1, 30, 100], scale=1)])
def test_svm_grids_match_scikit_learn(learner):
    data, new, _ = _problem(columns=30)
    candidates = learner.candidates()
    scores = learner.fit_grid(candidates, data, 0).scores(new)
    for candidate, ours in zip(candidates, scores.T, strict=True):
        kernel = {"kernel": "poly", "degree": d[0]} if (d := dict(candidate).get("degree")) else {}
        theirs = SVC(C=candidate.cost[0], gamma=candidate.scale[0] / 30, coef0=1, **kernel)
        expected = theirs.fit(data.values, data.outcome.event).decision_function(new)
        np.testing.assert_allclose(logit(ours), expected, atol=0.01)


def test_a_chosen_svm_gives_probabilities_in_the_same_order():
    (data, new, label), learner = _problem(), RadialSvm(cost=1, scale=0.3)
    model = ModelSettings(steps=(), learner=learner).recipe(kinds()["binary"]).fit(data, 0)
    probability = model.score(Cases(new))
    np.testing.assert_array_equal(probability.argsort(), _fit(learner, data).score(new).argsort())
    assert log_loss(label, probability) < 0.8 * log_loss(label, np.full(len(new), label.mean()))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(("columns", "rows"), [(6, 90), (100, 80)])
@pytest.mark.parametrize(
    ("learner", "settings"),
    [
        (NeuralNet(size=3, decay=0.3), {"solver": "lbfgs", "alpha": 0.6, "max_iter": 100}),
        (
            Mlp(size=3, epochs=60, learning_rate=0.1),
            {"solver": "sgd", "batch_size": 32, "learning_rate_init": 0.1, "max_iter": 60},
        ),
    ],
)
def test_nets_rank_new_cases_as_well_as_scikit_learns(learner, settings, columns, rows):
    data, new, label = _problem(columns, rows)
    theirs = MLPClassifier((3,), "logistic", random_state=0, **settings)
    expected = theirs.fit(data.values, data.outcome.event).predict_proba(new)[:, 1]
    ours = roc_auc_score(label, _fit(learner, data).score(new))
    assert ours == pytest.approx(roc_auc_score(label, expected), abs=0.02)


def test_nets_side_by_side_train_as_they_do_alone():
    data, new, _ = _problem()
    candidates = Mlp(size=[2, 4], epochs=[3, 6], learning_rate=[0.03, 0.1]).candidates()
    alone = np.column_stack([_fit(candidate, data).score(new) for candidate in candidates])
    np.testing.assert_allclose(Mlp.fit_grid(candidates, data, 0).scores(new), alone, atol=1e-10)


@pytest.mark.parametrize("kind", ["binary", "survival"])
@pytest.mark.parametrize("learner", ["lasso-cost", {"name": "elastic-net", "penalty": [0.5, 0.1]}])
def test_one_path_through_all_top_k_sets_matches_separate_fits(kind, learner):
    data = make_dataset(kind)
    model = ModelSettings(steps=["impute", {"name": "top-k", "k": [1, 2, 3, 7]}], learner=learner)
    pipelines = model.recipe(kinds()[kind]).candidates(data.columns).pipelines
    alone = np.hstack([PipelineTree([one]).fit(data, 0).score(data.cases) for one in pipelines])
    np.testing.assert_allclose(
        PipelineTree(pipelines).fit(data, 0).score(data.cases), alone, atol=5e-3
    )


def test_tuning_stops_at_the_most_terms():
    data, _, _ = _problem(columns=300)
    fits = ElasticNet.fit_grid(ElasticNet(most_terms=20).candidates(), data, 0).members
    counts = [np.count_nonzero(fit.coefficients) for fit in fits]
    assert len({count for count in counts if count > 20}) == 1
