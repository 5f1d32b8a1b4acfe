"""Plain linear and logistic regression, for few columns."""

from collections.abc import Sequence
from typing import Literal, Self

import numpy as np

from radstudy.statistics.models.dataset import Dataset
from radstudy.statistics.models.fitted import Predictors
from radstudy.statistics.models.learners.linear import Linear
from radstudy.statistics.models.learners.problem import FINAL_TOLERANCE, PenalisedProblem
from radstudy.statistics.models.parts import Learner
from radstudy.statistics.models.steps.standardize import Scaling

_FINITE_RIDGE = 1e-5


class LeastSquares(Learner):
    """Linear regression on a number, or on the 0/1 label.

    A label's score is a logistic curve of the fitted value, so it stays within 0 to 1 and gives
    the same order. Before calibration, the two touch at 0.5.
    """

    losses = ("logistic", "squared")
    has_likelihood = False
    name: Literal["linear"] = "linear"

    def methods_for(self, data: Dataset) -> list[str]:
        target = " on the 0/1 label" * (data.kind.loss == "logistic")
        return [f"Linear regression{target} was fitted by least squares."]

    @classmethod
    def fit_grid(cls, candidates: Sequence[Self], data: Dataset, seed: int) -> Predictors:
        scaling, scores = Scaling.with_scores(data.values)
        (target,) = data.kind.series(data.outcome)
        slopes = np.linalg.lstsq(scores, target - target.mean(), 1e-9)[0] * scaling.factor
        fit = Linear(slopes, float(target.mean() - slopes @ scaling.centre), "identity")
        return Predictors(
            [fit.rescaled(4, -2) if data.kind.loss == "logistic" else fit] * len(candidates)
        )


class Logistic(Learner):
    """Logistic regression. A minute ridge keeps it finite where the classes can be separated."""

    losses = ("logistic",)
    name: Literal["logistic"] = "logistic"

    def methods(self) -> str:
        return "Logistic regression was fitted by maximum likelihood."

    @classmethod
    def fit_grid(cls, candidates: Sequence[Self], data: Dataset, seed: int) -> Predictors:
        problem = PenalisedProblem(
            data.values, data.outcome, np.ones(len(data.columns), dtype=bool)
        )
        fit = problem.path(np.array([_FINITE_RIDGE]), 0.0, FINAL_TOLERANCE)
        return Predictors(fit * len(candidates))
