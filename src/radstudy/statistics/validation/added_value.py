"""Whether one model's held-out score says anything of the outcome that another's does not.

The interval of a difference in AUC is a weak test of this (Pepe and others 2013), because most of
its width is noise in the order of patients that both models score alike.
"""

import numpy as np
from scipy.special import ndtri, stdtr

from radstudy.runtime.arrays import Floats, Ints
from radstudy.statistics.stats.concordance import pairs_of_each, placements
from radstudy.statistics.validation.engine import Evaluation
from radstudy.statistics.validation.variance import case_means, most_overlap, stacked_outputs

_HIGHEST_POWER, _PATIENTS_FOR_A_POWER = 3, 20


def added_value_p(evaluation: Evaluation) -> float:
    """The one-sided p that the first of two models adds nothing to the second, within sites.

    It is the generalised covariance measure of Shah and Peters (2020): the first score and the
    outcome are each freed of the second score and of site, and what is left of them should agree.
    """
    rows, outputs = case_means(evaluation, stacked_outputs(evaluation))
    data = evaluation.data.rows(rows)
    _, site = np.unique(
        np.zeros(len(rows)) if data.site is None else data.site, return_inverse=True
    )
    patient = np.unique(data.patient, return_inverse=True)[1]
    powers = 1 + np.arange(min(1 + patient.max() // _PATIENTS_FOR_A_POWER, _HIGHEST_POWER))
    agreement = np.zeros(patient.max() + 1)
    for place, target in enumerate(data.kind.targets(data.outcome).values()):
        scores = outputs[:, :, place]
        first, second = (ndtri(placements(score, score) / len(rows)) for score in scores.T)
        _, higher, lower = pairs_of_each(target, scores, site)
        outcome = (higher - lower) / np.bincount(site)[site]  # Gehan's score, or the centred class
        known = _within(site, second[:, None] ** powers)
        left = _within(site, np.column_stack([first, outcome]))
        left -= known @ np.linalg.lstsq(known, left, rcond=None)[0]
        agreement += np.bincount(patient, left.prod(axis=1))
    freedom = len(agreement) - len(powers) - (site.max() + 1) - 1
    if freedom < 1 or np.abs(agreement).max() < 1e-9:  # too few patients, or the same order
        return 1.0
    variance = agreement.var() * len(agreement) ** 2 / freedom * most_overlap(evaluation)
    return float(stdtr(freedom, -agreement.sum() / np.sqrt(variance)))


def _within(site: Ints, values: Floats) -> Floats:
    """Each column less its mean at the case's site."""
    means = [np.bincount(site, column) / np.bincount(site) for column in values.T]
    return np.asarray(values - np.column_stack(means)[site])
