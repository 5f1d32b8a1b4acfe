"""How much a fitted model leans on each predictor."""

from dataclasses import replace

import numpy as np

from radstudy.cohort.table import Column
from radstudy.runtime.arrays import Floats
from radstudy.statistics.models.dataset import Cases, Dataset
from radstudy.statistics.models.fitted import Model
from radstudy.statistics.models.steps.redundancy import Projection
from radstudy.statistics.stats.concordance import concordance

_VALUES_AT_ONCE = 2**20


def own_importance(model: Model, training: Dataset) -> dict[str, float] | None:
    """By column name: a standardised coefficient's size, or a tree's fall in impurity.

    It is None if the learner has no such measure, or sees components in place of the predictors.
    """
    rest, data = _at_named_columns(model, training)
    weights = None if rest.transforms else model.predictor.importance(data.values)
    return None if weights is None else _by_name(data.columns, weights)


def permutation_importance(
    model: Model, test: Dataset, repeats: int, seed: int
) -> dict[str, float]:
    """By column name, the fall in AUC or C when the column is shuffled among the `test` cases.

    It is NaN if they hold no pair to compare.
    """
    rest, data = _at_named_columns(model, test)
    in_use = set(columns_in_use(rest, data.columns))
    used = np.flatnonzero([column.name in in_use for column in data.columns])
    (intact,) = concordance(data.outcome, rest.score(data.cases)[:, None], data.site)
    random, fall = np.random.default_rng(seed), np.zeros(len(data.columns))
    trials = np.tile(used, repeats)
    at_once = max(1, _VALUES_AT_ONCE // max(data.values.size, 1))
    for start in range(0, len(trials), at_once):
        columns = trials[start : start + at_once]
        copies = np.tile(data.values.T, len(columns))  # (column, trial x case)
        for column, cases in zip(columns, np.split(copies, len(columns), axis=1), strict=True):
            random.shuffle(cases[column])
        site = None if data.site is None else np.tile(data.site, len(columns))
        scores = rest.score(Cases(copies.T, site)).reshape(len(columns), -1).T
        np.add.at(fall, columns, intact - concordance(data.outcome, scores, data.site))
    return _by_name(data.columns, fall / repeats)


def columns_in_use(model: Model, columns: tuple[Column, ...]) -> list[str]:
    """The names of the predictors that can change the score."""
    for transform in model.transforms:
        if isinstance(transform, Projection):
            return [column.name for column in columns]
        columns = transform.columns_from(columns)
    all_varying = np.outer([0.0, 1.0], np.ones(len(columns)))
    weights = model.predictor.importance(all_varying)
    return [c.name for place, c in enumerate(columns) if weights is None or weights[place]]


def out_of_100(importance: dict[str, float]) -> dict[str, float]:
    """The most important predictor gets 100, and one that does not help gets 0."""
    most = max(importance.values(), default=0.0)
    return {name: 100 * value / most if value > 0 else 0.0 for name, value in importance.items()}


def _at_named_columns(model: Model, data: Dataset) -> tuple[Model, Dataset]:
    """The data after the steps that keep predictors apart, and what is left of the model."""
    data, transforms = replace(data, perturbed=None), model.transforms
    while transforms and not isinstance(transforms[0], Projection):
        data, transforms = transforms[0].on_dataset(data), transforms[1:]
    return replace(model, transforms=transforms), data


def _by_name(columns: tuple[Column, ...], weights: Floats) -> dict[str, float]:
    return {column.name: float(weight) for column, weight in zip(columns, weights, strict=True)}
