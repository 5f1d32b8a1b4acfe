"""The axes of a leaderboard besides the learners: reducers and feature sets."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator

from radstudy.cohort.table import Column
from radstudy.runtime.settings import Settings, Several
from radstudy.statistics.models.parts import Step
from radstudy.statistics.models.steps.select import Keep
from radstudy.statistics.tuning.naming import NamedStep


class Reducer(Settings):
    """One way to go on after `model.steps`. A single step, or "none", may be written alone."""

    label: str | None = None
    """Its name in tables; by default, the names of its steps."""
    steps: Several[NamedStep] = ()
    """Applied in order."""
    without: Several[str] = ()
    """Learners that are not tried after it."""

    @property
    def title(self) -> str:
        return self.label or " + ".join(step.name for step in self.steps) or "none"


def _as_reducer(given: Any) -> Any:
    if given == "none":
        return {}
    is_steps = isinstance(given, str | list | Step) or (
        isinstance(given, Mapping) and "name" in given
    )
    return {"steps": given} if is_steps else given


WrittenReducer = Annotated[Reducer, BeforeValidator(_as_reducer)]


class FeatureSet(Settings):
    """Some of the features, beside the clinical columns. With no limit given, all of them."""

    label: str | None = None
    """Its name in tables; by default, what it is limited to."""
    sequences: Literal["each"] | Several[str] | None = None
    """A combination of sequences, or "each" for one set per sequence."""
    regions: Several[str] | None = None
    """Regions of the mask."""
    columns: Several[str] | None = None
    """Globs of column names, which is how ready-made tables are divided."""
    adjust: dict[str, dict[str, Any]] = {}
    """By the name of a step, the settings that it takes in this set."""

    @property
    def title(self) -> str:
        sequences = ("each sequence",) if self.sequences == "each" else self.sequences
        limits = [*(sequences or ()), *(self.regions or ()), *(self.columns or ())]
        return self.label or " + ".join(limits) or "all features"

    @property
    def keep(self) -> Keep:
        sequences = ("*",) if self.sequences == "each" else self.sequences
        return Keep(sequences=sequences, regions=self.regions, columns=self.columns)

    def lacks(self, columns: tuple[Column, ...]) -> str | None:
        """Why a cohort with these columns cannot give the set."""
        present = _sequences(columns)
        if self.sequences is not None and not present:
            return "the study has no features that are known to come from a sequence"
        wanted = () if self.sequences == "each" else self.sequences or ()
        if absent := [name for name in wanted if name not in present]:
            return f"the study does not have {' or '.join(absent)}"
        keep = self.keep
        if keep != Keep() and not any(keep.matches(c) for c in columns if not c.clinical):
            return "no feature belongs to it"
        return None

    def expanded(self, columns: tuple[Column, ...]) -> list["FeatureSet"]:
        """The sets that it stands for in a cohort with these columns."""
        if self.lacks(columns):
            return []
        if self.sequences != "each":
            return [self]
        return [
            self.model_copy(
                update={"sequences": (name,), "label": self.label and f"{self.label} {name}"}
            )
            for name in _sequences(columns)
        ]

    def adjusted(self, step: Step) -> Step:
        if step.name not in self.adjust:
            return step
        return step.model_validate(step.model_dump() | self.adjust[step.name])


def _sequences(columns: tuple[Column, ...]) -> list[str]:
    return list(dict.fromkeys(column.sequence for column in columns if column.sequence))
