"""Division where the denominator can be 0."""

from typing import Any, TypeVar

import numpy as np

from radstudy.runtime.arrays import Floats

Divisor = TypeVar("Divisor", float, Floats)


def ratio(numerator: Any, denominator: Divisor, otherwise: float = np.nan) -> Divisor:
    """`otherwise` where the denominator is 0: of one number, or of each in an array."""
    if isinstance(denominator, np.ndarray):
        return np.where(denominator, numerator / denominator, otherwise)
    quotient: float = numerator / denominator if denominator else otherwise
    return quotient
