"""Chooses among candidate pipelines by running the split loop on the training rows."""

from collections.abc import Sequence

import numpy as np

from radstudy.runtime.errors import RadstudyError
from radstudy.runtime.seeds import derive_seed
from radstudy.statistics.models.dataset import Dataset
from radstudy.statistics.models.fitted import Model
from radstudy.statistics.models.pipeline import Grid, Pipeline
from radstudy.statistics.stats.metrics import HEADLINE, LIKELIHOOD
from radstudy.statistics.validation.engine import evaluate
from radstudy.statistics.validation.plans import cross_validation, scarcest_count
from radstudy.statistics.validation.summary import per_split


class Search:
    """A recipe: the best candidate of the pipelines, fitted again on all training rows."""

    def __init__(self, pipelines: Sequence[Pipeline], folds: int = 5) -> None:
        self.grid = Grid(
            [candidate for pipeline in pipelines for candidate in pipeline.candidates()]
        )
        self.folds = folds

    def fit(self, data: Dataset, seed: int) -> Model:
        best = self.grid.pipelines[self._best(data, seed) if len(self.grid.pipelines) > 1 else 0]
        return Grid([best]).fit(data, seed).model(0)

    def _best(self, data: Dataset, seed: int) -> int:
        """Of equally good candidates, the first."""
        folds = min(self.folds, scarcest_count(data))
        if folds < 2:
            raise RadstudyError(
                "the training rows have too few events or cases of one class to tune on"
            )
        likelihood = all(pipeline.learner.has_likelihood for pipeline in self.grid.pipelines)
        metric = (LIKELIHOOD if likelihood else HEADLINE)[data.outcome.kind]
        seed = derive_seed(seed, "tuning")
        evaluation = evaluate(self.grid, data, cross_validation(data, folds, 1, seed), seed)
        totals = np.nansum(per_split(evaluation, metric), axis=0)
        return int(totals.argmax() if metric.higher_is_better else totals.argmin())
