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
from radstudy.statistics.validation.plans import Plan, Split


class Fitted(Protocol):
    def score(self, cases: Cases) -> Floats:
        """A score for each case, or a column of them for each of several models."""


class Recipe(Protocol):
    """Everything that is learned across patients."""

    def fit(self, data: Dataset, seed: int) -> Fitted: ...


Inspection = Callable[[Any, Dataset], Any]
"""Takes what is worth keeping from a split's fitted model and training rows."""


@dataclass(frozen=True, eq=False)
class SplitResult:
    split: Split
    scores: Floats  # (test row, model)
    kept: Any = None


@dataclass(frozen=True, eq=False)
class Evaluation:
    data: Dataset
    results: list[SplitResult]


def evaluate(
    recipe: Recipe,
    data: Dataset,
    plan: Plan,
    seed: int = 0,
    *,
    keep: Inspection | None = None,
    workers: Workers | None = None,
    label: str = "Validating",
) -> Evaluation:
    """Fit on each split's training rows, and score its test rows. A split that fails stops all."""
    work = partial(_run_split, recipe, data, seed, keep)
    results = map_on(work, plan, workers, label)
    return Evaluation(
        data, [SplitResult(split, *result) for split, result in zip(plan, results, strict=True)]
    )


def _run_split(
    recipe: Recipe, data: Dataset, seed: int, keep: Inspection | None, split: Split
) -> tuple[Floats, Any]:
    in_training = np.zeros(data.patient.max() + 1, dtype=bool)
    in_training[data.patient[split.train]] = True
    if in_training[data.patient[split.test]].any():
        raise ValueError(f"{split.name} has a patient on both sides")
    training = data.rows(split.train)
    try:
        fitted = recipe.fit(training, derive_seed(seed, split.name))
        scores = fitted.score(data.cases_at(split.test)).reshape(len(split.test), -1)
    except RadstudyError as error:
        if error.__cause__ is not None:  # an inner split has named itself already
            raise
        raise RadstudyError(f"{split.name}: {error}") from error
    if not np.isfinite(scores).all():
        raise RadstudyError(f"{split.name}: a score is not a number. Is 'impute' in model.steps?")
    return scores, None if keep is None else keep(fitted, training)
