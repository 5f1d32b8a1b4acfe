"""The simple models that a radiomic one has to beat."""

from dataclasses import replace

import numpy as np

from radstudy.cohort.table import Column
from radstudy.runtime.arrays import Floats
from radstudy.statistics.models.dataset import Dataset
from radstudy.statistics.outcomes.base import Kind
from radstudy.statistics.tuning.search import Search
from radstudy.statistics.tuning.settings import ModelSettings


def baseline_recipe(name: str, kind: Kind) -> Search:
    """The default recipe. Baseline columns count as clinical, so no penalty is left to tune."""
    learner = {"name": "elastic-net", "penalty": 1, "site_term": name != "site"}
    return ModelSettings.model_validate({"learner": learner}).recipe(kind)


def with_volume_marked(data: Dataset, volume: Floats | None) -> Dataset:
    """If a predictor is the volume of the baselines, its column says so."""
    for place, column in enumerate(data.columns) if volume is not None else ():
        if np.array_equal(data.values[:, place], np.asarray(volume), equal_nan=True):
            marked = replace(column, is_volume=True)
            return replace(
                data, columns=(*data.columns[:place], marked, *data.columns[place + 1 :])
            )
    return data


def baseline_datasets(data: Dataset, volume: Floats | None) -> dict[str, Dataset]:
    """The same cases with only the columns of each baseline that the study allows."""
    clinical = {
        column: data.values[:, place]
        for place, column in enumerate(data.columns)
        if column.clinical
    }
    size = {} if volume is None else {Column("tumour volume", "clinical", is_volume=True): volume}
    chosen = {"clinical": clinical, "volume": size}
    if clinical and size:
        has_volume = any(column.is_volume for column in clinical)
        chosen["clinical+volume"] = clinical if has_volume else clinical | size
    if data.site is not None:
        names, codes = np.unique(data.site, return_inverse=True)
        chosen["site"] = {Column("site", "clinical", categories=tuple(names)): codes * 1.0}
    return {name: data.with_columns(columns) for name, columns in chosen.items() if columns}
