"""Selectors by mutual information with survival.

Counting in bins cannot allow for censoring. So the information is that of two normal variables,
-log(1 - r^2) / 2, with r found from the feature's concordance with the outcome.
"""

from typing import Literal

import numpy as np

from radstudy.runtime.arrays import Floats, Ints
from radstudy.statistics.models.dataset import Dataset
from radstudy.statistics.models.steps.standardize import z_scores
from radstudy.statistics.selection.frequency import Selector
from radstudy.statistics.stats.concordance import concordance

_USUAL_PICKS = 10


class MutualInformation(Selector):
    """The features that tell most about survival, each on its own; ten unless `per_run` is set."""

    outcomes = ("survival",)
    name: Literal["mutual-information"] = "mutual-information"

    def select(self, features: Dataset, most: int | None, seed: int) -> Ints:
        relevance = _relevance(features)
        best = np.argsort(-relevance, kind="stable")[: most or _USUAL_PICKS]
        return best[relevance[best] > 0]


class Mrmr(Selector):
    """Each next pick has the most information, less its mean with those before (Peng 2005)."""

    outcomes = ("survival",)
    name: Literal["mrmr"] = "mrmr"

    def select(self, features: Dataset, most: int | None, seed: int) -> Ints:
        relevance, scores = _relevance(features), z_scores(features.values)
        redundancy, picks = np.where(relevance > 0, 0.0, np.inf), list[int]()
        for picked in range(min(most or _USUAL_PICKS, int(np.count_nonzero(relevance)))):
            picks.append(pick := int((relevance - redundancy / max(picked, 1)).argmax()))
            redundancy += _information(scores[:, pick] @ scores / len(scores))
            redundancy[pick] = np.inf
        return np.array(picks, dtype=np.intp)


def _relevance(features: Dataset) -> Floats:
    """For normal variables, the correlation is sin(pi (C - 1/2))."""
    above_chance = np.nan_to_num(concordance(features.outcome, features.values) - 0.5)
    return _information(np.sin(np.pi * above_chance))


def _information(correlation: Floats) -> Floats:
    return np.asarray(-np.log1p(-np.minimum(correlation**2, 1 - 1e-12)) / 2)
