"""The simple models that a radiomic one has to beat."""

import numpy as np

from radstudy.cohort.table import Column
from radstudy.runtime.arrays import Floats
from radstudy.statistics.models.dataset import Dataset
from radstudy.statistics.tuning.search import Search
from radstudy.statistics.tuning.settings import ModelSettings


def baseline_recipe(outcome: str) -> Search:
    """The default recipe. Baseline columns count as clinical, so no penalty is left to tune."""
    return ModelSettings.model_validate({"learner": {"name": "elastic-net", "penalty": 1}}).recipe(
        outcome
    )


def baseline_datasets(data: Dataset, volume: Floats | None) -> dict[str, Dataset]:
    """The same cases with only the columns of each baseline that the study allows."""
    clinical = {
        column: data.values[:, place]
        for place, column in enumerate(data.columns)
        if column.clinical
    }
    size = {} if volume is None else {Column("tumour volume", "clinical"): volume}
    chosen = {"clinical": clinical, "volume": size}
    if clinical and size:
        chosen["clinical+volume"] = clinical | size
    if data.site is not None:
        names, codes = np.unique(data.site, return_inverse=True)
        chosen["site"] = {Column("site", "clinical", categories=tuple(names)): codes * 1.0}
    return {name: data.with_columns(columns) for name, columns in chosen.items() if columns}
