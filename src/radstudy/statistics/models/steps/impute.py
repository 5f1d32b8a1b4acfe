"""Fills in missing values."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from radstudy.cohort.table import Column
from radstudy.runtime.arrays import Floats, Ints
from radstudy.statistics.models.dataset import Cases, Dataset
from radstudy.statistics.models.fitted import Transform
from radstudy.statistics.models.parts import Step


class Impute(Step):
    """A missing value becomes the column's training median or mean."""

    is_columnwise = True
    name: Literal["impute"] = "impute"
    strategy: Literal["median", "mean"] = "median"
    """What stands in for a missing value."""
    indicators: bool = False
    """Add a 0/1 column for each set of columns that are missing together in the training rows."""

    def methods(self) -> str:
        flagged = ", and flagged by indicator columns" if self.indicators else ""
        return f"Missing values were replaced by the training {self.strategy}{flagged}."

    def fit(self, data: Dataset, seed: int) -> Transform:
        missing = np.isnan(data.values.T)
        known = len(data) - np.count_nonzero(missing, axis=1)
        if self.strategy == "mean":
            fill = np.sum(data.values.T, axis=1, where=~missing) / np.maximum(known, 1)
        else:
            ordered = np.sort(data.values.T, axis=1)  # NaN sorts last
            middle = np.column_stack([(known - 1) // 2, known // 2])
            fill = np.nan_to_num(np.take_along_axis(ordered, middle, 1).mean(axis=1))
        patchy = np.flatnonzero((known > 0) & (known < len(data)) & self.indicators)
        first_of_pattern = {missing[place].tobytes(): place for place in patchy[::-1]}
        return Filling(fill, np.array(sorted(first_of_pattern.values()), dtype=np.intp))


@dataclass(frozen=True, eq=False)
class Filling(Transform, kind="filling"):
    fill: Floats
    flagged: Ints  # the columns whose absence gets an indicator

    def apply(self, cases: Cases) -> Floats:
        missing = np.isnan(cases.values)
        filled = np.where(missing, self.fill, cases.values) if missing.any() else cases.values
        return np.vstack([filled.T, missing.T[self.flagged]]).T if len(self.flagged) else filled

    def columns_from(self, columns: tuple[Column, ...]) -> tuple[Column, ...]:
        flags = (
            replace(columns[place], name=f"{columns[place].name} is missing", indicator=True)
            for place in self.flagged
        )
        return (*columns, *flags)
