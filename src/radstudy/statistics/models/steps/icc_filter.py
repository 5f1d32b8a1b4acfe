"""Drops features that change when the image or its outline is slightly disturbed."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from pydantic import Field

from radstudy.runtime.arrays import Floats
from radstudy.runtime.errors import RadstudyError
from radstudy.statistics.models.dataset import Dataset
from radstudy.statistics.models.fitted import Transform
from radstudy.statistics.models.parts import Step
from radstudy.statistics.models.patients import first_of_each
from radstudy.statistics.models.steps.select import Selection
from radstudy.statistics.stats.icc import icc

_FEWEST_PATIENTS = 3


class IccFilter(Step):
    """Keeps an extracted feature if its ICC(2,1) over the perturbations is surely high enough."""

    is_columnwise = True
    name: Literal["icc-filter"] = "icc-filter"
    threshold: float = Field(default=0.75, gt=0, lt=1)
    """The least value for the lower 95% bound of the ICC."""

    def methods(self) -> str:
        return (
            "Features were removed if the lower 95% bound of their ICC(2,1) over the perturbed "
            f"images of the training patients was below {self.threshold:g}."
        )

    def lacks(self, data: Dataset) -> str | None:
        if data.perturbed is None or len(data.perturbed) < 2:
            return "it needs images, with at least two features.perturbations"
        return None

    def fit(self, data: Dataset, seed: int) -> Transform:
        if why := self.lacks(data):
            raise RadstudyError(f"the step 'icc-filter' cannot run: {why}")
        extracted = np.array([column.source == "image" for column in data.columns], dtype=bool)
        lowest = stability(data)[1]
        kept = np.flatnonzero(~extracted | (lowest >= self.threshold))
        if not len(kept):
            raise RadstudyError(
                f"no feature is stable: every ICC may be below {self.threshold:g}. Lower the "
                "threshold of 'icc-filter', or add patients."
            )
        return StableSelection(kept, lowest[kept])


@dataclass(frozen=True, eq=False)
class StableSelection(Selection, kind="stable-selection"):
    def on_dataset(self, data: Dataset) -> Dataset:
        """The perturbations have served, so later steps are spared them."""
        return super().on_dataset(replace(data, perturbed=None))


def stability(data: Dataset) -> Floats:
    """(3, column): the ICC and its bounds, from the patients who have it in every perturbation.

    It is NaN for a column that is constant, or known in too few patients.
    """
    assert data.perturbed is not None
    ratings = data.perturbed[:, first_of_each(data.patient)]
    result = np.full((3, len(data.columns)), np.nan)
    alike: dict[bytes, list[int]] = {}
    complete = ~np.asarray(np.isnan(ratings).any(axis=0)).T
    for place, known in enumerate(complete):
        alike.setdefault(known.tobytes(), []).append(place)
    for places in alike.values():
        if (known := complete[places[0]]).sum() >= _FEWEST_PATIENTS:
            result[:, places] = icc(ratings[:, :, places][:, known])
    return result
