import numpy as np
import pandas as pd
import pytest
from builders import make_dataset
from scipy.special import expit

from radstudy.cohort.outcomes import Binary, Survival
from radstudy.statistics.models.learners.problem import PenalisedProblem
from radstudy.statistics.outcomes.base import kinds
from radstudy.statistics.tuning.settings import ModelSettings


@pytest.mark.parametrize("scaling", ["std", "raw"])
@pytest.mark.parametrize("mixing", [1, 0.5, 0])
@pytest.mark.parametrize("family", ["binomial", "cox_breslow"])
def test_path_matches_glmnet(shared, expected, family, mixing, scaling):
    logistic = family == "binomial"
    table = pd.read_csv(shared / f"reference/statistics/{'binary' if logistic else 'survival'}.csv")
    if logistic:
        outcome = Binary(table.y.to_numpy(bool))
    else:
        outcome = Survival(table.time.to_numpy(float), table.event.to_numpy(bool))
    values = table[[f"x{n}" for n in range(1, 13)]].to_numpy(float)
    reference = expected[f"glmnet_{family}_alpha{mixing}_{scaling}"]
    problem = PenalisedProblem(values, outcome, np.ones(12, bool), standardise=scaling == "std")
    path = problem.path(np.array(reference["lambda"]), mixing, 1e-16)
    np.testing.assert_allclose(
        [fit.coefficients for fit in path], reference["coef"], rtol=0, atol=1e-6
    )
    if logistic:
        np.testing.assert_allclose(
            [fit.intercept for fit in path], reference["intercept"], rtol=0, atol=1e-6
        )


@pytest.mark.parametrize("seed", range(4))
def test_wide_correlated_tables_reach_the_optimum(seed):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(50, 5)) @ rng.normal(size=(5, 300)) + 0.3 * rng.normal(size=(50, 300))
    values = (values - values.mean(axis=0)) / values.std(axis=0)
    event = values[:, 0] + rng.normal(size=50) > 0
    problem = PenalisedProblem(values, Binary(event), np.ones(300, bool))
    penalty = 0.02 * problem.largest_penalty(1.0)
    (fit,) = problem.path(np.array([penalty]), 1.0, 1e-15)
    pull = values.T @ (event - expit(values @ fit.coefficients + fit.intercept)) / 50
    used = fit.coefficients != 0
    np.testing.assert_allclose(pull[used], penalty * np.sign(fit.coefficients[used]), atol=1e-6)
    assert np.abs(pull[~used]).max() <= penalty + 1e-6


@pytest.mark.parametrize("kind", ["binary", "survival"])
def test_the_largest_penalty_leaves_only_clinical_terms(kind):
    data = make_dataset(kind)
    model = (
        ModelSettings(learner={"name": "elastic-net", "penalty": 1})
        .recipe(kinds()[kind])
        .fit(data, 0)
    )
    clinical = [column.clinical for column in model.predictor_columns(data.columns)]
    assert list(model.predictor.coefficients != 0) == clinical
