"""Selectors that pick by a test, or by the weights of a fitted model."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt

from radstudy.cohort.outcomes import Binary
from radstudy.runtime.arrays import Floats, Ints
from radstudy.statistics.models.dataset import Dataset
from radstudy.statistics.models.learners.elastic_net import Lasso
from radstudy.statistics.models.learners.trees.boosting import AdaBoost
from radstudy.statistics.models.learners.trees.forest import Forest
from radstudy.statistics.models.parts import Learner
from radstudy.statistics.models.steps.standardize import z_scores
from radstudy.statistics.models.steps.top_k import univariate_strength
from radstudy.statistics.selection.frequency import Selector


def _heaviest(weights: Floats, most: int | None) -> Ints:
    """The `most` heaviest or, without a count, those above the mean; never one of no weight."""
    count = np.count_nonzero(weights > (weights.mean() if most is None else 0))
    return np.argsort(-weights, kind="stable")[:count]


def _weights(learner: Learner, features: Dataset, seed: int) -> Floats:
    weights = learner.fit_grid([learner], features, seed).members[0].importance(features.values)
    assert weights is not None
    return weights


class UnivariateSelector(Selector):
    """By F-test, or by Cox score test."""

    name: Literal["univariate"] = "univariate"

    def select(self, features: Dataset, most: int | None, seed: int) -> Ints:
        return _heaviest(univariate_strength(features.values, features.outcome), most)


class LassoSelector(Selector):
    """The terms of a logistic or Cox LASSO, by their standardised coefficients."""

    name: Literal["lasso"] = "lasso"
    penalty: Annotated[float, Field(gt=0, lt=1)] = 0.2
    """As a share of the least penalty that leaves every feature out."""

    def select(self, features: Dataset, most: int | None, seed: int) -> Ints:
        lasso = Lasso(penalty=(self.penalty,), volume_as_clinical=False, site_term=False)
        return _heaviest(_weights(lasso, features, seed), len(features.columns))


class LinearSvmSelector(Selector):
    """By the weights of a linear support vector machine on standardised features."""

    outcomes = ("binary",)
    name: Literal["linear-svm"] = "linear-svm"
    cost: PositiveFloat = 1.0
    """The price of a case on the wrong side of the margin."""

    def select(self, features: Dataset, most: int | None, seed: int) -> Ints:
        from sklearn.svm import SVC

        scores = z_scores(features.values)
        machine = SVC(C=self.cost, kernel="precomputed")
        machine.fit(scores @ scores.T, Binary.of(features.outcome).event)
        return _heaviest(np.abs(machine.dual_coef_[0] @ scores[machine.support_]), most)


class ForestSelector(Selector):
    """By the falls in impurity of a random forest."""

    name: Literal["forest"] = "forest"
    trees: PositiveInt = 100
    """The number of trees."""

    def select(self, features: Dataset, most: int | None, seed: int) -> Ints:
        return _heaviest(_weights(Forest(trees=(self.trees,)), features, seed), most)


class AdaBoostSelector(Selector):
    """By the weighted falls in impurity of boosted stumps."""

    outcomes = ("binary",)
    name: Literal["adaboost"] = "adaboost"
    trees: PositiveInt = 50
    """The number of stumps."""

    def select(self, features: Dataset, most: int | None, seed: int) -> Ints:
        stumps = AdaBoost(trees=(self.trees,), depth=(1,), leaf_size=(1,))
        return _heaviest(_weights(stumps, features, seed), most)
