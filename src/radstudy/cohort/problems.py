"""Collects problems, so that a user hears of all of them at once."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from radstudy.runtime.errors import RadstudyError, raise_all

ASIDE = "\n      "  # begins a line of a problem that may identify a patient, such as a path


def without_asides(problem: str) -> str:
    """A problem as a report may show it."""
    lines = [line for line in problem.splitlines() if not line.startswith(ASIDE[1:])]
    return "; ".join(line.strip() for line in lines)


class Problems:
    def __init__(self, found: Iterable[str] = ()) -> None:
        self.found = list(found)

    def add(self, *problems: str) -> None:
        self.found = list(dict.fromkeys([*self.found, *problems]))

    @contextmanager
    def collecting(self) -> Iterator[None]:
        """Note the error that ends a block, and go on after it."""
        try:
            yield
        except _Several as several:
            self.add(*several.problems)
        except RadstudyError as error:
            self.add(str(error))

    def stop_if_any(self, advice: str = "") -> None:
        try:
            raise_all(self.found, advice)
        except RadstudyError as error:
            several = _Several(str(error))
            several.problems = self.found
            raise several from None


class _Several(RadstudyError):
    problems: list[str]
