"""Sums over distributions, which several families share."""

import numpy as np

from radstudy.runtime.arrays import Floats, kernel


def expected(shares: Floats, quantity: Floats) -> Floats:
    """The mean of a quantity under each distribution of a stack."""
    mean: Floats = np.vecdot(shares, quantity)
    return mean


@kernel
def entropy(shares: Floats) -> Floats:
    """Shannon entropy in bits, of each distribution of a stack."""
    bits = np.zeros(len(shares))
    for row in range(len(shares)):
        for share in shares[row]:
            if share > 0:
                bits[row] -= share * np.log2(share)
    return bits


def ratio(numerator: float, denominator: float) -> float:
    """Undefined, and so NaN, where the denominator is 0."""
    return numerator / denominator if denominator else np.nan
