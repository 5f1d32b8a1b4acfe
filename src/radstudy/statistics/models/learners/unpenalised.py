"""Plain linear and logistic regression, for a diagnosis from few columns."""

from collections.abc import Sequence
from typing import Literal, Self

import numpy as np

from radstudy.cohort.outcomes import Binary
from radstudy.statistics.models.dataset import Dataset
from radstudy.statistics.models.fitted import Predictors
from radstudy.statistics.models.learners.linear import Linear
from radstudy.statistics.models.learners.problem import FINAL_TOLERANCE, PenalisedProblem
from radstudy.statistics.models.parts import Learner
from radstudy.statistics.models.steps.standardize import Scaling

_FINITE_RIDGE = 1e-5


class LeastSquares(Learner):
    """Linear regression on the 0/1 label.

    The score is a logistic curve of the fitted value, so it stays within 0 to 1 and gives the same
    order. Before calibration, the two touch at 0.5.
    """

    losses = ("logistic",)
    has_likelihood = False
    name: Literal["linear"] = "linear"

    def methods(self) -> str:
        return "Linear regression on the 0/1 label was fitted by least squares."

    @classmethod
    def fit_grid(cls, candidates: Sequence[Self], data: Dataset, seed: int) -> Predictors:
        scaling, scores = Scaling.with_scores(data.values)
        share = Binary.of(data.outcome).event.mean()
        slopes = (
            np.linalg.lstsq(scores, Binary.of(data.outcome).event - share, 1e-9)[0] * scaling.factor
        )
        intercept = float(share - slopes @ scaling.centre)
        return Predictors([Linear(4 * slopes, 4 * intercept - 2, "logistic")] * len(candidates))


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
