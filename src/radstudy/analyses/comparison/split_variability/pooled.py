"""The preprint's feature ranking, pooled over all training sets. It has seen every test patient."""

from dataclasses import replace
from functools import partial

import numpy as np

from radstudy.runtime.arrays import Floats
from radstudy.runtime.seeds import derive_seed
from radstudy.runtime.workers import Workers
from radstudy.statistics.models.dataset import Dataset
from radstudy.statistics.models.fitted import Transform
from radstudy.statistics.models.parts import Step, Tuned
from radstudy.statistics.models.steps.encode import Encode
from radstudy.statistics.models.steps.impute import Impute
from radstudy.statistics.models.steps.select import Selection
from radstudy.statistics.selection.frequency import SelectionFrequency, features_alone, ranking
from radstudy.statistics.validation.plans import Plan, Split


def pooled_ranking(
    step: SelectionFrequency, data: Dataset, plan: Plan, seed: int, workers: Workers
) -> dict[str, float]:
    """By name, each feature's frequency of selection in the plan's training sets, best first."""
    features = features_alone(Encode().fit(data, seed).on_dataset(replace(data, perturbed=None)))
    runs = workers.map(partial(_votes, step, features, seed), plan, "Ranking features")
    order, frequency = ranking(runs)
    return {features.columns[place].name: float(frequency[place]) for place in order}


def _votes(step: SelectionFrequency, features: Dataset, seed: int, split: Split) -> Floats:
    training = features.rows(split.train)
    filled = Impute(indicators=False).fit(training, seed).on_dataset(training)
    return step.votes(filled, derive_seed(seed, "ranking", split.name))


class FirstRanked(Step):
    """The first k features of a given ranking. It has no default name, so no study can use it."""

    k: Tuned[int]
    ranked: tuple[str, ...]

    def fit(self, data: Dataset, seed: int) -> Transform:
        wanted = set(self.ranked[: self.k[0]])
        names = (data.columns[place].name for place in data.feature_positions.tolist())
        return Selection.of_features(data, np.flatnonzero([name in wanted for name in names]))
