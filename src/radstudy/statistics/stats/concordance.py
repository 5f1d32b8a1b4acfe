"""AUC and Harrell's C: how often the case with the event, or the earlier one, scores higher."""

import numpy as np

from radstudy.cohort.outcomes import Binary, Outcome, Survival
from radstudy.runtime.arrays import Floats, Ints

_PAIRS_AT_ONCE = 2**22


def concordance(outcome: Outcome, scores: Floats, strata: Ints | None = None) -> Floats:
    """One value for each column of `scores`, or NaN if no pair can be compared.

    A tie in score counts half. With `strata`, only pairs from the same stratum count.
    """
    agreeing, pairs = np.zeros(scores.shape[1]), 0
    groups = (
        [np.arange(len(scores))] if strata is None else [strata == s for s in np.unique(strata)]
    )
    for rows in groups:
        part = outcome[rows]
        if isinstance(part, Binary):
            more_agreeing, more_pairs = _diagnosis_pairs(part, scores[rows])
        else:
            more_agreeing, more_pairs = _survival_pairs(part, scores[rows])
        agreeing, pairs = agreeing + more_agreeing, pairs + more_pairs
    return agreeing / pairs if pairs else np.full(scores.shape[1], np.nan)


def placements(scores: Floats, others: Floats) -> Floats:
    """How many of `others` lie below each score, with ties counting half."""
    ordered = np.sort(others)
    return (ordered.searchsorted(scores, "left") + ordered.searchsorted(scores, "right")) / 2


def _diagnosis_pairs(outcome: Binary, scores: Floats) -> tuple[Floats, int]:
    positive, negative = scores[outcome.event], scores[~outcome.event]
    below = [placements(*column).sum() for column in zip(positive.T, negative.T, strict=True)]
    return np.array(below), len(positive) * len(negative)


def _survival_pairs(outcome: Survival, scores: Floats) -> tuple[Floats, int]:
    """An event is compared with everyone seen later, or censored at the same time."""
    agreeing, pairs = np.zeros(scores.shape[1]), 0
    events = np.flatnonzero(outcome.event)
    for block in np.array_split(events, 1 + len(events) * len(scores) // _PAIRS_AT_ONCE):
        times = outcome.time[block, None]
        outlived = (outcome.time > times) | ((outcome.time == times) & ~outcome.event)
        pairs += int(outlived.sum())
        for position, column in enumerate(scores.T):
            agreeing[position] += np.sign(column[block, None] - column)[outlived].sum()
    return (agreeing + pairs) / 2, pairs
