"""Fills in missing values."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from radstudy.runtime.arrays import Floats
from radstudy.statistics.models.dataset import Cases, Dataset
from radstudy.statistics.models.fitted import Transform
from radstudy.statistics.models.parts import Step


class Impute(Step):
    """A missing value becomes the column's training median."""

    name: Literal["impute"] = "impute"

    def fit(self, data: Dataset, seed: int) -> Transform:
        ordered = np.sort(data.values.T, axis=1)  # NaN sorts last
        known = len(data) - np.count_nonzero(np.isnan(ordered), axis=1)
        middle = np.take_along_axis(ordered, np.column_stack([(known - 1) // 2, known // 2]), 1)
        return Filling(np.nan_to_num(middle.mean(axis=1)))


@dataclass(frozen=True, eq=False)
class Filling(Transform, kind="filling"):
    fill: Floats

    def apply(self, cases: Cases) -> Floats:
        missing = np.isnan(cases.values)
        return np.where(missing, self.fill, cases.values) if missing.any() else cases.values
