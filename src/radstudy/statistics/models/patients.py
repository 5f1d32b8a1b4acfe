"""Rows that are independent of each other, as curves and tests need."""

import numpy as np

from radstudy.runtime.arrays import Ints


def first_of_each(patient: Ints) -> Ints:
    """Each patient's first row."""
    return np.sort(np.unique(patient, return_index=True)[1])
