"""Plans: lists of splits that keep each patient on one side."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from radstudy.cohort.outcomes import Binary
from radstudy.runtime.arrays import Array, Ints
from radstudy.runtime.errors import RadstudyError, listing
from radstudy.runtime.seeds import derive_seed
from radstudy.statistics.models.dataset import Dataset

FEWEST_TO_TRAIN = 2  # patients of the rarer class, or with an event: tuning needs two folds
_REDRAWS = 1000


@dataclass(frozen=True, eq=False)
class Split:
    """Rows to fit on, and rows to score. How they were `chosen` decides a summary's interval."""

    name: str
    train: Ints
    test: Ints
    chosen: Literal["at random", "with replacement", "by site"] = "at random"


Plan: TypeAlias = tuple[Split, ...]


def scarcest_count(data: Dataset, rows: Array | slice = slice(None)) -> int:
    """The number of patients in the rarer class, or with an event."""
    event, patient = data.outcome.event[rows], data.patient[rows]
    groups = (event, ~event) if isinstance(data.outcome, Binary) else (event,)
    return min(len(np.unique(patient[members])) for members in groups)


def scarcity(data: Dataset, rows: Array | slice = slice(None)) -> str:
    """`scarcest_count` in words."""
    count = scarcest_count(data, rows)
    who = "the rarer class has" if isinstance(data.outcome, Binary) else "events occur in"
    return f"{who} {f'only {count}' if count else 'no'} patient{'' if count == 1 else 's'}"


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
    if scarcest_count(data) < folds:
        raise RadstudyError(
            f"{scarcity(data)}, too few for {folds} folds. Add patients, or lower validation.folds."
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


def holdout(data: Dataset, test_fraction: float, repeats: int, seed: int) -> Plan:
    """Test patients are taken at even steps through the strata, so both sides are alike."""
    splits = []
    for repeat in range(repeats):
        patient, order = shuffled_by_stratum(data, derive_seed(seed, "holdout", repeat))
        count = round(test_fraction * len(order))
        start = np.random.default_rng(derive_seed(seed, "start", repeat)).random()
        places = (np.arange(count) + start) * len(order) / max(count, 1)
        held_out = np.isin(patient, order[places.astype(np.intp)])
        name = "holdout" if repeats == 1 else f"holdout {repeat + 1}"
        splits.append(Split(name, np.flatnonzero(~held_out), np.flatnonzero(held_out)))
        if not _is_usable(data, splits[-1]):
            raise RadstudyError(
                f"{scarcity(data)}, too few to hold out {test_fraction:.0%} and have some on both "
                "sides. Add patients, or change validation.test_fraction."
            )
    return tuple(splits)


def bootstrap(data: Dataset, draws: int, seed: int) -> Plan:
    """Patients are drawn with replacement, and the undrawn are tested.

    A draw that leaves either side without one of the classes, or without events, is made again.
    """
    splits = []
    for draw in range(draws):
        for copies in drawn_copies(data.patient, _REDRAWS, derive_seed(seed, "draw", draw)):
            train, test = np.arange(len(data)).repeat(copies), np.flatnonzero(copies == 0)
            split = Split(f"draw {draw + 1}", train, test, "with replacement")
            if _is_usable(data, split):
                break
        else:
            raise RadstudyError(f"{scarcity(data)}, too few for the bootstrap. Add patients.")
        splits.append(split)
    return tuple(splits)


def drawn_copies(patient: Ints, draws: int, seed: int) -> Iterator[Ints]:
    """For each draw of the patients with replacement, how often each row comes up."""
    names, place = np.unique(patient, return_inverse=True)
    count, random = len(names), np.random.default_rng(seed)
    for _ in range(draws):
        yield np.bincount(random.integers(count, size=count), minlength=count)[place]


def site_split(data: Dataset, test_sites: Sequence[str]) -> Split:
    """Test on these sites and train on the rest. A patient seen at both leaves the training set."""
    assert data.site is not None
    tested = np.isin(data.site, test_sites)
    train = np.flatnonzero(~np.isin(data.patient, data.patient[tested]))
    name = f"test on {listing(test_sites, most=len(test_sites))}"
    return Split(name, train, np.flatnonzero(tested), "by site")


def can_train(data: Dataset, split: Split) -> bool:
    return scarcest_count(data, split.train) >= FEWEST_TO_TRAIN


def _is_usable(data: Dataset, split: Split) -> bool:
    return len(split.test) > 1 and scarcest_count(data, split.test) > 0 and can_train(data, split)
