"""Two steps that choose the inputs of a survival-time regressor on random splits of patients.

Clinical predictors compete with the rest, and may go.
"""

from dataclasses import dataclass
from functools import partial
from itertools import combinations
from typing import Literal, Self

import numpy as np
from pydantic import Field, PositiveInt, model_validator

from radstudy.cohort.outcomes import Survival
from radstudy.runtime.arrays import Floats, Ints
from radstudy.runtime.seeds import derive_seed
from radstudy.runtime.storable import Storable
from radstudy.runtime.workers import Workers, map_on
from radstudy.statistics.models.dataset import Dataset
from radstudy.statistics.models.fitted import Transform
from radstudy.statistics.models.learners.survival_time import TimeNet
from radstudy.statistics.models.learners.trees.inputs import Table
from radstudy.statistics.models.learners.trees.regression import extra_trees
from radstudy.statistics.models.parts import Step
from radstudy.statistics.models.patients import subsample_bags
from radstudy.statistics.models.pipeline import Pipeline, PipelineTree
from radstudy.statistics.models.steps.select import Selection
from radstudy.statistics.stats.thresholds import (
    SMALLEST_RISK_GROUP,
    best_group_threshold,
    group_c_index,
    scan_thresholds,
)
from radstudy.statistics.validation.engine import evaluate
from radstudy.statistics.validation.plans import Plan, holdout

_MOST_SUBSET_COLUMNS = 10
_BLOCK = 250
_AS_GOOD = 0.01  # of the group index


class ExtraTreesRanking(Step):
    """The k columns that matter most in those small forests that beat the mean on held-out rows."""

    outcomes = ("survival",)
    name: Literal["extra-trees-ranking"] = "extra-trees-ranking"
    k: PositiveInt = 6
    """The number of columns kept."""
    splits: PositiveInt = 10_000
    """The number of random splits, each with its own forest of ten trees."""
    test_fraction: float = Field(default=0.16, gt=0, le=0.5)
    """The share of patients that judges each forest."""
    gate: float = Field(default=0.05, ge=0, lt=1)
    """A forest counts if its RMSE is this share below that of predicting the mean."""
    most_columns: PositiveInt = 44
    """Of a wider table, only this many are ranked: the best by their log-rank threshold."""

    def methods(self) -> str:
        return (
            f"Up to {self.most_columns} predictors were ranked by their summed importance in "
            f"extremely randomised trees for survival time, over those of {self.splits} random "
            f"splits of the uncensored patients in which the RMSE was {self.gate:.0%} below that "
            f"of the mean, and the best {self.k} were kept."
        )

    def fit(self, data: Dataset, seed: int) -> Transform:
        return Selection(np.sort(self.rank(data, seed)[0][: self.k]))

    def rank(
        self, data: Dataset, seed: int, workers: Workers | None = None
    ) -> tuple[Ints, Floats, int]:
        """The columns, best first; their summed importances; and how many forests counted.

        Columns of equal importance, as all are if no forest counts, follow their log-rank p.
        """
        outcome = data.outcome
        assert isinstance(outcome, Survival)
        outcome.require_events()
        scan = scan_thresholds(outcome, data.values, level=0.1, smallest=0.1)
        columns = scan.ranking()[: self.most_columns]
        table = Table.of(data.values[outcome.event][:, columns], outcome.time[outcome.event])
        work = partial(self._gated_importances, table, data.patient[outcome.event], seed)
        blocks = map_on(work, range(0, self.splits, _BLOCK), workers, "Ranking predictors")
        total = np.sum([importances for importances, _ in blocks], axis=0)
        order = np.argsort(-total, kind="stable")
        return columns[order], total[order], sum(counted for _, counted in blocks)

    def _gated_importances(
        self, table: Table, patient: Ints, seed: int, first: int
    ) -> tuple[Floats, int]:
        """The summed importances of a block of splits, and how many of its forests counted."""
        values, times, splits = table.values.T, table.target, min(_BLOCK, self.splits - first)
        bags = subsample_bags(patient, splits, 1 - self.test_fraction, derive_seed(seed, first))
        total, counted = np.zeros(values.shape[1]), 0
        for split, train in enumerate(bags > 0, start=first):
            forest = extra_trees(table, np.flatnonzero(train), derive_seed(seed, "forest", split))
            error = np.linalg.norm(forest.score(values[~train]) - times[~train])
            if error < (1 - self.gate) * np.linalg.norm(times[train].mean() - times[~train]):
                total, counted = total + forest.importance(values), counted + 1
        return total, counted


