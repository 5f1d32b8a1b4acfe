"""How far to shrink the terms that a regression always holds: clinical predictors, volume and site.

The effects in a block share a normal prior, which is a ridge penalty. Its variance is estimated
from the training rows by empirical Bayes, with MacKay's (1992) updates. So a block with clear
effects is left almost alone, and one that few events cannot tell from noise is drawn towards 0.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from radstudy.runtime.arrays import Bools, Floats, Ints

_UPDATES = 10
_GUESS_WEIGHT = 0.3  # in well-measured effects. It keeps a block from being shrunk to nothing.
_INDICATOR_UNIT = 0.5  # the standard deviation of a 0/1 column that splits the cases evenly


@dataclass(frozen=True, eq=False)
class Block:
    """Columns whose effects, as log odds or log hazard ratios, are taken to be of one size.

    An effect is that of one standard deviation. An indicator's is that of half its step, however
    rare its category is.
    """

    places: Ints
    is_indicator: Bools
    guess: float  # of an effect's variance, before the rows are seen


def ridge_penalties(
    blocks: Sequence[Block], gradient: Floats, information: Floats, factor: Floats
) -> Floats:
    """The prior precision of each standardised coefficient, block after block.

    `gradient` and `information` are the log-likelihood's, where all coefficients are 0. `factor`
    is what each column was multiplied by to standardise it.
    """
    member = np.repeat(np.arange(len(blocks)), [len(block.places) for block in blocks])
    is_indicator = np.concatenate([block.is_indicator for block in blocks])
    unit = np.where(is_indicator & (factor > 0), factor * _INDICATOR_UNIT, 1.0)
    gradient, information = gradient / unit, information / np.outer(unit, unit)
    variance = guess = np.array([block.guess for block in blocks])
    for _ in range(_UPDATES):
        covariance = np.linalg.inv(information + np.diag(1 / variance[member]))
        squared_effects = np.bincount(member, (covariance @ gradient) ** 2)
        well_measured = np.bincount(member, 1 - covariance.diagonal() / variance[member])
        variance = (squared_effects + _GUESS_WEIGHT * guess) / (well_measured + _GUESS_WEIGHT)
    return np.asarray(unit**2 / variance[member])
