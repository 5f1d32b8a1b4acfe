"""A protocol is an analysis that follows the main validation, and adds to its findings."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Annotated, ClassVar

import numpy as np
from pydantic import SerializeAsAny

from radstudy.analyses.results import Results
from radstudy.cohort.settings import OutcomeSettings
from radstudy.runtime.arrays import Floats, Ints
from radstudy.runtime.discovery import import_modules
from radstudy.runtime.storable import Storable
from radstudy.runtime.workers import Workers
from radstudy.statistics.models.dataset import Dataset
from radstudy.statistics.models.fitted import Model, Readout
from radstudy.statistics.models.parts import Part
from radstudy.statistics.tuning.settings import ModelSettings, load_parts, named_part
from radstudy.statistics.validation.engine import Evaluation
from radstudy.statistics.validation.plans import Plan
from radstudy.statistics.validation.settings import ValidationSettings


@dataclass(frozen=True, eq=False)
class Design:
    """A cohort, and what the study file asks of it."""

    data: Dataset
    ids: Sequence[str]
    volume: Floats | None
    subgroups: Mapping[str, Sequence[str]]  # column -> each case's value, "" if missing
    outcome: OutcomeSettings
    model: ModelSettings
    validation: ValidationSettings
    seed: int


@dataclass(frozen=True, eq=False)
class SplitFit(Storable, kind="split-fit"):
    """What each split of `ValidatedStudy.evaluations` keeps."""

    model: Model
    training_scores: Floats
    readouts: tuple[Readout, ...] = ()

    @classmethod
    def of(cls, model: Model, training: Dataset) -> "SplitFit":
        return cls(model, model.score(training.cases))

    @classmethod
    def with_readouts(
        cls,
        protocols: Sequence["Analysis"],
        settings: ModelSettings,
        seed: int,
        model: Model,
        training: Dataset,
    ) -> "SplitFit":
        """All that would be locked, had the study only these training rows."""
        readouts = (r for one in protocols for r in one.readouts(settings, model, training, seed))
        return replace(cls.of(model, training), readouts=tuple(readouts))


@dataclass(frozen=True, eq=False)
class ValidatedStudy:
    """The validated study. Protocols add to `results`. The model and `readouts` are locked."""

    design: Design
    plan: Plan
    evaluations: dict[str, Evaluation]  # `main` and the baselines
    model: Model  # the one that is locked, fitted on `training`
    results: Results
    readouts: list[Readout] = field(default_factory=list)

    @property
    def training_rows(self) -> Ints:
        """With one test set, the model that was tested is locked. Otherwise it has every row."""
        return self.plan[0].train if len(self.plan) == 1 else np.arange(len(self.design.data))

    @property
    def training(self) -> Dataset:
        """All that the locked model and its readouts may learn from."""
        return self.design.data.rows(self.training_rows)


class Analysis(Part):
    """Defining one with a `name` makes it known to the study file's `analyses`."""

    known: ClassVar[dict[str, type["Analysis"]]] = {}

    @classmethod
    def is_automatic(cls, design: Design) -> bool:
        """Whether it runs, with its defaults, in a study that does not ask for it."""
        return False

    def readouts(
        self, settings: ModelSettings, model: Model, training: Dataset, seed: int
    ) -> list[Readout]:
        """What it learns after the model. This runs in every split, and again for the lock."""
        return []

    @abstractmethod
    def run(self, study: ValidatedStudy, workers: Workers) -> None: ...


def load_analyses() -> None:
    load_parts()
    import_modules("radstudy.analyses")


NamedAnalysis = Annotated[
    SerializeAsAny[Analysis], named_part("analysis", Analysis.known, load_analyses)
]


def analyses_for(design: Design, asked: Sequence[Analysis]) -> list[Analysis]:
    """The automatic protocols that suit the study, then those that it asks for."""
    load_analyses()
    automatic = [
        kind.model_validate({})
        for name, kind in sorted(Analysis.known.items())
        if design.data.outcome.kind in kind.outcomes
        and all(analysis.name != name for analysis in asked)
        and kind.is_automatic(design)
    ]
    return [*automatic, *asked]
