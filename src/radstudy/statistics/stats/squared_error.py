"""The metrics of a predicted number."""

import numpy as np

from radstudy.cohort.outcomes import Quantity
from radstudy.runtime.arrays import Array, Floats, Ints
from radstudy.statistics.stats.metrics import Metric, of_score


def squares(outcome: Quantity, scores: Floats, strata: Array | None) -> tuple[Floats, Floats]:
    """Squared errors (case, model), and the outcome's squared distances from its mean (case, 1).

    With `strata`, both lose the differences between strata, so telling strata apart gains
    nothing. An error that all cases share still counts.
    """
    value = outcome.value[:, None] - outcome.value[0]  # so that equal values leave exactly 0
    errors = outcome.value[:, None] - scores
    if strata is None:
        return errors**2, (value - value.mean()) ** 2
    return (centred(errors, strata) + errors.mean(axis=0)) ** 2, centred(value, strata) ** 2


def centred(values: Floats, strata: Array) -> Floats:
    """Each column less its mean in the case's stratum."""
    _, first, stratum, sizes = np.unique(strata, True, True, True)
    values = values - values[first][stratum]
    means = [np.bincount(stratum, column) / sizes for column in values.T]
    return np.asarray(values - np.column_stack(means)[stratum])


def _explained(outcome: Quantity, scores: Floats, strata: Ints | None) -> Floats:
    """1 less the squared error over the variance. It is NaN if the outcome does not vary."""
    errors, spread = squares(outcome, scores, strata)
    return np.asarray(1 - errors.sum(axis=0) / (spread.sum() or np.nan))


def _gaussian_loss(outcome: Quantity, scores: Floats, strata: Ints | None) -> Floats:
    """The negative log-likelihood per case, up to a constant, of normal errors of unknown SD."""
    mean_square = ((outcome.value[:, None] - scores) ** 2).mean(axis=0)
    return np.asarray(np.log(np.maximum(mean_square, 1e-300)) / 2)


def _absolute_error(outcome: Quantity, scores: Floats, strata: Ints | None) -> Floats:
    return np.asarray(np.abs(outcome.value[:, None] - scores).mean(axis=0))


R2 = Metric("r2", "R²", of_score(_explained), bounds=(-np.inf, 1.0), chance=0.0, squares=squares)
GAUSSIAN_LOSS = Metric(
    "gaussian_loss", "Gaussian log-loss", of_score(_gaussian_loss), False, (-np.inf, np.inf)
)
MAE = Metric("mae", "Mean absolute error", of_score(_absolute_error), False, (0.0, np.inf))
