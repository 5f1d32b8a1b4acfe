"""The score that tuning promised and the score that the test set gave, in each of many splits."""

from collections.abc import Sequence
from dataclasses import dataclass

from radstudy.runtime.arrays import Floats, Ints
from radstudy.runtime.workers import Workers
from radstudy.statistics.models.dataset import Cases, Dataset
from radstudy.statistics.models.parts import Step
from radstudy.statistics.models.pipeline import FittedTree, Pipeline, PipelineTree
from radstudy.statistics.models.steps.top_k import TopK
from radstudy.statistics.tuning.search import Candidates
from radstudy.statistics.tuning.settings import ModelSettings
from radstudy.statistics.validation.engine import Evaluation, evaluate
from radstudy.statistics.validation.plans import Plan
from radstudy.statistics.validation.summary import per_split


@dataclass(frozen=True, eq=False)
class Draws:
    """Both arrays are (split, group of candidates), and hold the headline metric."""

    evaluation: Evaluation
    cv: Floats
    test: Floats

    @classmethod
    def of(cls, evaluation: Evaluation, cv: Floats) -> "Draws":
        metric = evaluation.data.kind.headline
        return cls(evaluation, cv, per_split(evaluation, metric, within_site=True))

    @property
    def gap(self) -> Floats:
        return self.cv - self.test


def draw(
    model: ModelSettings,
    data: Dataset,
    plan: Plan,
    seed: int,
    workers: Workers,
    label: str,
    counts: Sequence[int] = (),
) -> Draws:
    """Tune on the headline metric and test, in each split; with `counts`, for each of those k."""
    model = model.model_copy(update={"tuning_metric": data.kind.headline.name})
    if counts:
        model = with_selection(model, selection_of(model).model_copy(update={"k": tuple(counts)}))
    candidates = model.recipe(data.kind).candidates(data.columns)
    groups = candidates.grouped(_feature_count if counts else lambda _: None)
    recipe = _BestOfGroups(candidates, PipelineTree(candidates.pipelines), list(groups.values()))
    evaluation = evaluate(recipe, data, plan, seed, measure=_promised, workers=workers, label=label)
    return Draws.of(evaluation, evaluation.measured)


def selection_of(model: ModelSettings) -> Step:
    """The last of `model.steps` that keeps k features or, if none does, the top k by test."""
    return next((step for step in reversed(model.steps) if _has_count(step)), TopK())


def with_selection(model: ModelSettings, step: Step) -> ModelSettings:
    """The model with `step` in place of its own selection, or else after its steps."""
    steps = list(model.steps)
    place = max((at for at, own in enumerate(steps) if _has_count(own)), default=len(steps))
    steps[place : place + 1] = [step]
    return model.model_copy(update={"steps": tuple(steps), "tuning_candidates": None})


def _has_count(step: Step) -> bool:
    return "k" in type(step).model_fields


def _feature_count(pipeline: Pipeline) -> object:
    return next(dict(step)["k"] for step in pipeline.steps if _has_count(step))


@dataclass(frozen=True, eq=False)
class _Chosen:
    fitted: FittedTree
    positions: list[int]
    promised: Floats

    def score(self, cases: Cases) -> Floats:
        return self.fitted.score(cases)[:, self.positions]


@dataclass(frozen=True, eq=False)
class _BestOfGroups:
    """A recipe. Fitting the whole grid once more costs less than fitting its winners one by one."""

    candidates: Candidates
    grid: PipelineTree
    groups: list[Ints]

    def fit(self, data: Dataset, seed: int) -> _Chosen:
        scores, _ = self.candidates.tune(data, seed)
        best = [self.candidates.best(scores, data.kind, group) for group in self.groups]
        return _Chosen(self.grid.fit(data, seed), best, scores[best])


def _promised(chosen: _Chosen, training: Dataset) -> Floats:
    return chosen.promised
