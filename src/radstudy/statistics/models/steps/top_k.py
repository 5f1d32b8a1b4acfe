"""The features that are most related to the outcome, each taken alone."""

from collections.abc import Sequence
from typing import Literal, Self

import numpy as np
from pydantic import PositiveInt

from radstudy.cohort.outcomes import Outcome, Survival
from radstudy.runtime.arrays import Floats
from radstudy.statistics.models.dataset import Dataset
from radstudy.statistics.models.fitted import Transform
from radstudy.statistics.models.parts import Step, Tuned, spoken
from radstudy.statistics.models.steps.select import Selection
from radstudy.statistics.models.steps.standardize import z_scores


class TopK(Step):
    """The k best features by F-test, or by Cox score test. Clinical columns stay besides."""

    name: Literal["top-k"] = "top-k"
    k: Tuned[PositiveInt] = (5, 10, 20)
    """The number of features kept."""

    def methods(self) -> str:
        return (
            f"The {spoken(self.k)} features most related to the outcome in the training rows "
            "were kept (F-test for a diagnosis, Cox score test for survival)."
        )

    def fit(self, data: Dataset, seed: int) -> Transform:
        return self.fit_grid([self], data, seed)[0]

    @classmethod
    def fit_grid(cls, candidates: Sequence[Self], data: Dataset, seed: int) -> list[Transform]:
        strength = univariate_strength(data.feature_values, data.outcome)
        order = np.argsort(-strength, kind="stable")
        return [Selection.of_features(data, order[: c.k[0]], strength) for c in candidates]


def univariate_strength(values: Floats, outcome: Outcome) -> Floats:
    """Each column's F statistic, or the chi-squared of its Cox score test (Breslow's ties)."""
    scores = z_scores(values)
    if not isinstance(outcome, Survival):
        label = z_scores(outcome.event[:, None] * 1.0)[:, 0]
        explained = (label @ scores / len(label)) ** 2
        return np.asarray((len(label) - 2) * explained / np.maximum(1 - explained, 1e-16))
    latest_first = np.argsort(-outcome.time, kind="stable")
    at_risk = np.searchsorted(-outcome.time[latest_first], -outcome.time[outcome.event], "right")
    ordered = scores[latest_first]
    mean = ordered.cumsum(axis=0)[at_risk - 1] / at_risk[:, None]
    variance = (ordered**2).cumsum(axis=0)[at_risk - 1] / at_risk[:, None] - mean**2
    slope = (scores[outcome.event] - mean).sum(axis=0)
    return np.asarray(slope**2 / np.maximum(variance.sum(axis=0), 1e-12))
