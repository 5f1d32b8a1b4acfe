"""Several outputs from any learner: one fit for each of the outcome's targets.

For classes that is one against the rest, and for competing risks a fit for each cause.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from radstudy.runtime.arrays import Floats
from radstudy.statistics.models.dataset import Dataset
from radstudy.statistics.models.fitted import Calibration, Deferred, Model, Predictor, Predictors
from radstudy.statistics.stats.calibration import LEAST_PROBABILITY


def _stacked(scores: Sequence[Floats], add_to_one: bool) -> Floats:
    """The outputs along a new last axis."""
    outputs = np.stack(scores, axis=-1)
    if add_to_one:
        outputs = np.maximum(outputs, LEAST_PROBABILITY)
        outputs /= outputs.sum(axis=-1, keepdims=True)
    return outputs


@dataclass(frozen=True, eq=False)
class Joined(Predictor, kind="joined"):
    """Its score is (case, output)."""

    members: tuple[Predictor, ...]
    names: tuple[str, ...]
    add_to_one: bool
    calibrations: tuple[Calibration | None, ...]  # which the members already include

    def score(self, values: Floats) -> Floats:
        return _stacked([member.score(values) for member in self.members], self.add_to_one)

    def rescaled(self, slope: float, shift: float) -> Self:
        return replace(self, members=tuple(one.rescaled(slope, shift) for one in self.members))

    @property
    def by_output(self) -> tuple[Predictor, ...]:
        return self.members

    @property
    def output_names(self) -> tuple[str, ...]:
        return self.names

    @property
    def patient_rows(self) -> int:
        return max(member.patient_rows for member in self.members)

    def importance(self, values: Floats) -> Floats | None:
        weights = [own for one in self.members if (own := one.importance(values)) is not None]
        return np.mean(weights, axis=0) if weights else None


@dataclass(frozen=True, eq=False)
class _JoinedGrid(Predictors):
    grids: Sequence[Predictors]  # for each output
    add_to_one: bool

    def scores(self, values: Floats) -> Floats:
        """(case, member, output)"""
        return _stacked([grid.scores(values) for grid in self.grids], self.add_to_one)


def for_each_target(data: Dataset) -> list[Dataset]:
    """The same cases, with the plain outcome of one output after another."""
    targets = data.kind.targets(data.outcome).values()
    return [data if own is data.outcome else replace(data, outcome=own) for own in targets]


def joined_grid(grids: Sequence[Predictors], data: Dataset) -> Predictors:
    """The fits of one grid on each of `for_each_target`, as fits on `data`."""
    if len(grids) == 1:
        return grids[0]
    names, add_to_one = tuple(data.kind.targets(data.outcome)), data.kind.outputs_add_to_one

    def member(place: int) -> Joined:
        members = tuple(grid.members[place] for grid in grids)
        return Joined(members, names, add_to_one, (None,) * len(grids))

    return _JoinedGrid(Deferred(len(grids[0].members), member), grids, add_to_one)


def one_output(model: Model, place: int) -> Model:
    """The model of one output alone, before any scaling to add to one."""
    if not isinstance(joined := model.predictor, Joined):
        return model
    return replace(model, predictor=joined.members[place], calibration=joined.calibrations[place])


def rejoined(model: Model, parts: Sequence[Model]) -> Model:
    """The model with these in place of each `one_output`."""
    if not isinstance(joined := model.predictor, Joined):
        return parts[0]
    members, lines = zip(*((part.predictor, part.calibration) for part in parts), strict=True)
    predictor = replace(joined, members=members, calibrations=lines)
    return replace(model, predictor=predictor, needs_calibration=parts[0].needs_calibration)


def output_by_output(
    scores_of: Callable[[Model, Dataset], Floats], model: Model, training: Dataset
) -> Floats:
    """Scores in the shape of the model's own, by a method that takes one output at a time."""
    targets = enumerate(for_each_target(training))
    scores = [scores_of(one_output(model, place), target) for place, target in targets]
    joined = model.predictor
    return _stacked(scores, joined.add_to_one) if isinstance(joined, Joined) else scores[0]
