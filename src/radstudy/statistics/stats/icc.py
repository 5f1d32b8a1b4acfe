"""Intraclass correlations of Shrout and Fleiss (1979), for many features at once."""

from typing import Literal

import numpy as np
from scipy.special import fdtri

from radstudy.runtime.arrays import Floats


def icc(
    ratings: Floats, form: Literal[1, 2, 3] = 2, of_mean: bool = False
) -> tuple[Floats, Floats, Floats]:
    """ICC(form, 1) and its 95% bounds for each column of `ratings`: (rater, case, column).

    Form 1 is one-way, 2 is absolute agreement and 3 is consistency. `of_mean` gives ICC(form, k).
    A column in which all ratings are equal has NaN.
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
    freedom: Floats | int = (n - 1) * (k - 1)
    # The floor gives perfect agreement bounds of 1, where the formulas would give 0 / 0.
    error = np.maximum(np.einsum("rcf,rcf->f", centred, centred) / freedom, 1e-30 * cases)
    if form == 1:
        freedom, error = n * (k - 1), (raters + (n - 1) * error) / n
    bias = k * (raters - error) / n if form == 2 else 0.0

    def correlation(between: Floats) -> Floats:
        single = (between - error) / (between + (k - 1) * error + bias)
        result: Floats = k * single / (1 + (k - 1) * single) if of_mean else single
        return result

    if form == 2:  # Satterthwaite's degrees of freedom
        single = (cases - error) / (cases + (k - 1) * error + bias)
        of_raters = k * single * raters
        of_error = (n * (1 + (k - 1) * single) - k * single) * error
        freedom = freedom * (of_raters + of_error) ** 2 / ((n - 1) * of_raters**2 + of_error**2)
    lowest, highest = cases / fdtri(n - 1, freedom, 0.975), cases * fdtri(freedom, n - 1, 0.975)
    return correlation(cases), correlation(lowest), correlation(highest)
