"""How much a fitted model leans on each predictor.

The 0/1 columns of a category count together, under the predictor's own name.
"""

from dataclasses import replace

import numpy as np

from radstudy.cohort.table import Column
from radstudy.statistics.models.dataset import Cases, Dataset
from radstudy.statistics.models.fitted import Model
from radstudy.statistics.models.learners.linear import Linear
from radstudy.statistics.models.steps.encode import encoded_together
from radstudy.statistics.models.steps.redundancy import Projection

_VALUES_AT_ONCE = 2**20


def own_importance(model: Model, training: Dataset) -> dict[str, float] | None:
    """By predictor: the SD of its share of a linear score, or a tree's fall in impurity.

    It is None if the learner has no such measure, or sees components in place of the predictors.
    """
    rest, data = _at_named_columns(model, training)
    weights = None if rest.transforms else model.predictor.importance(data.values)
    if weights is None:
        return None
    predictor, importance = model.predictor, {}
    for name, places in encoded_together(data.columns).items():
        importance[name] = float(weights[places].sum())
        if len(places) > 1 and isinstance(predictor, Linear):  # whatever the reference level
            importance[name] = float(
                np.std(data.values[:, places] @ predictor.coefficients[places])
            )
    return importance


def permutation_importance(
    model: Model, test: Dataset, repeats: int, seed: int
) -> dict[str, float]:
    """By predictor, the fall in the headline metric when it is shuffled among the `test` cases.

    It is NaN if they hold no pair to compare.
    """
    rest, data = _at_named_columns(model, test)
    places = encoded_together(data.columns)
    headline = data.kind.headline.compute
    (intact,) = headline(data.outcome, rest.outputs(data.cases)[:, None], data.site)
    random, fall = np.random.default_rng(seed), dict.fromkeys(places, 0.0)
    trials = columns_in_use(rest, data.columns) * repeats
    at_once = max(1, _VALUES_AT_ONCE // max(data.values.size, 1))
    for start in range(0, len(trials), at_once):
        names = trials[start : start + at_once]
        copies = np.tile(data.values.T, len(names))  # (column, trial x case)
        for name, cases in zip(names, np.split(copies, len(names), axis=1), strict=True):
            cases[places[name]] = cases[places[name]][:, random.permutation(len(data))]
        site = None if data.site is None else np.tile(data.site, len(names))
        scores = (
            rest.outputs(Cases(copies.T, site)).reshape(len(names), len(data), -1).swapaxes(0, 1)
        )
        for name, left in zip(names, headline(data.outcome, scores, data.site), strict=True):
            fall[name] += float(intact - left) / repeats
    return fall


def columns_in_use(model: Model, columns: tuple[Column, ...]) -> list[str]:
    """The names of the predictors that can change the score."""
    for transform in model.transforms:
        if isinstance(transform, Projection):
            return list(encoded_together(columns))
        columns = transform.columns_from(columns)
    return list(encoded_together(_weighted(model, columns)))


def terms_in_use(model: Model, columns: tuple[Column, ...]) -> list[Column]:
    """The learner's own inputs that can change the score: each level, and each component."""
    return _weighted(model, model.predictor_columns(columns))


def _weighted(model: Model, inputs: tuple[Column, ...]) -> list[Column]:
    all_varying = np.outer([0.0, 1.0], np.ones(len(inputs)))
    weights = model.predictor.importance(all_varying)
    return [column for place, column in enumerate(inputs) if weights is None or weights[place]]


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
