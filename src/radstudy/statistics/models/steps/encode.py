"""Categories to 0/1 columns."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from radstudy.cohort.table import Column
from radstudy.runtime.arrays import Floats, Ints
from radstudy.statistics.models.dataset import Cases, Dataset
from radstudy.statistics.models.fitted import Transform
from radstudy.statistics.models.parts import Step


class Encode(Step):
    """A column for each category but the commonest. Every recipe begins with this step.

    A category that the training rows lack scores as the commonest one.
    """

    is_columnwise = True
    name: Literal["encode"] = "encode"

    def fit(self, data: Dataset, seed: int) -> Transform:
        categorical = [place for place, column in enumerate(data.columns) if column.categories]
        made = []
        for place in categorical:
            values = data.values[:, place]
            codes, counts = np.unique(values[~np.isnan(values)], return_counts=True)
            made += [(place, code) for code in codes[np.argsort(-counts, kind="stable")[1:]]]
        source, code = np.array(made, dtype=np.intp).reshape(-1, 2).T
        return Encoding(np.array(categorical, dtype=np.intp), source, code)


@dataclass(frozen=True, eq=False)
class Encoding(Transform, kind="encoding"):
    categorical: Ints
    source: Ints
    code: Ints

    def apply(self, cases: Cases) -> Floats:
        if not len(self.categorical):
            return cases.values
        codes = cases.values[:, self.source]
        indicators = np.where(np.isnan(codes), np.nan, codes == self.code)
        return np.vstack([np.delete(cases.values.T, self.categorical, axis=0), indicators.T]).T

    def columns_from(self, columns: tuple[Column, ...]) -> tuple[Column, ...]:
        if not len(self.categorical):
            return columns
        made = [
            replace(
                columns[place],
                name=f"{columns[place].name} = {columns[place].categories[code]}",
                feature=columns[place].name,
                categories=(),
                indicator=True,
            )
            for place, code in zip(self.source, self.code, strict=True)
        ]
        return (*(column for column in columns if not column.categories), *made)


def predictor_of(column: Column) -> str:
    """The name of the predictor that a column stands for: "sex" for "sex = M"."""
    encoded = column.indicator and column.name.startswith(f"{column.feature} = ")
    return str(column.feature) if encoded else column.name
