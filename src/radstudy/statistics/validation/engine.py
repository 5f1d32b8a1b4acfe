"""The one split loop. A recipe sees training rows only, and scoring sees no outcome."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

import numpy as np

from radstudy.runtime.arrays import Floats
from radstudy.runtime.errors import RadstudyError
from radstudy.runtime.seeds import derive_seed
from radstudy.runtime.workers import Workers, map_on
from radstudy.statistics.models.dataset import Cases, Dataset
from radstudy.statistics.models.fitted import Fit
from radstudy.statistics.validation.plans import Plan, Split


class Fitted(Protocol):
    def score(self, cases: Cases) -> Floats:
        """A row for each case: the outputs of one model, or of one model after another."""


class Recipe(Protocol):
    """Everything that is learned across patients."""

    def fit(self, data: Dataset, seed: int) -> Fitted: ...


Measure = Callable[[Any, Dataset], Floats]
"""Numbers to report of a split's fit, from it and its training rows."""


@dataclass(frozen=True, eq=False)
class SplitResult:
    split: Split
    outputs: Floats  # (test row, model, output)
    fit: Fit | None = None  # if the recipe gives one
    measured: Floats | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "outputs", np.atleast_3d(self.outputs))

    @property
    def scores(self) -> Floats:
        """(test row, model): the first output, which for most outcomes is the only one."""
        return self.outputs[:, :, 0]


@dataclass(frozen=True, eq=False)
class Evaluation:
    data: Dataset
    results: list[SplitResult]

    @property
    def fits(self) -> list[Fit]:
        """What each split learned; empty unless the recipe gives a `Fit`."""
        return [result.fit for result in self.results if result.fit is not None]

    @property
    def unseen(self) -> list[Floats]:
        """Each split's out-of-fold scores of its training rows; empty unless they were kept."""
        return [fit.unseen for fit in self.fits if fit.unseen is not None]

    @property
    def measured(self) -> Floats:
        """What `measure` gave, one split after another."""
        return np.array([result.measured for result in self.results], dtype=float)


def evaluate(
    recipe: Recipe,
    data: Dataset,
    plan: Plan,
    seed: int = 0,
    *,
    measure: Measure | None = None,
    workers: Workers | None = None,
    label: str = "Validating",
) -> Evaluation:
    """Fit on each split's training rows, and score its test rows. A split that fails stops all."""
    work = partial(_run_split, recipe, data, seed, measure)
    results = map_on(work, plan, workers, label)
    return Evaluation(
        data, [SplitResult(split, *result) for split, result in zip(plan, results, strict=True)]
    )


def _run_split(
    recipe: Recipe, data: Dataset, seed: int, measure: Measure | None, split: Split
) -> tuple[Floats, Fit | None, Floats | None]:
    in_training = np.zeros(data.patient.max() + 1, dtype=bool)
    in_training[data.patient[split.train]] = True
    if in_training[data.patient[split.test]].any():
        raise ValueError(f"{split.name} has a patient on both sides")
    training, outputs = data.rows(split.train), len(data.kind.targets(data.outcome))
    try:
        fitted = recipe.fit(training, derive_seed(seed, split.name))
        scores = fitted.score(data.cases_at(split.test)).reshape(len(split.test), -1, outputs)
    except RadstudyError as error:
        if error.__cause__ is not None:  # an inner split has named itself already
            raise
        raise RadstudyError(f"{split.name}: {error}") from error
    if not np.isfinite(scores).all():
        raise RadstudyError(f"{split.name}: a score is not a number. Is 'impute' in model.steps?")
    measured = None if measure is None else measure(fitted, training)
    return scores, fitted if isinstance(fitted, Fit) else None, measured
