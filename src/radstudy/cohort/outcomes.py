"""The two kinds of outcome."""

from dataclasses import dataclass
from typing import ClassVar, Self, TypeAlias

from radstudy.runtime.arrays import Array, Bools, Floats
from radstudy.runtime.errors import RadstudyError


@dataclass(frozen=True, eq=False)
class Binary:
    """A diagnosis. `event` is true for the positive class."""

    kind: ClassVar[str] = "binary"
    event: Bools

    def __getitem__(self, rows: Array) -> Self:
        return type(self)(self.event[rows])


@dataclass(frozen=True, eq=False)
class Survival:
    """Time to the event or, where `event` is false, to the end of follow-up."""

    kind: ClassVar[str] = "survival"
    time: Floats
    event: Bools

    def __getitem__(self, rows: Array) -> Self:
        return type(self)(self.time[rows], self.event[rows])

    def require_events(self) -> None:
        """Nothing can be fitted to censored times alone."""
        if not self.event.any():
            raise RadstudyError("there are no events among the training cases")


Outcome: TypeAlias = Binary | Survival
