"""Penalised logistic and Cox regression."""

from collections.abc import Sequence
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, PositiveFloat

from radstudy.cohort.outcomes import Outcome, Survival
from radstudy.runtime.arrays import Bools, Floats
from radstudy.runtime.errors import RadstudyError
from radstudy.statistics.models.dataset import Dataset
from radstudy.statistics.models.fitted import Predictor, Predictors
from radstudy.statistics.models.learners.linear import Linear
from radstudy.statistics.models.learners.path import solve_path
from radstudy.statistics.models.parts import Learner, Tuned

_PENALTY_SHARES = tuple(float(f"{share:.3g}") for share in np.geomspace(1, 0.02, 20))
_FINITE_RIDGE = 1e-4  # keeps an unpenalised coefficient finite when it separates the outcome
_TUNING_TOLERANCE, _FINAL_TOLERANCE = 1e-6, 1e-13


class ElasticNet(Learner):
    """Logistic or Cox regression on standardised columns. Clinical ones are not penalised."""

    name: Literal["elastic-net"] = "elastic-net"
    mixing: Tuned[Annotated[float, Field(ge=0, le=1)]] = (0.5,)
    """From 0 (ridge) to 1 (LASSO)."""
    penalty: Tuned[PositiveFloat] = _PENALTY_SHARES
    """As a share of the least penalty that leaves every feature out."""

    @classmethod
    def fit_grid(cls, candidates: Sequence[Self], data: Dataset, seed: int) -> Predictors:
        penalised = np.array([not column.clinical for column in data.columns], dtype=bool)
        problem = Problem(data.values, data.outcome, penalised)
        fitted: dict[tuple[float, float], Predictor] = {}
        for mixing in {candidate.mixing[0] for candidate in candidates}:
            shares = sorted({c.penalty[0] for c in candidates if c.mixing[0] == mixing})[::-1]
            tolerance = _FINAL_TOLERANCE if len(shares) == 1 else _TUNING_TOLERANCE
            path = problem.path(
                np.array(shares) * problem.largest_penalty(mixing), mixing, tolerance
            )
            fitted |= {(mixing, share): fit for share, fit in zip(shares, path, strict=True)}
        return Predictors([fitted[c.mixing[0], c.penalty[0]] for c in candidates])


class Problem:
    """A table laid out for the path solver, with the fit of its unpenalised columns."""

    def __init__(
        self, values: Floats, outcome: Outcome, penalised: Bools, standardise: bool = True
    ) -> None:
        self._centre = values.mean(axis=0)
        if np.isnan(self._centre).any():
            raise RadstudyError("the learner met missing values. Add 'impute' to model.steps.")
        self._logistic = not isinstance(outcome, Survival)
        order, self._risk_set_end = np.arange(len(values)), np.empty(0, np.intp)
        if isinstance(outcome, Survival):
            order = np.argsort(-outcome.time, kind="stable")
            event_times = np.unique(-outcome.time[outcome.event])
            self._risk_set_end = np.searchsorted(-outcome.time[order], event_times, "right")
            if not len(event_times):
                raise RadstudyError("there are no events among the training cases")
        self._event = outcome.event[order] * 1.0
        # The last column is the intercept, which a Cox model has no use for.
        self._columns = np.full((values.shape[1] + 1, len(values)), float(self._logistic))
        features = np.take(values.T, order, axis=1, out=self._columns[:-1], mode="clip")
        features -= self._centre[:, None]
        spread = np.sqrt(np.vecdot(features, features) / len(values))
        varies = spread > 1e-13 * np.abs(self._centre)
        self._scale = np.where(varies, spread if standardise else 1.0, np.inf)
        features /= self._scale[:, None]
        self._penalised = np.append(penalised, False)
        self._ridge = np.append(~penalised * _FINITE_RIDGE, 0.0)
        left_out = self._penalised[None] * 1e300
        start, self._pull = self._solve(
            left_out, self._ridge[None], np.zeros(len(self._columns)), _FINAL_TOLERANCE
        )
        self._start = start[0]

    def largest_penalty(self, mixing: float) -> float:
        """The least penalty at which every penalised coefficient is 0 (or, for ridge, near it)."""
        return float(
            np.abs(self._pull[self._penalised]).max(initial=0) * (1 + 1e-6) / max(mixing, 0.01)
        )

    def path(self, penalties: Floats, mixing: float, tolerance: float) -> list[Linear]:
        """The fit at each of glmnet's lambdas, which should fall."""
        strength = penalties[:, None] * self._penalised
        path, _ = self._solve(
            strength * mixing, strength * (1 - mixing) + self._ridge, self._start, tolerance
        )
        coefficients = path[:, :-1] / self._scale
        intercepts = path[:, -1] - coefficients @ self._centre
        link: Literal["logistic", "identity"] = "logistic" if self._logistic else "identity"
        return [
            Linear(row, float(b), link) for row, b in zip(coefficients, intercepts, strict=True)
        ]

    def _solve(
        self, l1: Floats, l2: Floats, start: Floats, tolerance: float
    ) -> tuple[Floats, Floats]:
        return solve_path(self._columns, self._event, self._risk_set_end, l1, l2, start, tolerance)
