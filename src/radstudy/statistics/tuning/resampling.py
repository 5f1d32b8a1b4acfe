"""The keys of `[model]` that say how candidates are compared inside each training set."""

from collections.abc import Iterable
from typing import Literal

from pydantic import Field, PositiveInt

from radstudy.runtime.errors import RadstudyError
from radstudy.runtime.settings import Settings
from radstudy.statistics.models.dataset import Dataset
from radstudy.statistics.models.parts import Learner
from radstudy.statistics.outcomes.base import Kind, kinds
from radstudy.statistics.stats.metrics import Metric
from radstudy.statistics.validation.plans import Plan, bootstrap, cross_validation, scarcest_count


class TuningSettings(Settings):
    tuning_metric: Literal["likelihood", "auc", "c_index", "r2", "brier", "mae"] | None = None
    """What tuning optimises. By default the likelihood, or the headline if a learner has none."""
    tuning_folds: int = Field(default=5, ge=2)
    """The folds of the cross-validation inside each training set."""
    tuning_repeats: PositiveInt = 1
    """How often that cross-validation is repeated."""
    tuning_bootstraps: PositiveInt | None = None
    """Tune on the undrawn patients of this many bootstrap draws, in place of folds."""
    tuning_candidates: PositiveInt | None = None
    """Try at most this many candidates of each learner and reducer, drawn at random."""
    tuning_refits_steps: bool = True
    """If false, steps are fitted once per training set, not again in each tuning split."""
    calibrate: bool = True
    """Calibrate, on the training rows, a model that was not fitted and tuned by likelihood."""

    def tuning_plan(self, data: Dataset, seed: int) -> Plan:
        if self.tuning_bootstraps is not None:
            return bootstrap(data, self.tuning_bootstraps, seed)
        return inner_folds(data, self.tuning_folds, self.tuning_repeats, seed)

    def metric(self, kind: Kind, learners: Iterable[Learner]) -> Metric:
        asked = self.tuning_metric
        without = next((learner.name for learner in learners if not learner.has_likelihood), None)
        if asked in {one.headline.name for one in kinds().values()} or (without and not asked):
            return kind.headline
        losses = {one.name: one for one in kind.other_metrics} | {"likelihood": kind.likelihood}
        if (without and asked != "mae") or (asked and asked not in losses):
            raise RadstudyError(
                f"model.tuning_metric: '{without or kind.name}' cannot be tuned on '{asked}'. "
                f"Use '{kind.headline.name}'."
            )
        return losses[asked or "likelihood"]

    def tuning_in_words(self) -> str:
        if self.tuning_bootstraps is not None:
            return f"{self.tuning_bootstraps} bootstrap draws"
        repeated = f", repeated {self.tuning_repeats} times," if self.tuning_repeats > 1 else ""
        return f"{self.tuning_folds}-fold cross-validation{repeated}"


def inner_folds(data: Dataset, folds: int, repeats: int, seed: int) -> Plan:
    """Cross-validation of training rows, with fewer folds if they cannot fill them all."""
    folds = min(folds, scarcest_count(data))
    if folds < 2:
        raise RadstudyError(
            "the training rows have too few events or cases of one class to tune on"
        )
    return cross_validation(data, folds, repeats, seed)
