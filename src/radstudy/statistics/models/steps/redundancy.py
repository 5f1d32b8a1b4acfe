"""Filters and a projection that remove redundant features without looking at the outcome.

Clinical columns pass through all of them unchanged.
"""

from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from radstudy.cohort.table import Column
from radstudy.runtime.arrays import Bools, Floats, Ints
from radstudy.statistics.models.dataset import Cases, Dataset
from radstudy.statistics.models.fitted import Transform
from radstudy.statistics.models.parts import Step, Tuned, spoken
from radstudy.statistics.models.steps.select import Selection
from radstudy.statistics.models.steps.standardize import Scaling, z_scores

Share = Annotated[float, Field(gt=0, le=1)]
_CORRELATIONS_AT_ONCE = 2**23
_DEPENDENT = 1e-7  # of a column's length; the tolerance of R's `qr`


class CorrelationFilter(Step):
    """Of each pair above the threshold, the one more correlated with all the rest goes.

    This is the rule of R's `recipes::step_corr`.
    """

    needs_known = "features"
    name: Literal["correlation-filter"] = "correlation-filter"
    threshold: Tuned[Share] = (0.9,)
    """The largest absolute correlation allowed."""
    method: Literal["pearson", "spearman"] = "pearson"
    """The kind of correlation."""

    def methods(self) -> str:
        return (
            f"Of each pair of features with an absolute {self.method.title()} correlation above "
            f"{spoken(self.threshold)}, the one with the higher mean correlation was removed."
        )

    def fit(self, data: Dataset, seed: int) -> Transform:
        values = data.feature_values
        if self.method == "spearman":
            from scipy.stats import rankdata

            values = rankdata(values, axis=0)
        return Selection.of_features(data, np.flatnonzero(~correlated(values, self.threshold[0])))


def correlated(values: Floats, threshold: float) -> Bools:
    """The columns too like one with a lower mean correlation. Of equals, the last stays."""
    unit = z_scores(values).T / np.sqrt(len(values))
    count = len(unit)
    total, above = np.empty(count), []
    blocks = np.array_split(np.arange(count), 1 + count**2 // _CORRELATIONS_AT_ONCE)
    for block in blocks:
        strength = np.abs(unit[block] @ unit.T)
        total[block] = strength.sum(axis=1)
        above.append(np.packbits(strength > threshold + 1e-14, axis=1))
    place = np.empty(count, np.intp)
    place[np.lexsort([-np.arange(count), total.round(10)])] = np.arange(count)
    return np.concatenate(
        [
            (
                np.unpackbits(bits, axis=1, count=count).view(bool) & (place < place[block, None])
            ).any(1)
            for block, bits in zip(blocks, above, strict=True)
        ]
    )


class LinearCombinations(Step):
    """A feature goes if it is a linear combination of earlier ones (caret's `findLinearCombos`)."""

    needs_known = "features"
    name: Literal["linear-combinations"] = "linear-combinations"

    def methods(self) -> str:
        return "Features that were linear combinations of earlier ones were removed."

    def fit(self, data: Dataset, seed: int) -> Transform:
        return Selection.of_features(data, independent_columns(data.feature_values))


def independent_columns(values: Floats) -> Ints:
    """Gram-Schmidt from the left. Each block is first cleared of the basis so far, in one go."""
    rows = len(values)
    basis = np.empty((min(values.shape), rows))
    kept: list[int] = []
    shortest = _DEPENDENT * np.linalg.norm(values, axis=0)
    for start in range(0, values.shape[1], rows):
        block, known = values.T[start : start + rows], basis[: len(kept)]
        block = block - block @ known.T @ known
        for place in np.flatnonzero(np.linalg.norm(block, axis=1) > shortest[start : start + rows]):
            rest, known = block[place], basis[: len(kept)]
            for _ in range(2):  # the second pass removes the rounding error of the first
                rest = rest - known @ rest @ known
            if (length := np.sqrt(rest @ rest)) > shortest[start + place]:
                basis[len(kept)] = rest / length
                kept.append(start + int(place))
    return np.array(kept, dtype=np.intp)


class Pca(Step):
    """The fewest principal components of the z-scored features that hold a share of variance."""

    needs_known = "features"
    name: Literal["pca"] = "pca"
    variance: Tuned[Share] = (0.95,)
    """The share of variance to keep."""

    def methods(self) -> str:
        return (
            "The standardised features were replaced by the principal components that held "
            f"{spoken(self.variance)} of their training variance."
        )

    def fit(self, data: Dataset, seed: int) -> Transform:
        scaling, scores = Scaling.with_scores(data.feature_values)
        axes, spread = principal_axes(scores)
        count = np.searchsorted(spread.cumsum(), self.variance[0] * spread.sum() * (1 - 1e-12)) + 1
        passed = np.flatnonzero(data.clinical)
        return Projection(passed, data.feature_positions, scaling, axes[:, :count].copy())


def principal_axes(centred: Floats) -> tuple[Floats, Floats]:
    """Unit axes (column, axis) that span the rows, and their sums of squares, largest first."""
    wide = centred.shape[1] > len(centred)
    vectors, squares = eigenvectors(centred @ centred.T if wide else centred.T @ centred)
    return centred.T @ (vectors / np.sqrt(squares)) if wide else vectors, squares


def eigenvectors(products: Floats) -> tuple[Floats, Floats]:
    """The vectors and values, largest first, without those that are only rounding error."""
    squares, vectors = np.linalg.eigh(products)
    real = np.flatnonzero(squares > 1e-11 * squares.max(initial=0))[::-1]
    return vectors[:, real], squares[real]


@dataclass(frozen=True, eq=False)
class Projection(Transform, kind="projection"):
    passed: Ints
    projected: Ints
    scaling: Scaling
    axes: Floats  # (projected column, component)

    def apply(self, cases: Cases) -> Floats:
        components = self.scaling.of(cases.values[:, self.projected]) @ self.axes
        return np.hstack([cases.values[:, self.passed], components])

    def columns_from(self, columns: tuple[Column, ...]) -> tuple[Column, ...]:
        made = (Column(f"component {n + 1}", "table") for n in range(self.axes.shape[1]))
        return (*(columns[place] for place in self.passed), *made)
