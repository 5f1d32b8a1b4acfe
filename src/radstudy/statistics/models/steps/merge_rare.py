"""Rare categories become one."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from pydantic import PositiveInt

from radstudy.cohort.table import Column
from radstudy.runtime.arrays import Bools, Floats, Ints
from radstudy.statistics.models.dataset import Cases, Dataset
from radstudy.statistics.models.fitted import Transform
from radstudy.statistics.models.parts import Step

OTHER = "Other"


class MergeRare(Step):
    """Categories with few training patients merge into "Other", if there are at least two."""

    is_columnwise = True
    reads_categories = True
    needs_known = "none"
    name: Literal["merge-rare"] = "merge-rare"
    fewest: PositiveInt = 5
    """The patients that a category needs to stand alone."""

    def methods(self) -> str:
        return f'Categories with under {self.fewest} training patients were merged into "{OTHER}".'

    def fit(self, data: Dataset, seed: int) -> "Merging":
        places, merged = [], []
        for place, column in enumerate(data.columns):
            rare = [
                name.casefold() == OTHER.casefold()
                or len(set(data.patient[data.values[:, place] == code])) < self.fewest
                for code, name in enumerate(column.categories)
            ]
            if sum(rare) > 1:
                places.append(place)
                merged.append(np.array(rare))
        return Merging(np.array(places, dtype=np.intp), tuple(merged))


@dataclass(frozen=True, eq=False)
class Merging(Transform, kind="merging"):
    places: Ints
    rare: tuple[Bools, ...]  # for each of those columns, a flag for each category

    def apply(self, cases: Cases) -> Floats:
        values = cases.values.copy(order="F") if len(self.places) else cases.values
        for place, rare in zip(self.places, self.rare, strict=True):
            new_code = np.where(rare, (~rare).sum(), (~rare).cumsum() - 1)
            known = ~np.isnan(values[:, place])
            values[known, place] = new_code[values[known, place].astype(np.intp)]
        return values

    def columns_from(self, columns: tuple[Column, ...]) -> tuple[Column, ...]:
        changed = list(columns)
        for place, rare in zip(self.places, self.rare, strict=True):
            common = np.array(columns[place].categories)[~rare].tolist()
            changed[place] = replace(columns[place], categories=(*common, OTHER))
        return tuple(changed)
