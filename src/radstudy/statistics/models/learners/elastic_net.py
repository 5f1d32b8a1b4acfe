"""Penalised logistic and Cox regression, on standardised columns. Clinical ones go unpenalised."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt

from radstudy.runtime.arrays import Bools, Floats, Ints
from radstudy.statistics.models.dataset import Dataset
from radstudy.statistics.models.fitted import Predictors
from radstudy.statistics.models.learners.linear import LinearGrid
from radstudy.statistics.models.learners.problem import FINAL_TOLERANCE, TUNING_TOLERANCE, Problem
from radstudy.statistics.models.parts import Learner, Tuned, spoken

_MOST_TERMS = 150


def _shares(largest: float, smallest: float, count: int) -> tuple[float, ...]:
    return tuple(float(f"{share:.3g}") for share in np.geomspace(largest, smallest, count))


class Penalised(Learner):
    """A learner whose candidates lie on paths of the one solver."""

    @abstractmethod
    def point(self) -> tuple[float, float]:
        """A candidate's mixing, and its penalty in the learner's own unit."""

    @classmethod
    def unit(cls, problem: Problem, mixing: float, cases: int, among: Bools | None) -> float:
        """glmnet's lambda for a penalty of 1, when only the columns `among` may be used."""
        return problem.largest_penalty(mixing, among)

    def term_limit(self, cases: int) -> int | None:
        return None

    @classmethod
    def fit_grid(cls, candidates: Sequence[Self], data: Dataset, seed: int) -> Predictors:
        problem = Problem(data.values, data.outcome, ~data.clinical)
        tolerance = FINAL_TOLERANCE if len(candidates) == 1 else TUNING_TOLERANCE
        terms = np.empty((len(candidates), len(data.columns) + 1))
        for (mixing, limit), (positions, penalties) in _paths(candidates, len(data)).items():
            penalties = penalties * cls.unit(problem, mixing, len(data), None)
            terms[positions] = problem.terms(penalties, mixing, tolerance, most_terms=limit)
        return LinearGrid.of(terms, problem.link)

    @classmethod
    def fit_on_subsets(
        cls, candidates: Sequence[Self], data: Dataset, subsets: Sequence[Ints]
    ) -> Predictors | None:
        """One path winds through the subsets and back again, for one penalty after another.

        From one top-k set to the next, the new column seldom enters, and then nothing is solved.
        """
        allowed = np.zeros((len(subsets), len(data.columns)), dtype=bool)
        for row, subset in zip(allowed, subsets, strict=True):
            row[subset] = True
        used, limit = np.flatnonzero(allowed.any(axis=0)), candidates[0].term_limit(len(data))
        if not allowed[:, data.clinical].all() or len(used) > (limit or len(data)) + len(data):
            return None
        problem = Problem(data.values[:, used], data.outcome, ~data.clinical[used])
        allowed = allowed[:, used]
        terms = np.empty((len(subsets), len(candidates), len(used) + 1))
        for (mixing, _), (positions, penalties) in _paths(candidates, len(data)).items():
            units = np.array([cls.unit(problem, mixing, len(data), among) for among in allowed])
            point, subset = np.indices((len(positions), len(subsets)))
            subset[1::2] = subset[1::2, ::-1]
            point, subset = point.ravel(), subset.ravel()
            terms[subset, positions[point]] = problem.terms(
                penalties[point] * units[subset], mixing, TUNING_TOLERANCE, allowed[subset]
            )
        flat = terms.reshape(-1, len(used) + 1)
        return LinearGrid.of(flat, problem.link, used, len(data.columns))


def _paths(
    candidates: Sequence[Penalised], cases: int
) -> dict[tuple[float, int | None], tuple[Ints, Floats]]:
    """By mixing and limit on terms: the candidates' positions and penalties, largest first."""
    paths: dict[tuple[float, int | None], list[tuple[float, int]]] = {}
    for position, candidate in enumerate(candidates):
        mixing, penalty = candidate.point()
        paths.setdefault((mixing, candidate.term_limit(cases)), []).append((-penalty, position))
    ordered = {key: np.array(sorted(points)).T for key, points in paths.items()}
    return {key: (places.astype(np.intp), -falls) for key, (falls, places) in ordered.items()}


def _sentence(kind: str, penalty: str) -> str:
    return (
        f"{kind} regression (logistic for a diagnosis, Cox for survival; {penalty}) was fitted, "
        "with no penalty on clinical predictors."
    )


class ElasticNet(Penalised):
    """Regression with a mix of the LASSO's and ridge's penalties."""

    name: Literal["elastic-net"] = "elastic-net"
    mixing: Tuned[Annotated[float, Field(ge=0, le=1)]] = (0.2,)
    """From 0 (ridge) to 1 (LASSO)."""
    penalty: Tuned[PositiveFloat] = _shares(0.7, 0.02, 16)
    """As a share of the least penalty that leaves every feature out."""
    most_terms: PositiveInt | None = None
    """Tuning stops at models with more features; by default 150, or a third of the cases."""

    def point(self) -> tuple[float, float]:
        return self.mixing[0], self.penalty[0]

    def term_limit(self, cases: int) -> int | None:
        return self.most_terms or max(_MOST_TERMS, cases // 3)

    def methods(self) -> str:
        penalty = f"penalty {spoken(self.penalty)} times the least that removes every feature"
        return _sentence("Elastic-net", f"mixing {spoken(self.mixing)}; {penalty}")


class Lasso(Penalised):
    """Regression with a penalty on the sizes of the coefficients, which sets many to 0."""

    name: Literal["lasso"] = "lasso"
    penalty: Tuned[PositiveFloat] = _shares(1, 0.02, 20)
    """As a share of the least penalty that leaves every feature out."""

    def point(self) -> tuple[float, float]:
        return 1.0, self.penalty[0]

    def methods(self) -> str:
        penalty = f"penalty {spoken(self.penalty)} times the least that removes every feature"
        return _sentence("LASSO", penalty)


class LassoByCost(Penalised):
    """The LASSO, with its penalty given as scikit-learn's C."""

    name: Literal["lasso-cost"] = "lasso-cost"
    cost: Tuned[PositiveFloat] = (0.03, 0.1, 0.3, 1.0, 3.0)
    """The weight of the summed log-loss against the sizes of the coefficients."""

    def point(self) -> tuple[float, float]:
        return 1.0, 1 / self.cost[0]

    @classmethod
    def unit(cls, problem: Problem, mixing: float, cases: int, among: Bools | None) -> float:
        return 1 / cases

    def methods(self) -> str:
        return _sentence("LASSO", f"C {spoken(self.cost)}")


class Ridge(Penalised):
    """Regression with a penalty on the squares of the coefficients."""

    name: Literal["ridge"] = "ridge"
    penalty: Tuned[PositiveFloat] = _shares(10, 1e-4, 16)
    """As a share of 100 times the least LASSO penalty that leaves every feature out."""

    def point(self) -> tuple[float, float]:
        return 0.0, self.penalty[0]

    def methods(self) -> str:
        return _sentence("Ridge", f"relative penalty {spoken(self.penalty)}")
