"""Support vector machines, and the kernel expansion that they fit."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np
from pydantic import PositiveFloat, PositiveInt

from radstudy.cohort.outcomes import Binary
from radstudy.runtime.arrays import Floats, Ints
from radstudy.runtime.storable import Storable
from radstudy.statistics.models.dataset import Dataset
from radstudy.statistics.models.fitted import Deferred, Predictor, Predictors
from radstudy.statistics.models.learners.linear import Link, linked
from radstudy.statistics.models.parts import Learner, Tuned, spoken
from radstudy.statistics.models.steps.standardize import Scaling

_MOST_ITERATIONS = 10_000  # for each case; only a hopeless candidate gets that far


@dataclass(frozen=True)
class Kernel(Storable, kind="kernel"):
    """exp(-gamma |x - y|^2) or, with a degree, (gamma x.y + 1)^degree."""

    gamma: float
    degree: int | None = None

    def of(self, products: Floats, squared_distances: Floats) -> Floats:
        if self.degree is None:
            return np.asarray(np.exp(-self.gamma * squared_distances))
        return (self.gamma * products + 1) ** self.degree


def geometry(rows: Floats, others: Floats) -> tuple[Floats, Floats]:
    """The products and squared distances of two sets of rows, from which any kernel follows."""
    products = rows @ others.T
    return products, np.vecdot(rows, rows)[:, None] + np.vecdot(others, others) - 2 * products


@dataclass(frozen=True, eq=False)
class KernelExpansion(Predictor, kind="kernel-expansion"):
    """It holds standardised rows of training patients, as `support`."""

    scaling: Scaling
    support: Floats
    weights: Floats
    intercept: float
    kernel: Kernel
    link: Link

    @property
    def patient_rows(self) -> int:
        return len(self.support)

    def score(self, values: Floats) -> Floats:
        similarity = self.kernel.of(*geometry(self.scaling.of(values), self.support))
        return linked(np.vecdot(similarity, self.weights) + self.intercept, self.link)

    def rescaled(self, slope: float, shift: float) -> Self:
        intercept = slope * self.intercept + shift
        return replace(self, weights=slope * self.weights, intercept=intercept, link="logistic")


Solver = Callable[[Floats, int], tuple[Floats, float]]
"""From the kernel matrix and a candidate's position: a weight for each row, and the intercept."""


@dataclass(frozen=True, eq=False)
class KernelGrid(Predictors):
    """Fits on the same rows, which are scored from one table of products."""

    scaling: Scaling
    rows: Floats
    weights: Floats  # (training row, member)
    intercepts: Floats
    kernels: dict[Kernel, list[int]]  # the members that use each
    link: Link

    @classmethod
    def fit(cls, values: Floats, kernels: Sequence[Kernel], solve: Solver, link: Link) -> Self:
        """One member for each of `kernels`. Each distinct kernel matrix is computed once."""
        scaling, rows = Scaling.with_scores(values)
        shared: dict[Kernel, list[int]] = {}
        for position, kernel in enumerate(kernels):
            shared.setdefault(kernel, []).append(position)
        weights, intercepts = np.empty((len(rows), len(kernels))), np.empty(len(kernels))
        pairs = geometry(rows, rows)
        with _without_checks():
            for kernel, positions in shared.items():
                matrix = kernel.of(*pairs)
                for position in positions:
                    weights[:, position], intercepts[position] = solve(matrix, position)

        def member(position: int) -> Predictor:
            used = np.flatnonzero(weights[:, position])
            terms = rows[used], weights[used, position], float(intercepts[position])
            return KernelExpansion(scaling, *terms, kernels[position], link)

        members = Deferred(len(kernels), member)
        return cls(members, scaling, rows, weights, intercepts, shared, link)

    def scores(self, values: Floats) -> Floats:
        pairs = geometry(self.scaling.of(values), self.rows)
        scores = np.empty((len(values), len(self.intercepts)))
        for kernel, positions in self.kernels.items():
            scores[:, positions] = kernel.of(*pairs) @ self.weights[:, positions]
        return linked(scores + self.intercepts, self.link)


@contextmanager
def _without_checks() -> Iterator[None]:
    """scikit-learn's checks cost more than a fit here, and an early stop is no cause for alarm."""
    import warnings

    from sklearn import config_context
    from sklearn.exceptions import ConvergenceWarning

    with (
        config_context(assume_finite=True, skip_parameter_validation=True),
        warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
    ):
        yield


def _classify(matrix: Floats, label: Ints, cost: float) -> tuple[Floats, float]:
    from sklearn.svm import SVC

    weights = np.zeros(len(label))
    if label.min() == label.max():
        return weights, 2.0 * label[0] - 1
    machine = SVC(C=cost, kernel="precomputed", max_iter=_MOST_ITERATIONS * len(label))
    machine.fit(matrix, label)
    weights[machine.support_] = machine.dual_coef_[0]
    return weights, float(machine.intercept_[0])


class Svm(Learner):
    """Its decision values stand in for log odds, until the chosen fit is calibrated."""

    losses = ("logistic",)
    has_likelihood = False
    cost: Tuned[PositiveFloat] = (0.0625, 0.25, 1.0, 4.0, 16.0)
    """The price of a case on the wrong side of the margin."""
    scale: Tuned[PositiveFloat] = (0.1, 0.3, 1.0)
    """The kernel's gamma, times the number of columns."""

    def kernel(self, columns: int) -> Kernel:
        return Kernel(self.scale[0] / columns)

    @classmethod
    def fit_grid(cls, candidates: Sequence[Self], data: Dataset, seed: int) -> Predictors:
        label = Binary.of(data.outcome).event.astype(np.intp)
        kernels = [candidate.kernel(len(data.columns) or 1) for candidate in candidates]
        slack: dict[Kernel, tuple[Floats, float]] = {}

        def solve(matrix: Floats, position: int) -> tuple[Floats, float]:
            # A fit whose weights are all below the cost serves for every cost above them.
            kernel, cost = kernels[position], candidates[position].cost[0]
            if kernel in slack and np.abs(slack[kernel][0]).max() < cost:
                return slack[kernel]
            fit = _classify(matrix, label, cost)
            if np.abs(fit[0]).max() < cost:
                slack[kernel] = fit
            return fit

        return KernelGrid.fit(data.values, kernels, solve, "logistic")


class RadialSvm(Svm):
    """A support vector machine with a radial kernel, on standardised columns."""

    name: Literal["svm-radial"] = "svm-radial"

    def methods(self) -> str:
        return (
            f"A support vector machine with a radial kernel (cost {spoken(self.cost)}; gamma "
            f"{spoken(self.scale)} over the number of predictors) was fitted."
        )


class PolynomialSvm(Svm):
    """A support vector machine with a polynomial kernel, on standardised columns."""

    name: Literal["svm-polynomial"] = "svm-polynomial"
    degree: Tuned[PositiveInt] = (1, 2, 3)
    """The power of the kernel."""

    def kernel(self, columns: int) -> Kernel:
        return Kernel(self.scale[0] / columns, self.degree[0])

    def methods(self) -> str:
        return (
            f"A support vector machine with a polynomial kernel (cost {spoken(self.cost)}; degree "
            f"{spoken(self.degree)}; gamma {spoken(self.scale)} over the number of predictors) "
            "was fitted."
        )
