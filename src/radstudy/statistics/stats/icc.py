"""Intraclass correlations of Shrout and Fleiss (1979), for many features at once."""

import numpy as np
from scipy.special import fdtri

from radstudy.runtime.arrays import Floats


def icc(ratings: Floats) -> tuple[Floats, Floats, Floats]:
    """ICC(2,1) and its 95% bounds for each column of `ratings`: (rater, case, column).

    That form is the absolute agreement of single ratings. A constant column has NaN.
    """
    k, n, _ = ratings.shape
    centred = ratings - ratings[:1, :1]  # exact for a constant column, unlike its mean
    centred -= centred.mean(axis=(0, 1))
    case_means, rater_means = centred.mean(axis=0), centred.mean(axis=1)
    centred -= case_means
    centred -= rater_means[:, None]
    cases = k * np.square(case_means).sum(axis=0) / (n - 1)
    cases = np.where(centred.any(axis=(0, 1)) | (cases > 0), cases, np.nan)
    raters = n * np.square(rater_means).sum(axis=0) / (k - 1)
    freedom = (n - 1) * (k - 1)
    # The floor gives perfect agreement bounds of 1, where the formulas would give 0 / 0.
    error = np.maximum(np.einsum("rcf,rcf->f", centred, centred) / freedom, 1e-30 * cases)

    def correlation(between: Floats) -> Floats:
        return np.asarray((between - error) / (between + (k - 1) * error + bias))

    bias = k * (raters - error) / n
    single = correlation(cases)
    of_raters = k * single * raters  # for Satterthwaite's degrees of freedom
    of_error = (n * (1 + (k - 1) * single) - k * single) * error
    degrees = freedom * (of_raters + of_error) ** 2 / ((n - 1) * of_raters**2 + of_error**2)
    lowest, highest = cases / fdtri(n - 1, degrees, 0.975), cases * fdtri(degrees, n - 1, 0.975)
    return single, correlation(lowest), correlation(highest)
