"""Picks and draws patients, so that the rows of one always go together."""

import numpy as np

from radstudy.runtime.arrays import Floats, Ints


def first_of_each(patient: Ints) -> Ints:
    """Each patient's first row."""
    return np.sort(np.unique(patient, return_index=True)[1])


def drawn_copies(patient: Ints, draws: int, seed: int | np.random.Generator) -> Ints:
    """(draw, row): how often the row's patient comes up, in draws with replacement.

    More draws only add to the end.
    """
    patients, patient = np.unique(patient, return_inverse=True)
    count = len(patients)
    drawn = np.random.default_rng(seed).integers(count, size=(draws, count))
    drawn += count * np.arange(draws)[:, None]
    times = np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape)
    return times.take(patient, axis=1)


def subsample_bags(patient: Ints, draws: int, share: float, seed: int) -> Floats:
    """(draw, row): 1 for the rows of a share of the patients, drawn without replacement."""
    patients, patient = np.unique(patient, return_inverse=True)
    bags = np.zeros((draws, len(patients)))
    bags[:, : max(1, int(share * len(patients)))] = 1
    return np.random.default_rng(seed).permuted(bags, axis=1).take(patient, axis=1)
