"""Plans: lists of splits that keep each patient on one side."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from radstudy.cohort.outcomes import Binary
from radstudy.runtime.arrays import Ints
from radstudy.runtime.errors import RadstudyError
from radstudy.runtime.seeds import derive_seed
from radstudy.statistics.models.dataset import Dataset


@dataclass(frozen=True, eq=False)
class Split:
    """Rows to fit on, and rows to score."""

    name: str
    train: Ints
    test: Ints


Plan: TypeAlias = tuple[Split, ...]


def scarcest_count(data: Dataset) -> int:
    """The number of patients in the rarer class, or with an event."""
    event = data.outcome.event
    groups = (event, ~event) if isinstance(data.outcome, Binary) else (event,)
    return min(len(np.unique(data.patient[rows])) for rows in groups)


def shuffled_by_stratum(data: Dataset, seed: int) -> tuple[Ints, Ints]:
    """Each row's patient, and the patients ordered by outcome, then site, then chance."""
    _, first_row, patient = np.unique(data.patient, return_index=True, return_inverse=True)
    share = np.bincount(patient, data.outcome.event) / np.bincount(patient)
    outcome = np.sign(share) + (share == 1)  # none, some or all of the patient's rows
    site = [] if data.site is None else [data.site[first_row]]
    chance = np.random.default_rng(seed).permutation(len(first_row))
    return patient, np.lexsort([chance, *site, outcome])


def cross_validation(data: Dataset, folds: int, repeats: int, seed: int) -> Plan:
    """Patients are dealt to the folds like cards, so that outcomes and sites spread evenly."""
    if (scarcest := scarcest_count(data)) < folds:
        who = "the rarer class has" if isinstance(data.outcome, Binary) else "events occur in"
        raise RadstudyError(
            f"{who} only {scarcest} patients, too few for {folds} folds. Add patients, or lower "
            "validation.folds."
        )
    splits = []
    for repeat in range(repeats):
        patient, order = shuffled_by_stratum(data, derive_seed(seed, "repeat", repeat))
        fold_of_row = (np.argsort(order) % folds)[patient]
        for fold in range(folds):
            held_out = fold_of_row == fold
            name = f"repeat {repeat + 1} fold {fold + 1}"
            splits.append(Split(name, np.flatnonzero(~held_out), np.flatnonzero(held_out)))
    return tuple(splits)
