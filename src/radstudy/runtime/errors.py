"""The error for anything that a user can mend, and help with wording it."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches


class RadstudyError(Exception):
    """Bad input. The message names the case, the problem and the way out."""


class NoTumourFound(RadstudyError):
    """The network finds no tumour in a case's scans, so there is no mask to measure."""


def raise_all(problems: Sequence[str], advice: str = "") -> None:
    """Raise one error that lists every problem, if there is any."""
    if not problems:
        return
    lines = [problems[0]]
    if len(problems) > 1:
        lines = [f"{len(problems)} problems:", *(f"  {problem}" for problem in problems)]
    raise RadstudyError("\n".join([*lines, advice]).rstrip())


def listing(values: Iterable[object], most: int = 8) -> str:
    """Join values for a message, cutting a long list short."""
    texts = [str(value) for value in values]
    rest = f" and {len(texts) - most} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + rest


def suggestion(unknown: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or else lists them."""
    by_folded = {name.casefold(): name for name in known}
    if nearest := get_close_matches(unknown.casefold(), by_folded, n=1):
        return f"Did you mean '{by_folded[nearest[0]]}'?"
    return f"Choose from: {listing(by_folded.values(), most=20)}."
