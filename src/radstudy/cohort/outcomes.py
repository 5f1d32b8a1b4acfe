"""Outcomes as bare arrays. What each kind means is in `statistics.outcomes`."""

from dataclasses import dataclass
from typing import ClassVar, Self, TypeAlias

import numpy as np

from radstudy.runtime.arrays import Array, Bools, Floats
from radstudy.runtime.errors import RadstudyError


class _Arrays:
    @classmethod
    def of(cls, outcome: "Outcome") -> Self:
        """For a part that has declared this kind or its loss: the outcome, with its own type."""
        if not isinstance(outcome, cls):
            raise TypeError(f"a {outcome.kind} outcome reached code that is for {cls.__name__}")
        return outcome


@dataclass(frozen=True, eq=False)
class Binary(_Arrays):
    """A diagnosis. `event` is true for the positive class."""

    kind: ClassVar[str] = "binary"
    event: Bools

    def __getitem__(self, rows: Array | slice) -> Self:
        return type(self)(self.event[rows])

    def ranking(self) -> "Survival":
        """The order that a score should follow: all positives have their event first, together."""
        return Survival(np.zeros(len(self.event)), self.event)


@dataclass(frozen=True, eq=False)
class Survival(_Arrays):
    """Time to the event or, where `event` is false, to the end of follow-up."""

    kind: ClassVar[str] = "survival"
    time: Floats
    event: Bools

    def __getitem__(self, rows: Array | slice) -> Self:
        return type(self)(self.time[rows], self.event[rows])

    def ranking(self) -> "Survival":
        return self

    def require_events(self) -> None:
        """Nothing can be fitted to censored times alone."""
        if not self.event.any():
            raise RadstudyError("there are no events among the training cases")


Outcome: TypeAlias = Binary | Survival
