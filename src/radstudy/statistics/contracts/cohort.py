"""The made-up cohort on which the contracts are checked."""

from dataclasses import replace

import numpy as np

from radstudy.cohort.supervoxels import Supervoxels
from radstudy.cohort.table import Column
from radstudy.statistics.models.dataset import Cases, Dataset
from radstudy.statistics.outcomes.base import kinds


def make_dataset(
    kind: str, patients: int = 60, features: int = 12, signal: float = 1.0, seed: int = 0
) -> Dataset:
    """An awkward cohort: two sites, repeated lesions, gaps, a category and a constant column."""
    rng = np.random.default_rng(seed)
    patient = np.concatenate([np.arange(patients), np.arange(patients // 4)])
    radiomic = rng.normal(size=(patients, features))[patient]
    radiomic += 0.2 * rng.normal(size=radiomic.shape)
    age, grade = rng.normal(60, 10, patients)[patient], rng.integers(0, 3, patients)[patient]
    risk = signal * (radiomic[:, 0] - radiomic[:, 1]) + rng.logistic(size=patients)[patient]
    outcome = kinds()[kind].made_up(risk, patient, rng)
    radiomic[:, 2:][rng.random((len(patient), features - 2)) < 0.03] = np.nan
    radiomic[:, -1] = 7.0
    columns = (
        Column("age", "clinical"),
        Column("grade", "clinical", categories=("II", "III", "IV")),
        *(
            Column(f"f{n}", "image", ("t1ce", "flair")[n % 2], "core", feature=f"f{n}")
            for n in range(features)
        ),
    )
    values = np.column_stack([age, grade, radiomic])
    perturbed = values + 0.05 * rng.normal(size=(3, *values.shape))
    perturbed[:, :, :2] = np.nan
    site = np.array(["north", "south"])[patient % 2]
    return Dataset(Cases(values, site), columns, outcome, patient, perturbed)


def with_reader_and_supervoxels(data: Dataset) -> Dataset:
    """Two cases in three have a second reader, and the first has an empty region."""
    rng = np.random.default_rng(0)
    second = data.values + 0.05 * rng.normal(size=data.values.shape)
    second[:, data.clinical] = second[::3] = np.nan
    shares = rng.dirichlet(np.ones(6), len(data))
    shares[0] = 0
    # They carry the signal, or a penalty would drop the habitats and hide any leak in them.
    means = (
        rng.normal(size=(len(data), 6, 2)) + (data.values[:, 2] - data.values[:, 3])[:, None, None]
    )
    supervoxels = Supervoxels(
        "core", ("t1ce", "flair"), means, shares, shares[:, None] * shares[:, :, None]
    )
    return replace(data, cases=replace(data.cases, supervoxels=supervoxels), second_reader=second)
