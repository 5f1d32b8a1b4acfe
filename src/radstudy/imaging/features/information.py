"""Sums over distributions, which several families share."""

import numpy as np

from radstudy.runtime.arrays import Floats


def expected(shares: Floats, quantity: Floats) -> Floats:
    """The mean of a quantity under each distribution of a stack."""
    mean: Floats = np.vecdot(shares, quantity)
    return mean


def entropy(shares: Floats) -> Floats:
    """Shannon entropy in bits, along the last axis."""
    logarithm = np.log2(shares, out=np.zeros_like(shares), where=shares > 0)
    bits: Floats = -np.vecdot(shares, logarithm)
    return bits
