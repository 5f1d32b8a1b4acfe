"""Trees grown side by side, each on its own bag, and what their out-of-bag rows can tell."""

import numpy as np

from radstudy.runtime.arrays import Array, Floats, Ints, kernel
from radstudy.runtime.errors import RadstudyError
from radstudy.statistics.models.learners.trees.ensemble import Trees
from radstudy.statistics.models.learners.trees.grower import grow
from radstudy.statistics.models.learners.trees.inputs import NO_LIMIT, Rules, Table
from radstudy.statistics.models.learners.trees.memory import Scratch, room_for


def grow_forest(
    table: Table, rules: Rules, bags: Floats, seed: int, splits: Ints | None = None
) -> Trees:
    """The mean of one tree for each row of `bags`, which gives the weights of the table's rows.

    `splits` may limit each tree further than the rules do.
    """
    splits = np.full(len(bags), rules.splits) if splits is None else splits
    nodes, roots = room_for(len(bags), table, rules)
    scratch = Scratch.for_growing(table, rules, bags)
    _grow_each(table, rules, bags, splits, seed, scratch, nodes, roots)
    return Trees(nodes[: roots[-1]], roots, len(table.values), divisor=len(bags))


def mean_out_of_bag(forest: Trees, values: Floats, bags: Floats, splits: int = NO_LIMIT) -> Floats:
    """Each row's mean over the trees that never saw it. One in every bag gets the others' mean."""
    votes = np.count_nonzero(bags[: len(forest)] == 0, axis=0)
    if not votes.any():
        raise RadstudyError(
            "no patient is out of any tree's bag. Add patients, or grow more trees."
        )
    scores: Floats = forest.leaf_sums(values, bags, splits) / np.maximum(votes, 1)
    return np.where(votes > 0, scores, scores[votes > 0].mean())


@kernel
def _grow_each(
    table: Table,
    rules: Rules,
    bags: Floats,
    splits: Ints,
    seed: int,
    scratch: Scratch,
    nodes: Array,
    roots: Ints,
) -> None:
    for tree in range(len(bags)):
        room = nodes[roots[tree] :]
        made = grow(
            table, table.target, bags[tree], rules, splits[tree], (seed << 20) + tree, scratch, room
        )
        roots[tree + 1] = roots[tree] + made
