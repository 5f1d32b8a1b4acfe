"""Steps followed by a learner, and fitting many such pipelines with their common work shared."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np

from radstudy.runtime.arrays import Floats, Ints
from radstudy.runtime.seeds import derive_seed
from radstudy.statistics.models.dataset import Cases, Dataset
from radstudy.statistics.models.fitted import Model, Predictor, Predictors, Transform
from radstudy.statistics.models.joined import for_each_target, joined_grid
from radstudy.statistics.models.parts import Learner, Step
from radstudy.statistics.models.steps.select import Selection


class Entry(NamedTuple):
    """A pipeline's place on a leaderboard."""

    feature_set: str = ""
    reducer: str = ""
    learner: str = ""


@dataclass(frozen=True)
class Pipeline:
    """Steps and a learner, whose settings may still hold several values."""

    steps: tuple[Step, ...]
    learner: Learner
    entry: Entry = field(default_factory=Entry)

    def candidates(self) -> list["Pipeline"]:
        """One pipeline for each combination of tuned values."""
        learners = self.learner.candidates()
        grid = product(*(step.candidates() for step in self.steps))
        return [Pipeline(steps, learner, self.entry) for steps in grid for learner in learners]

    def model(self, transforms: tuple[Transform, ...], predictor: Predictor) -> Model:
        """The fitted parts of this candidate, with its settings beside them."""
        settings = {
            "steps": tuple(step.model_dump(mode="json") for step in self.steps),
            "learner": self.learner.model_dump(mode="json"),
            "entry": self.entry._asdict(),
        }
        return Model(transforms, predictor, settings)


@dataclass(frozen=True, eq=False)
class Leaf:
    """Training rows after some fitted steps, and the pipelines whose learners begin there."""

    transforms: tuple[Transform, ...]
    data: Dataset
    positions: list[int]


class PipelineTree:
    """Candidate pipelines, as a tree in which those that begin alike share a branch."""

    def __init__(self, pipelines: Sequence[Pipeline]) -> None:
        self.pipelines = pipelines
        self._root = _Branch()
        for position, pipeline in enumerate(pipelines):
            branch = self._root
            for step in pipeline.steps:
                branch = branch.steps.setdefault(type(step), {}).setdefault(step, _Branch())
            branch.learners.setdefault(type(pipeline.learner), {})[position] = pipeline.learner

    def fit(self, data: Dataset, seed: int) -> "FittedTree":
        outputs = len(data.kind.targets(data.outcome))
        return FittedTree(self.pipelines, self._root.fit(data, seed), outputs)

    def leaves(self, data: Dataset, seed: int) -> Iterator[Leaf]:
        """Fit the steps alone."""
        return self._root.leaves((), data, seed)


@dataclass(frozen=True, eq=False)
class FittedTree:
    pipelines: Sequence[Pipeline]
    root: "_FittedBranch"
    outputs: int

    def score(self, cases: Cases) -> Floats:
        """(case, pipeline), or (case, pipeline, output) if there are several outputs."""
        several = (self.outputs,) if self.outputs > 1 else ()
        scores = np.empty((len(cases.values), len(self.pipelines), *several))
        self.root.score_into(scores, cases)
        return scores

    def model(self, position: int) -> Model:
        """One of the pipelines, as plain data."""
        return next(
            self.pipelines[position].model(before, predictors.members[positions.index(position)])
            for before, positions, predictors in self.root.leaves()
            if position in positions
        )


class _Branch:
    def __init__(self) -> None:
        self.steps: dict[type[Step], dict[Step, _Branch]] = {}
        self.learners: dict[type[Learner], dict[int, Learner]] = {}

    def fit(self, data: Dataset, seed: int) -> "_FittedBranch":
        fitted = _FittedBranch([], [])
        for step_kind, transforms, branches in self._fit_steps(data, seed):
            if shared := self._fit_on_selections(step_kind, transforms, data):
                fitted.predictors.append(shared)
                continue
            for transform, branch in zip(transforms, branches, strict=True):
                fitted.branches.append((transform, branch.fit(transform.on_dataset(data), seed)))
        for learner_kind, learners in self.learners.items():
            candidates = list(learners.values())
            candidates[0].require_known(data)
            grids = [learner_kind.fit_grid(candidates, own, seed) for own in for_each_target(data)]
            fitted.predictors.append((list(learners), joined_grid(grids, data)))
        return fitted

    def leaves(self, before: tuple[Transform, ...], data: Dataset, seed: int) -> Iterator[Leaf]:
        if self.learners:
            yield Leaf(before, data, [place for kind in self.learners.values() for place in kind])
        for _, transforms, branches in self._fit_steps(data, seed):
            for transform, branch in zip(transforms, branches, strict=True):
                yield from branch.leaves((*before, transform), transform.on_dataset(data), seed)

    def _fit_steps(
        self, data: Dataset, seed: int
    ) -> Iterator[tuple[type[Step], list[Transform], list["_Branch"]]]:
        # Seeds follow the kinds of part, so a pipeline fits the same whatever stands beside it.
        for kind, branches in self.steps.items():
            (first := next(iter(branches))).require_known(data)
            step_seed = derive_seed(seed, first.name)
            yield kind, kind.fit_grid(list(branches), data, step_seed), list(branches.values())

    def _fit_on_selections(
        self, step_kind: type[Step], transforms: list[Transform], data: Dataset
    ) -> tuple[list[int], Predictors] | None:
        """All top-k sets in one pass, where the same learner follows each and is able to."""
        subsets: list[Ints] = [t.kept for t in transforms if isinstance(t, Selection)]
        if len(subsets) != len(transforms) or step_kind not in self._shared_learners:
            return None
        positions, learners = self._shared_learners[step_kind]
        learners[0].require_known(data)
        fit = type(learners[0]).fit_on_subsets
        grids = [grid for own in for_each_target(data) if (grid := fit(learners, own, subsets))]
        return (positions, joined_grid(grids, data)) if grids else None

    @cached_property
    def _shared_learners(self) -> dict[type[Step], tuple[list[int], list[Learner]]]:
        """For a step whose several candidates all end in one learner: positions, and its grid."""
        shared = {}
        for step_kind, branches in self.steps.items():
            if len(branches) > 1 and all(
                not b.steps and len(b.learners) == 1 for b in branches.values()
            ):
                ends = [next(iter(branch.learners.values())) for branch in branches.values()]
                learners = list(ends[0].values())
                if all(list(end.values()) == learners for end in ends):
                    shared[step_kind] = [place for end in ends for place in end], learners
        return shared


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
