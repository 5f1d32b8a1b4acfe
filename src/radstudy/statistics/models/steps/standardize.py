"""Z-scores."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from radstudy.runtime.arrays import Floats
from radstudy.statistics.models.dataset import Cases, Dataset
from radstudy.statistics.models.fitted import Transform
from radstudy.statistics.models.parts import Step


class Standardize(Step):
    """Each column gets mean 0 and standard deviation 1 in the training rows."""

    is_columnwise = True
    name: Literal["standardize"] = "standardize"

    def methods(self) -> str:
        return "Predictors were standardised with the training mean and standard deviation."

    def fit(self, data: Dataset, seed: int) -> Transform:
        return Scaling.fit(data.values)


@dataclass(frozen=True, eq=False)
class Scaling(Transform, kind="scaling"):
    centre: Floats
    factor: Floats  # 0 for a column that was constant

    @classmethod
    def fit(cls, values: Floats) -> Self:
        return cls.with_scores(values)[0]

    @classmethod
    def with_scores(cls, values: Floats) -> tuple[Self, Floats]:
        """The scaling of `values`, and their z-scores."""
        scores = values.copy(order="K")
        return cls.in_place(scores), scores

    @classmethod
    def in_place(cls, values: Floats) -> Self:
        """The scaling of `values`, which become their z-scores."""
        centre = values.mean(axis=0)
        values -= centre
        spread = np.sqrt(np.vecdot(values.T, values.T) / len(values))
        factor = 1 / np.where(spread > 1e-13 * np.abs(centre), spread, np.inf)
        values *= factor
        return cls(centre, factor)

    def of(self, values: Floats) -> Floats:
        return (values - self.centre) * self.factor

    def apply(self, cases: Cases) -> Floats:
        return self.of(cases.values)


def z_scores(values: Floats) -> Floats:
    """A constant column becomes 0."""
    return Scaling.with_scores(values)[1]
