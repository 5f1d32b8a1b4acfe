"""Drops features that change when the image or its outline is disturbed, or drawn by another."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from pydantic import Field

from radstudy.cohort.table import FeatureTable
from radstudy.runtime.arrays import Array, Floats
from radstudy.runtime.errors import RadstudyError
from radstudy.runtime.settings import Several
from radstudy.statistics.models.dataset import Dataset
from radstudy.statistics.models.fitted import Transform
from radstudy.statistics.models.parts import Step
from radstudy.statistics.models.patients import first_of_each
from radstudy.statistics.models.steps.habitats import is_habitat
from radstudy.statistics.models.steps.select import Selection
from radstudy.statistics.stats.icc import icc

_FEWEST_PATIENTS = 3


class IccFilter(Step):
    """Keeps an extracted feature if its ICC(2,1) in the training patients is surely high enough.

    The columns that `habitats` makes are not measured twice, and stay.
    """

    is_columnwise = True
    needs_known = "none"
    name: Literal["icc-filter"] = "icc-filter"
    threshold: float = Field(default=0.75, gt=0, lt=1)
    """The least value for the lower 95% bound of the ICC."""
    over: Several[Literal["perturbations", "readers"]] = ()
    """What a feature must withstand; by default, each of the two that the study has."""

    def methods(self) -> str:
        return self._sentence(self.over or ("perturbations",))

    def methods_for(self, data: Dataset) -> list[str]:
        return [self._sentence(self.tests(data))]

    def _sentence(self, tests: Sequence[str]) -> str:
        words = {
            "perturbations": "over the perturbed images",
            "readers": "between the two readers' masks",
        }
        return (
            "Features were removed if the lower 95% bound of their ICC(2,1) "
            f"{' or '.join(words[test] for test in tests)} of the training patients was below "
            f"{self.threshold:g}."
        )

    def tests(self, data: Dataset) -> tuple[str, ...]:
        """What `over` stands for in these cases."""
        has = {"perturbations": has_perturbations(data), "readers": data.second_reader is not None}
        return self.over or tuple(test for test in has if has[test])

    def lacks(self, data: Dataset) -> str | None:
        if not (tests := self.tests(data)):
            return "it needs images, with at least two features.perturbations or mask.second_reader"
        if "perturbations" in tests and not has_perturbations(data):
            return "it needs images, with at least two features.perturbations"
        read = len(np.unique(data.patient[data.read_twice]))
        if "readers" in tests and read < _FEWEST_PATIENTS:
            return (
                f"it needs mask.second_reader for at least {_FEWEST_PATIENTS} patients of every "
                f"training set, and finds {read}"
            )
        return None

    def fit(self, data: Dataset, seed: int) -> Transform:
        judged = np.array([c.source == "image" and not is_habitat(c) for c in data.columns])
        if self.tests(data) and not judged.any():
            return StableSelection(np.arange(len(judged)), np.full(len(judged), np.nan))
        if why := self.lacks(data):
            raise RadstudyError(f"the step 'icc-filter' cannot run: {why}")
        bounds = [
            reader_agreement(data, data.patient) if test == "readers" else stability(data)
            for test in self.tests(data)
        ]
        lowest = np.min(bounds, axis=0)[1]
        kept = np.flatnonzero(~judged | (lowest >= self.threshold))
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


def has_perturbations(data: Dataset) -> bool:
    return data.perturbed is not None and len(data.perturbed) >= 2


def stability(data: Dataset) -> Floats:
    """(3, column): the ICC over the perturbations, and its bounds."""
    assert data.perturbed is not None
    return _icc_where_known(data.perturbed[:, first_of_each(data.patient)])


def reader_agreement(data: Dataset | FeatureTable, patient: Array) -> Floats:
    """(3, column): the ICC between the two readers, and its bounds. A patient counts once."""
    assert data.second_reader is not None
    rows = np.flatnonzero(~np.isnan(data.second_reader).all(axis=1))
    rows = rows[first_of_each(patient[rows])]
    return _icc_where_known(np.array([data.values[rows], data.second_reader[rows]]))


def _icc_where_known(ratings: Floats) -> Floats:
    """Of each column of (rater, patient, column), from the patients who have it from every rater.

    It is NaN for a column that is constant, or known in too few patients.
    """
    result = np.full((3, ratings.shape[2]), np.nan)
    alike: dict[bytes, list[int]] = {}
    complete = ~np.asarray(np.isnan(ratings).any(axis=0)).T
    for place, known in enumerate(complete):
        alike.setdefault(known.tobytes(), []).append(place)
    for places in alike.values():
        if (known := complete[places[0]]).sum() >= _FEWEST_PATIENTS:
            result[:, places] = icc(ratings[:, :, places][:, known])
    return result
