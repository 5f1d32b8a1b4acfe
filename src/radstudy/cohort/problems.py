"""Collects problems, so that a user hears of all of them at once."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from radstudy.runtime.errors import Problem, RadstudyError, raise_all

ASIDE = "\n      "  # begins a line of a problem that may identify a patient, such as a path


def without_asides(problem: str) -> str:
    """A problem as a report may show it."""
    lines = [line for line in problem.splitlines() if not line.startswith(ASIDE[1:])]
    return "; ".join(line.strip() for line in lines)


class Problems:
    def __init__(self, found: Iterable[str] = ()) -> None:
        self.found = [Problem(one) for one in found]

    def add(self, *problems: str, key: str | None = None) -> None:
        """`key` is the study file's, for those that do not have their own."""
        self.found = list(dict.fromkeys([*self.found, *(Problem(p, key=key) for p in problems)]))

    @contextmanager
    def collecting(self, key: str | None = None) -> Iterator[None]:
        """Note the error that ends a block, and go on after it."""
        try:
            yield
        except RadstudyError as error:
            self.add(*error.problems, key=key)

    def stop_if_any(self, advice: str = "") -> None:
        raise_all(self.found, advice)

    def joined(self) -> Problem:
        """One case's problems as one, under the first's key. It is empty if there are none."""
        return Problem("\n  ".join(self.found), key=self.found[0].key if self.found else None)