@dataclass(frozen=True, eq=False)
class Subset(Storable, kind="subset"):
    """Some columns, and how a net on them does on held-out patients."""

    columns: tuple[int, ...]
    group_c_index: float
    rmse: float
    threshold: float  # the best for the held-out scores of all splits together


class SubsetSearch(Step):
    """The subset of the best-ranked columns on which a small net best splits held-out survival."""

    outcomes = ("survival",)
    name: Literal["subset-search"] = "subset-search"
    ranking: ExtraTreesRanking = Field(default_factory=ExtraTreesRanking)
    """Chooses the columns, at most ten, whose subsets are tried."""
    splits: PositiveInt = 20
    """The number of random splits on which each subset is tried."""
    test_fraction: float = Field(default=0.16, gt=0, le=0.5)
    """The share of patients held out in each."""
    net: TimeNet = Field(default_factory=TimeNet)
    """The settings of the net."""

    @model_validator(mode="after")
    def _few_enough(self) -> Self:
        if self.ranking.k > _MOST_SUBSET_COLUMNS:
            raise ValueError(f"ranking.k is {self.ranking.k}; the most is {_MOST_SUBSET_COLUMNS}")
        return self

    def methods(self) -> str:
        return (
            f"{self.ranking.methods()} "
            f"Every subset of them was tried in a neural network over {self.splits} "
            f"random splits. Of those within {_AS_GOOD} of the best mean group concordance, the "
            "one with the lowest RMSE was kept."
        )

    def fit(self, data: Dataset, seed: int) -> Transform:
        ranked = self.ranking.rank(data, seed)[0]
        return Selection(np.array(self.search(data, ranked, seed)[0].columns))

    def search(
        self, data: Dataset, ranked: Ints, seed: int, workers: Workers | None = None
    ) -> list[Subset]:
        """Every subset: the chosen one first, then the rest by their group index."""
        best = sorted(ranked[: self.ranking.k].tolist())
        plan = holdout(data, self.test_fraction, self.splits, seed)
        tried = [c for size in range(len(best)) for c in combinations(best, size + 1)]
        subsets = map_on(partial(self._judge, data, plan, seed), tried, workers, "Trying subsets")
        subsets.sort(key=lambda subset: -subset.group_c_index)
        good = [s for s in subsets if s.group_c_index >= subsets[0].group_c_index - _AS_GOOD]
        chosen = min(good, key=lambda subset: subset.rmse)
        return [chosen, *(subset for subset in subsets if subset is not chosen)]

    def _judge(self, data: Dataset, plan: Plan, seed: int, columns: tuple[int, ...]) -> Subset:
        outcome = data.outcome
        assert isinstance(outcome, Survival)
        results = evaluate(
            PipelineTree([Pipeline((), self.net)]), data.select(columns), plan, seed
        ).results
        pooled = outcome[np.concatenate([result.split.test for result in results])]
        scores = np.concatenate([result.scores[:, 0] for result in results])
        threshold = best_group_threshold(pooled, scores, SMALLEST_RISK_GROUP)
        indices = [
            group_c_index(outcome[r.split.test], r.scores[:, 0] > threshold) for r in results
        ]
        errors = (scores + pooled.time)[pooled.event]
        rmse = np.linalg.norm(errors) / np.sqrt(max(len(errors), 1))
        return Subset(
            columns, float(np.nan_to_num(indices, nan=0.5).mean()), float(rmse), threshold
        )
