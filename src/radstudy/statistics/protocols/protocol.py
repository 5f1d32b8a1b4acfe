"""A protocol is an analysis that follows the main validation, and adds to its findings."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Annotated, ClassVar

import numpy as np
from pydantic import SerializeAsAny

from radstudy.cohort.settings import OutcomeSettings
from radstudy.runtime.arrays import Floats, Ints
from radstudy.runtime.discovery import import_modules
from radstudy.runtime.plain import Plain
from radstudy.runtime.workers import Workers
from radstudy.statistics.models.dataset import Dataset
from radstudy.statistics.models.fitted import Model, Readout
from radstudy.statistics.models.parts import Part
from radstudy.statistics.protocols.findings import Findings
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
class SplitFit(Plain, kind="split-fit"):
    """What each split of `Analysis.evaluations` keeps."""

    model: Model
    training_scores: Floats
    readouts: tuple[Readout, ...] = ()

    @classmethod
    def of(cls, model: Model, training: Dataset) -> "SplitFit":
        return cls(model, model.score(training.cases))

    @classmethod
    def with_readouts(
        cls,
        protocols: Sequence["Protocol"],
        settings: ModelSettings,
        seed: int,
        model: Model,
        training: Dataset,
    ) -> "SplitFit":
        """All that would be locked, had the study only these training rows."""
        readouts = (r for one in protocols for r in one.readouts(settings, model, training, seed))
        return replace(cls.of(model, training), readouts=tuple(readouts))


@dataclass(frozen=True, eq=False)
class Analysis:
    """The validated study. Protocols add to `findings`. The model and `readouts` are locked."""

    design: Design
    plan: Plan
    evaluations: dict[str, Evaluation]  # `main` and the baselines
    model: Model  # the one that is locked, fitted on `training`
    findings: Findings
    readouts: list[Readout] = field(default_factory=list)

    @property
    def training_rows(self) -> Ints:
        """With one test set, the model that was tested is locked. Otherwise it has every row."""
        return self.plan[0].train if len(self.plan) == 1 else np.arange(len(self.design.data))

    @property
    def training(self) -> Dataset:
        """All that the locked model and its readouts may learn from."""
        return self.design.data.rows(self.training_rows)


class Protocol(Part):
    """Defining one with a `name` makes it known to the study file's `analyses`."""

    known: ClassVar[dict[str, type["Protocol"]]] = {}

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
    def run(self, analysis: Analysis, workers: Workers) -> None: ...


def load_protocols() -> None:
    load_parts()
    import_modules("radstudy.statistics.protocols")


NamedProtocol = Annotated[
    SerializeAsAny[Protocol], named_part("analysis", Protocol.known, load_protocols)
]


def protocols_for(design: Design, asked: Sequence[Protocol]) -> list[Protocol]:
    """The automatic protocols that suit the study, then those that it asks for."""
    load_protocols()
    automatic = [
        kind.model_validate({})
        for name, kind in sorted(Protocol.known.items())
        if design.data.outcome.kind in kind.outcomes
        and all(protocol.name != name for protocol in asked)
        and kind.is_automatic(design)
    ]
    return [*automatic, *asked]
