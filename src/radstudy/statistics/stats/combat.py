"""ComBat's estimates of site effects (Johnson, Li and Rabinovic 2007). Values may be missing."""

from typing import Literal, TypeAlias

import numpy as np
from scipy.special import softmax

from radstudy.runtime.arrays import Bools, Floats

Prior: TypeAlias = Literal["parametric", "non-parametric", "none"]

_SETTLED = 1e-4  # the relative change at which R's sva stops, so that results agree with it
_MOST_ROUNDS = 1000
_PAIRS_AT_ONCE = 2**20


def common_scale(
    values: Floats, members: Bools, covariates: Floats, target: Bools
) -> tuple[Floats, Floats, Floats]:
    """Each column's centre, slopes on the covariates and residual SD, at the `target` rows.

    `members` is (case, site). Each site has its own intercept; the centre is their mean.
    """
    design, known = np.hstack([members, covariates]), ~np.isnan(values)
    filled = np.where(known, values, 0.0)
    coefficients = np.linalg.pinv(design) @ filled
    if (gappy := ~known.all(axis=0)).any():
        own_designs = known.T[gappy, :, None] * design
        coefficients[:, gappy] = np.einsum(
            "ckn,nc->kc", np.linalg.pinv(own_designs), filled[:, gappy]
        )
    intercepts, slopes = np.split(coefficients, [members.shape[1]])
    counted = known & target[:, None]
    counted |= known & ~counted.any(axis=0)  # a column that the target lacks goes by all rows
    weights = counted / np.maximum(counted.sum(axis=0), 1)
    centre = (weights * (members @ intercepts)).sum(axis=0)
    spread = np.sqrt((weights * (filled - design @ coefficients) ** 2).sum(axis=0))
    return centre, slopes, np.where(spread > 1e-12 * np.abs(filled).max(axis=0), spread, 0.0)


def site_effect(standard: Floats, prior: Prior, mean_only: bool) -> tuple[Floats, Floats]:
    """One site's shift and scale in each standardised column, shrunk towards the others'.

    A column that does not vary at the site is only shifted, and lends nothing to the prior.
    """
    count = np.count_nonzero(~np.isnan(standard), axis=0)
    mean = np.nansum(standard, axis=0) / np.maximum(count, 1)
    squares = np.nansum((standard - mean) ** 2, axis=0)
    varies = squares > 1e-18 * count * (1 + mean**2)
    variance = np.where(varies & (not mean_only), squares / np.maximum(count - 1, 1), 1.0)
    if prior != "none" and varies.sum() > 1:
        seen = mean[varies], variance[varies], squares[varies], count[varies]
        if prior == "non-parametric":
            mean[varies], variance[varies] = _weighted_by_likelihood(*seen)
        elif mean_only:
            between = mean[varies].var(ddof=1)
            mean[varies] = (between * mean[varies] + mean[varies].mean()) / (between + 1)
        else:
            mean[varies], variance[varies] = _conjugate_posterior(*seen)
    return mean, np.sqrt(variance)


def _conjugate_posterior(
    mean: Floats, variance: Floats, squares: Floats, count: Floats
) -> tuple[Floats, Floats]:
    """A normal prior for shifts and an inverse gamma for variances, each fitted by moments."""
    precision = count * mean.var(ddof=1)
    shape = 2 + variance.mean() ** 2 / max(variance.var(ddof=1), 1e-100)
    rate = variance.mean() * (shape - 1)
    shift = mean
    for _ in range(_MOST_ROUNDS):
        before = np.append(shift, variance)
        shift = (precision * mean + variance * mean.mean()) / (precision + variance)
        variance = ((squares + count * (mean - shift) ** 2) / 2 + rate) / (count / 2 + shape - 1)
        change = np.abs(np.append(shift, variance) - before)
        if (change <= _SETTLED * before)[before > 0].all():
            break
    return shift, variance


def _weighted_by_likelihood(
    mean: Floats, variance: Floats, squares: Floats, count: Floats
) -> tuple[Floats, Floats]:
    """The other columns' effects, each weighted by how likely it makes this column's values."""
    effects, columns = np.column_stack([mean, variance]), np.arange(len(mean))
    shrunk = np.empty(effects.shape)
    for own in np.array_split(columns, 1 + len(columns) ** 2 // _PAIRS_AT_ONCE):
        misfit = squares[own, None] + count[own, None] * (mean[own, None] - mean) ** 2
        log_likelihood = -(misfit / variance + count[own, None] * np.log(variance)) / 2
        log_likelihood[np.arange(len(own)), own] = -np.inf
        shrunk[own] = softmax(log_likelihood, axis=1) @ effects
    return shrunk[:, 0], shrunk[:, 1]
