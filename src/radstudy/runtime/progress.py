"""The progress of long work: told to the caller's callback, which may cancel, or shown as a bar."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from functools import wraps
from typing import ParamSpec, TypeAlias, TypeVar, cast

Item = TypeVar("Item")
Result = TypeVar("Result")
Arguments = ParamSpec("Arguments")

Progress: TypeAlias = Callable[[str, int, int], object]  # takes (stage, done, total)

_CALLBACK: ContextVar[Progress | None] = ContextVar("progress", default=None)


class _Cancelled(BaseException):
    """Carries the callback's error past the handlers that would take it for a bad case's."""


def cancellable(command: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Serve the command's argument `progress`, so that no code below it has to pass it on."""

    @wraps(command)
    def watched(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        if (callback := kwargs.get("progress")) is None:
            return command(*args, **kwargs)
        token = _CALLBACK.set(cast(Progress, callback))
        try:
            return command(*args, **kwargs)
        except _Cancelled as cancelled:
            reason = cancelled.args[0]
        finally:
            _CALLBACK.reset(token)
        raise reason

    return watched


def report_progress(stage: str, done: int = 0, total: int = 1) -> None:
    """Tell the callback, if there is one. This is where a command can be cancelled."""
    if (callback := _CALLBACK.get()) is not None:
        try:
            callback(stage, done, total)
        except Exception as reason:  # noqa: BLE001 (`cancellable` raises it again)
            raise _Cancelled(reason) from None


def with_progress(items: Iterable[Item], total: int, stage: str, done: int = 0) -> Iterator[Item]:
    """Yield `items`, which remain of `total` after those `done` by an earlier run."""
    if _CALLBACK.get() is None and (sys.stderr.isatty() or "ipykernel" in sys.modules):
        from rich import progress
        from rich.console import Console

        columns = (*progress.Progress.get_default_columns(), progress.MofNCompleteColumn())
        with progress.Progress(*columns, console=Console(stderr=True)) as bar:
            yield from bar.track(items, total=total - done, description=stage)
        return
    report_progress(stage, done, total)
    for count, item in enumerate(items, done + 1):
        yield item
        report_progress(stage, count, total)
