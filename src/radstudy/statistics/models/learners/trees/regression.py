"""Regression by one pruned tree, and by extremely randomised trees."""

from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar, Literal, Self

import numpy as np
from pydantic import NonNegativeFloat

from radstudy.cohort.outcomes import Survival
from radstudy.runtime.arrays import Floats, Ints
from radstudy.runtime.seeds import derive_seed
from radstudy.statistics.models.dataset import Dataset
from radstudy.statistics.models.fitted import Predictors
from radstudy.statistics.models.learners.trees.bagging import grow_forest
from radstudy.statistics.models.learners.trees.ensemble import Trees
from radstudy.statistics.models.learners.trees.inputs import Rules, Table
from radstudy.statistics.models.learners.trees.settings import Count, described
from radstudy.statistics.models.parts import Learner, Tuned
from radstudy.statistics.models.patients import subsample_bags

_EXTRA_RULES = Rules(depth=5, leaf_size=20, split_size=40, least_decrease=0.1)


def extra_trees(
    table: Table, rows: Ints, seed: int, trees: int = 10, rules: Rules = _EXTRA_RULES
) -> Trees:
    """Extremely randomised trees (Geurts et al. 2006) on some rows of a table.

    No other row affects them, so one table serves any number of splits. The default settings are
    Molina-García's. Each tree counts alike in the importances.
    """
    bags = np.tile(np.bincount(rows, minlength=len(table.target)).astype(float), (trees, 1))
    forest = grow_forest(table, rules._replace(random_splits=True), bags, seed)
    return forest.with_gains_shared_out(np.ones(trees))


class RegressionTree(Learner):
    """One tree for the time to the event, grown on half the patients and pruned on the rest.

    Censored patients are left out. The score is minus the predicted time.
    """

    name: Literal["regression-tree"] = "regression-tree"
    outcomes: ClassVar[tuple[str, ...]] = ("survival",)
    has_likelihood: ClassVar[bool] = False
    depth: Tuned[Count] = (5,)
    """The most splits between the root and a leaf."""
    leaf_size: Tuned[Count] = (1,)
    """The fewest rows in a leaf."""
    least_decrease: Tuned[NonNegativeFloat] = (0.1,)
    """The least fall in mean squared error, in the outcome's unit, that is worth a split."""

    def methods(self) -> str:
        return (
            "A regression tree for survival time was grown on half of the uncensored patients, and "
            f"pruned by reduced error on the other half ({described(self)})."
        )

    @classmethod
    def fit_grid(cls, candidates: Sequence[Self], data: Dataset, seed: int) -> Predictors:
        assert isinstance(data.outcome, Survival)
        event, seed = data.outcome.event, derive_seed(seed, "regression-tree")
        data.outcome.require_events()
        table = Table.of(data.values[event], -data.outcome.time[event])
        bags = subsample_bags(data.patient[event], 1, 0.5, seed)
        held_out = bags[0] == 0
        fitted = []
        for candidate in candidates:
            rules = Rules(
                depth=candidate.depth[0],
                leaf_size=candidate.leaf_size[0],
                least_decrease=candidate.least_decrease[0],
            )
            tree = grow_forest(table, rules, bags, seed)
            fitted.append(pruned(tree, table.values.T[held_out], table.target[held_out]))
        return Predictors(fitted)


def pruned(tree: Trees, values: Floats, target: Floats) -> Trees:
    """Quinlan's reduced-error pruning: keep a split only if it lowers these rows' squared error."""
    nodes = tree.nodes.copy()
    reaching = {0: np.arange(len(target))}
    errors = np.empty(len(nodes))
    for index, node in enumerate(nodes):  # children come after their parent
        rows = reaching.pop(index)
        errors[index] = np.square(target[rows] - node["value"]).sum()
        if left := int(node["left"]):
            goes_left = values[rows, node["column"]] <= node["threshold"]
            reaching[left], reaching[left + 1] = rows[goes_left], rows[~goes_left]
    for index in reversed(np.flatnonzero(nodes["left"]).tolist()):
        below = errors[nodes["left"][index] :][:2].sum()
        if below < errors[index]:
            errors[index] = below
        else:
            nodes["left"][index] = 0
    kept = np.arange(len(nodes)) == 0
    for index in np.flatnonzero(nodes["left"]).tolist():
        kept[nodes["left"][index] :][:2] = kept[index]
    nodes["left"] = (kept.cumsum() - 1)[nodes["left"]]
    return replace(tree, nodes=nodes[kept], roots=np.array([0, kept.sum()]))
