"""Rank normalisation, which tames the skew and outliers of radiomic features."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import ndtri

from radstudy.runtime.arrays import Bools, Floats, kernel
from radstudy.statistics.models.dataset import Cases, Dataset
from radstudy.statistics.models.fitted import Transform
from radstudy.statistics.models.parts import Step

_KNOTS = 64  # a power of two, for the search in `_interpolate`


class Rank(Step):
    """A value becomes the normal score of its rank among the training rows."""

    is_columnwise = True
    name: Literal["rank"] = "rank"

    def methods(self) -> str:
        return "Each predictor was replaced by the normal score of its rank in the training rows."

    def fit(self, data: Dataset, seed: int) -> Transform:
        ordered = np.sort(data.values.T, axis=1)
        ranks = np.linspace(0, len(data) - 1, _KNOTS).round().astype(np.intp)
        knots = ordered.take(ranks, axis=1)
        unchanged = np.array([column.indicator for column in data.columns], dtype=bool)
        return Ranking(knots, ndtri((_tied_ranks(knots, ranks * 1.0) + 0.5) / len(data)), unchanged)


@dataclass(frozen=True, eq=False)
class Ranking(Transform, kind="ranking"):
    """Linear between the training quantiles `knots`, and flat beyond them."""

    knots: Floats  # (column, knot)
    scores: Floats
    unchanged: Bools

    def is_sound(self) -> bool:
        return self.knots.shape == self.scores.shape == (len(self.unchanged), _KNOTS)

    def apply(self, cases: Cases) -> Floats:
        if cases.values.shape[1] != len(self.knots):
            raise ValueError("the ranks were fitted on other columns")
        ranked = _interpolate(np.ascontiguousarray(cases.values.T), self.knots, self.scores).T
        ranked[:, self.unchanged] = cases.values[:, self.unchanged]
        return ranked


@kernel
def _tied_ranks(knots: Floats, ranks: Floats) -> Floats:
    """Equal knots share their middle rank."""
    tied = np.empty(knots.shape)
    for column in range(len(knots)):
        first = 0
        for knot in range(1, _KNOTS + 1):
            if knot == _KNOTS or knots[column, knot] != knots[column, first]:
                for member in range(first, knot):
                    tied[column, member] = (ranks[first] + ranks[knot - 1]) / 2
                first = knot
    return tied


@kernel
def _interpolate(values: Floats, knots: Floats, scores: Floats) -> Floats:
    """`np.interp` for every column in one call."""
    result = np.empty(values.shape)
    for column in range(len(values)):
        at, score = knots[column], scores[column]
        for row in range(values.shape[1]):
            value = min(max(values[column, row], at[0]), at[_KNOTS - 1])
            below = 0
            for halving in range(1, 7):
                step = _KNOTS >> halving
                below += step * (at[below + step] <= value)
            above = min(below + 1, _KNOTS - 1)
            share = (value - at[below]) / max(at[above] - at[below], 1e-300)
            result[column, row] = score[below] + share * (score[above] - score[below])
    return result
