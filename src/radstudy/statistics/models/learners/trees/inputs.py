"""What the grower is given: a table sorted once, and the rules of growth."""

from typing import NamedTuple, Self

import numpy as np

from radstudy.cohort.outcomes import Outcome, Survival
from radstudy.runtime.arrays import Floats, Ints
from radstudy.statistics.outcomes.base import kind_of

# On a target of 0 and 1 the Gini impurity is twice the variance, so one criterion serves both.
VARIANCE, ENTROPY, LOG_RANK = range(3)
NO_LIMIT = 2**31 - 1


class Rules(NamedTuple):
    """How a tree grows. Sizes count rows, whatever their weights."""

    criterion: int = VARIANCE  # entropy needs whole-number weights
    features: int = NO_LIMIT  # the columns tried at each node
    leaf_size: int = 1
    split_size: int = 2
    depth: int = NO_LIMIT
    splits: int = NO_LIMIT
    least_decrease: float = 0.0  # in impurity, averaged over the whole tree's weight
    random_splits: bool = False  # one threshold for each column, drawn by chance


class Table(NamedTuple):
    """Training rows with every column sorted, once for all the trees that grow on them."""

    values: Floats  # (column, row)
    order: Ints  # (column, place): the row at that place
    place: Ints  # (column, row): the inverse
    target: Floats  # a number, or 1 for a positive case or an event
    stage: Ints  # how many distinct event times the row lived to see; 0 without survival times
    by_stage: Ints  # the rows, from the first to leave to the last

    @classmethod
    def of(cls, values: Floats, target: Outcome | Floats) -> Self:
        columns = np.array(values.T, dtype=np.float64, order="C")
        order = np.argsort(columns, axis=1)
        place = np.empty(order.shape, np.uint32)
        np.put_along_axis(place, order, np.arange(len(values), dtype=np.uint32), axis=1)
        stage = np.zeros(len(values), np.intp)
        numbers = target if isinstance(target, np.ndarray) else kind_of(target).series(target)[0]
        if not isinstance(target, np.ndarray) and kind_of(target).loss == "cox":
            (times := Survival.of(target)).require_events()
            stage = np.searchsorted(np.unique(times.time[times.event]), times.time, "right")
        by_stage = np.argsort(stage, kind="stable").astype(np.uint32)
        return cls(columns, order.astype(np.uint32), place, numbers.astype(float), stage, by_stage)
