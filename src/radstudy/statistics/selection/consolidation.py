"""Consolidation: keeping the features that matter at every site."""

from collections.abc import Sequence
from typing import Literal, Self

import numpy as np
from pydantic import Field, PositiveInt

from radstudy.runtime.arrays import Array, Bools, Floats, Ints
from radstudy.runtime.seeds import derive_seed
from radstudy.statistics.models.dataset import Dataset
from radstudy.statistics.models.fitted import Model, Transform
from radstudy.statistics.models.importance import own_importance, permutation_importance
from radstudy.statistics.models.learners.trees.out_of_bag import has_bags, out_of_bag_importances
from radstudy.statistics.models.parts import Step, Tuned, spoken
from radstudy.statistics.models.sites import site_members
from radstudy.statistics.models.steps.select import Selection
from radstudy.statistics.tuning.naming import NamedLearner
from radstudy.statistics.tuning.settings import ModelSettings
from radstudy.statistics.validation.engine import evaluate
from radstudy.statistics.validation.plans import bootstrap, scarcest_count

_FEWEST_PATIENTS, _FEWEST_SCARCE = 10, 5
TO_STAND_ALONE = f"{_FEWEST_PATIENTS} patients, with {_FEWEST_SCARCE} events or of each class"


def scaled_importance(model: Model, training: Dataset) -> Floats:
    """From 0 to 1, for each training column. One that does not reach the learner gets 0.

    A forest's is out-of-bag permutation importance. Another learner's is its own measure or, if
    it has none, permutation importance on the training rows.
    """
    if has_bags(model):
        names = (column.name for column in model.predictor_columns(training.columns))
        raw = dict(zip(names, out_of_bag_importances(model, training), strict=True))
    else:
        raw = own_importance(model, training) or permutation_importance(model, training, 1, 0)
    by_name = dict(zip(raw, _from_0_to_1(np.nan_to_num([*raw.values()])), strict=True))
    return np.array([by_name.get(column.name, 0.0) for column in training.columns])


def mean_importance(draws: Floats) -> Floats:
    return _from_0_to_1(np.mean(draws, axis=0))


def consolidated(by_site: Sequence[Floats]) -> Ints:
    """The features by their lowest importance at any site, best first. Ties go by the mean."""
    return np.lexsort([-np.mean(by_site, axis=0), -np.min(by_site, axis=0)])


def stands_alone(data: Dataset, rows: Array) -> bool:
    """Whether these cases are enough for a model, or a test, of their own."""
    enough = len(np.unique(data.patient[rows])) >= _FEWEST_PATIENTS
    return enough and scarcest_count(data, rows) >= _FEWEST_SCARCE


def sites_that_stand_alone(data: Dataset) -> dict[str, Bools]:
    return {site: rows for site, rows in site_members(data).items() if stands_alone(data, rows)}


def _from_0_to_1(values: Floats) -> Floats:
    if not len(values) or np.ptp(values) == 0:
        return (values > 0) * 1.0
    return np.asarray((values - values.min()) / np.ptp(values))


class Consolidate(Step):
    """Keeps the features whose lowest importance over the training sites is highest.

    Sites too small for a model of their own have no say; if all are, they count as one.
    """

    needs_known = "features"
    name: Literal["consolidate"] = "consolidate"
    k: Tuned[PositiveInt] = (4,)
    """The number of features to keep."""
    draws: PositiveInt = 25
    """The bootstrap draws at each site, over which importance is averaged."""
    learner: NamedLearner = Field(default={"name": "forest", "trees": 200}, validate_default=True)
    """The model that measures importance."""

    def methods(self) -> str:
        return (
            f"The {spoken(self.k)} features with the highest minimum importance over the training "
            f"sites were kept, importance being averaged over {self.draws} bootstrap draws of a "
            f"{self.learner.name} at each site."
        )

    def lacks(self, data: Dataset) -> str | None:
        if len(sites_that_stand_alone(data)) < 2:
            return f"it needs two sites that each have {TO_STAND_ALONE}"
        return None

    def fit(self, data: Dataset, seed: int) -> Transform:
        return self.fit_grid([self], data, seed)[0]

    @classmethod
    def fit_grid(cls, candidates: Sequence[Self], data: Dataset, seed: int) -> list[Transform]:
        searches = {(one.learner, one.draws): one for one in candidates}
        rankings = {key: one._ranking(data, seed) for key, one in searches.items()}
        return [
            Selection.of_features(data, rankings[one.learner, one.draws][: one.k[0]])
            for one in candidates
        ]

    def _ranking(self, data: Dataset, seed: int) -> Ints:
        features = data.select(data.feature_positions)
        if not features.columns:
            return data.feature_positions
        model = ModelSettings(steps=(), learner=(self.learner,), calibrate=False)
        recipe = model.recipe(data.kind)
        groups = map(np.flatnonzero, sites_that_stand_alone(data).values())
        by_site = []
        for place, own in enumerate([features.rows(rows) for rows in groups] or [features]):
            plan = bootstrap(own, self.draws, derive_seed(seed, place))
            evaluation = evaluate(recipe, own, plan, seed, measure=scaled_importance)
            by_site.append(mean_importance(evaluation.measured))
        return consolidated(by_site)
