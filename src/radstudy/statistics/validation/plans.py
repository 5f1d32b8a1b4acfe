"""Plans: lists of splits that keep each patient on one side."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from radstudy.runtime.arrays import Array, Bools, Ints
from radstudy.runtime.errors import RadstudyError, listing
from radstudy.runtime.seeds import derive_seed
from radstudy.statistics.models.dataset import Dataset
from radstudy.statistics.models.patients import drawn_copies
from radstudy.statistics.stats.concordance import stratum_rows

FEWEST_TO_TRAIN = 2  # patients of the rarer class, or with an event: tuning needs two folds
_REDRAWS = 1000
_BLOCK = 10  # patients of one site in a test set, below which dealing by outcome biases their C


@dataclass(frozen=True, eq=False)
class Split:
    """Rows to fit on, and rows to score. How they were `chosen` decides a summary's interval."""

    name: str
    train: Ints
    test: Ints
    chosen: Literal["at random", "with replacement", "by site"] = "at random"


Plan: TypeAlias = tuple[Split, ...]


def scarcest_count(data: Dataset, rows: Array | slice = slice(None)) -> int:
    """The patients that limit a split, such as those in the rarer class or with an event."""
    return data.kind.limiting_count(data.outcome[rows], data.patient[rows])


def scoring_count(data: Dataset, rows: Array | slice = slice(None)) -> int:
    """The same for rows that are only tested. With none, they have no headline."""
    return data.kind.scoring_count(data.outcome[rows], data.patient[rows])


def scarcity(data: Dataset, rows: Array | slice = slice(None)) -> str:
    """`scarcest_count` in words."""
    count = scarcest_count(data, rows)
    patients = f"{f'only {count}' if count else 'no'} patient{'' if count == 1 else 's'}"
    return f"{data.kind.what_is_scarce(data.outcome[rows], data.patient[rows])} {patients}"


def shuffled_by_stratum(data: Dataset, seed: int) -> tuple[Ints, Ints]:
    """Each row's patient, and the patients ordered by outcome, then site, then chance."""
    _, first_row, patient = np.unique(data.patient, return_index=True, return_inverse=True)
    strata = data.kind.strata(data.outcome)
    outcome = np.zeros((2, len(first_row)), dtype=np.intp) + strata[first_row]
    np.maximum.at(outcome[0], patient, strata)  # the highest and lowest of each patient's rows
    np.minimum.at(outcome[1], patient, strata)
    site = [] if data.site is None else [data.site[first_row]]
    chance = np.random.default_rng(seed).permutation(len(first_row))
    return patient, np.lexsort([chance, *site, *outcome])


