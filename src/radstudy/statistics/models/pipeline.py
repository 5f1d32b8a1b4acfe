"""Steps followed by a learner, and fitting many such pipelines with their common work shared."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from radstudy.runtime.arrays import Floats
from radstudy.runtime.seeds import derive_seed
from radstudy.statistics.models.dataset import Cases, Dataset
from radstudy.statistics.models.fitted import Model, Predictors, Transform
from radstudy.statistics.models.parts import Learner, Step


@dataclass(frozen=True)
class Pipeline:
    """Steps and a learner, whose settings may still hold several values."""

    steps: tuple[Step, ...]
    learner: Learner

    def candidates(self) -> list["Pipeline"]:
        """One pipeline for each combination of tuned values."""
        learners = self.learner.candidates()
        grid = product(*(step.candidates() for step in self.steps))
        return [Pipeline(steps, learner) for steps in grid for learner in learners]


class Grid:
    """Candidate pipelines, as a tree in which those that begin alike share a branch."""

    def __init__(self, pipelines: Sequence[Pipeline]) -> None:
        self.pipelines = pipelines
        self._root = _Branch()
        for position, pipeline in enumerate(pipelines):
            branch = self._root
            for step in pipeline.steps:
                branch = branch.steps.setdefault(type(step), {}).setdefault(step, _Branch())
            branch.learners.setdefault(type(pipeline.learner), {})[position] = pipeline.learner

    def fit(self, data: Dataset, seed: int) -> "FittedGrid":
        return FittedGrid(self.pipelines, self._root.fit(data, seed))


@dataclass(frozen=True, eq=False)
class FittedGrid:
    pipelines: Sequence[Pipeline]
    root: "_FittedBranch"

    def score(self, cases: Cases) -> Floats:
        """(case, pipeline)"""
        scores = np.empty((len(cases.values), len(self.pipelines)))
        self.root.score_into(scores, cases)
        return scores

    def model(self, position: int) -> Model:
        """One of the pipelines, as plain data."""
        pipeline = self.pipelines[position]
        settings = {
            "steps": tuple(step.model_dump(mode="json") for step in pipeline.steps),
            "learner": pipeline.learner.model_dump(mode="json"),
        }
        return next(
            Model(transforms, predictors.members[positions.index(position)], settings)
            for transforms, positions, predictors in self.root.leaves()
            if position in positions
        )


class _Branch:
    def __init__(self) -> None:
        self.steps: dict[type[Step], dict[Step, _Branch]] = {}
        self.learners: dict[type[Learner], dict[int, Learner]] = {}

    def fit(self, data: Dataset, seed: int) -> "_FittedBranch":
        # Seeds follow the kinds of part, so a pipeline fits the same whatever stands beside it.
        fitted = _FittedBranch([], [])
        for step_kind, branches in self.steps.items():
            step_seed = derive_seed(seed, next(iter(branches)).name)
            transforms = step_kind.fit_grid(list(branches), data, step_seed)
            for transform, branch in zip(transforms, branches.values(), strict=True):
                fitted.branches.append((transform, branch.fit(transform.on_dataset(data), seed)))
        for learner_kind, learners in self.learners.items():
            predictors = learner_kind.fit_grid(list(learners.values()), data, seed)
            fitted.predictors.append((list(learners), predictors))
        return fitted


@dataclass(frozen=True, eq=False)
class _FittedBranch:
    branches: list[tuple[Transform, "_FittedBranch"]]
    predictors: list[tuple[list[int], Predictors]]

    def score_into(self, scores: Floats, cases: Cases) -> None:
        for transform, branch in self.branches:
            branch.score_into(scores, transform.on_cases(cases))
        for positions, predictors in self.predictors:
            scores[:, positions] = predictors.scores(cases.values)

    def leaves(
        self, *before: Transform
    ) -> Iterator[tuple[tuple[Transform, ...], list[int], Predictors]]:
        for positions, predictors in self.predictors:
            yield before, positions, predictors
        for transform, branch in self.branches:
            yield from branch.leaves(*before, transform)