def small_site_blocks(data: Dataset, test_share: float, seed: int) -> list[Ints]:
    """The patients of small sites, in blocks that are tested together, in random order.

    Spreading a small site's events over the test sets would leave few pairs from that site, and
    mostly the easy ones of an event and a censored patient. So a site that cannot give each test
    set a block of patients stays whole, or is cut into blocks without regard to the outcome.
    """
    if data.site is None:
        return []
    site = data.site[np.unique(data.patient, return_index=True)[1]]
    size = max(min(_BLOCK, int(len(site) * test_share / 2)), 1)  # two or more fit in a test set
    random, blocks = np.random.default_rng(derive_seed(seed, "blocks")), []
    for members in stratum_rows(site, len(site)):
        if len(members) * test_share < size:
            blocks += np.array_split(random.permutation(members), max(len(members) // size, 1))
    return [blocks[place] for place in random.permutation(len(blocks))]


def cross_validation(data: Dataset, folds: int, repeats: int, seed: int) -> Plan:
    """Patients are dealt to the folds like cards, so that outcomes and sites spread evenly."""
    if scarcest_count(data) < folds:
        raise RadstudyError(
            f"{scarcity(data)}, too few for {folds} folds. Add patients, or lower validation.folds."
        )
    splits: list[Split] = []
    for repeat in range(repeats):
        own_seed = derive_seed(seed, "repeat", repeat)
        patient, order = shuffled_by_stratum(data, own_seed)
        blocks = small_site_blocks(data, 1 / folds, own_seed)
        dealt = _folds(_dealt(data, patient, order, blocks, folds), folds, repeat)
        if blocks and not all(_is_usable(data, split) for split in dealt):  # too few hold events
            dealt = _folds(_dealt(data, patient, order, [], folds), folds, repeat)
        splits += dealt
    return tuple(splits)


def _dealt(data: Dataset, patient: Ints, order: Ints, blocks: list[Ints], folds: int) -> Ints:
    """Each row's fold. Blocks go where the rarer outcome, or else patients, are fewest so far."""
    fold_of = np.empty(len(order), dtype=np.intp)
    singly = _outside(blocks, order)
    fold_of[singly] = np.arange(len(singly)) % folds
    strata = data.kind.strata(data.outcome)
    sizes = np.bincount(strata, minlength=2)
    rarer = np.bincount(patient, strata == np.flatnonzero(sizes == sizes.min())[-1]) > 0
    patients = np.bincount(fold_of[singly], minlength=folds)
    rare = np.bincount(fold_of[singly[rarer[singly]]], minlength=folds)
    for block in sorted(blocks, key=lambda block: not rarer[block].any()):
        held = rarer[block].sum()
        fold = np.lexsort([patients, rare * (held > 0)])[0]
        fold_of[block] = fold
        patients[fold] += len(block)
        rare[fold] += held
    return fold_of[patient]


def _folds(fold_of_row: Ints, folds: int, repeat: int) -> list[Split]:
    return [_split(f"repeat {repeat + 1} fold {k + 1}", fold_of_row == k) for k in range(folds)]


def holdout(data: Dataset, test_fraction: float, repeats: int, seed: int) -> Plan:
    """Test patients are taken at even steps through the strata, so both sides are alike."""
    splits = []
    for repeat in range(repeats):
        own_seed = derive_seed(seed, "holdout", repeat)
        patient, order = shuffled_by_stratum(data, own_seed)
        start = np.random.default_rng(derive_seed(seed, "start", repeat)).random()
        name = "holdout" if repeats == 1 else f"holdout {repeat + 1}"
        for blocks in (small_site_blocks(data, test_fraction, own_seed), []):
            split = _split(name, np.isin(patient, _taken(order, blocks, test_fraction, start)))
            if _is_usable(data, split):
                break
        else:
            raise RadstudyError(
                f"{scarcity(data)}, too few to hold out {test_fraction:.0%} and have some on both "
                "sides. Add patients, or change validation.test_fraction."
            )
        splits.append(split)
    return tuple(splits)


def _taken(order: Ints, blocks: list[Ints], fraction: float, start: float) -> Ints:
    """That share of the patients: from the first blocks, and at even steps through the others."""
    singly = _outside(blocks, order)
    count = round(fraction * len(singly))
    places = (np.arange(count) + start) * len(singly) / max(count, 1)
    together = np.concatenate([order[:0], *blocks])[: round(fraction * len(order)) - count]
    return np.append(singly[places.astype(np.intp)], together)


def _outside(blocks: list[Ints], order: Ints) -> Ints:
    return order[~np.isin(order, np.concatenate(blocks))] if blocks else order


def _split(name: str, held_out: Bools) -> Split:
    return Split(name, np.flatnonzero(~held_out), np.flatnonzero(held_out))


def bootstrap(data: Dataset, draws: int, seed: int) -> Plan:
    """Patients are drawn with replacement, and the undrawn are tested.

    A draw that leaves either side without one of the classes, or without events, is made again.
    """
    splits = []
    for draw in range(draws):
        random = np.random.default_rng(derive_seed(seed, "draw", draw))
        for _ in range(_REDRAWS):
            (copies,) = drawn_copies(data.patient, 1, random)
            train, test = np.arange(len(data)).repeat(copies), np.flatnonzero(copies == 0)
            split = Split(f"draw {draw + 1}", train, test, "with replacement")
            if _is_usable(data, split):
                break
        else:
            raise RadstudyError(f"{scarcity(data)}, too few for the bootstrap. Add patients.")
        splits.append(split)
    return tuple(splits)


def site_split(data: Dataset, test_sites: Sequence[str]) -> Split:
    """Test on these sites and train on the rest. A patient seen at both leaves the training set."""
    assert data.site is not None
    tested = np.isin(data.site, test_sites)
    train = np.flatnonzero(~np.isin(data.patient, data.patient[tested]))
    name = f"test on {listing(test_sites, most=len(test_sites))}"
    return Split(name, train, np.flatnonzero(tested), "by site")


def locked_rows(plan: Plan, data: Dataset) -> Ints:
    """With one test set, the model that was tested is locked. Otherwise it has every row."""
    return plan[0].train if len(plan) == 1 else np.arange(len(data))


def can_train(data: Dataset, split: Split) -> bool:
    return scarcest_count(data, split.train) >= FEWEST_TO_TRAIN


def _is_usable(data: Dataset, split: Split) -> bool:
    return len(split.test) > 1 and scarcest_count(data, split.test) > 0 and can_train(data, split)
