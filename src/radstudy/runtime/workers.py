"""The one way that work is spread over cores."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from time import perf_counter
from typing import TypeVar

from radstudy.runtime.errors import RadstudyError
from radstudy.runtime.progress import with_progress

Item = TypeVar("Item")
Result = TypeVar("Result")

_SECONDS_WORTH_A_POOL = 4.0  # starting worker processes costs about half of this


@dataclass(frozen=True)
class Workers:
    """Up to `jobs` processes; by default one for each core."""

    jobs: int | None = None
    scheduler: str | None = None

    def __post_init__(self) -> None:
        if self.jobs is not None and self.jobs < 1:
            raise RadstudyError(f"jobs must be 1 or more, not {self.jobs}")

    def map(
        self, work: Callable[[Item], Result], items: Sequence[Item], label: str
    ) -> list[Result]:
        """`work` on each item, in order. It has one thread, so results ignore the core count."""
        from threadpoolctl import threadpool_limits

        with threadpool_limits(1):
            return list(with_progress(self._results(work, items), len(items), label))

    def _results(self, work: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
        # Begin in this process: kernels then compile once, and a short job starts no pool.
        for done, item in enumerate(items, start=1):
            started = perf_counter()
            result = work(item)
            seconds_left = (perf_counter() - started) * (len(items) - done)
            yield result
            if self.jobs != 1 and done > 1 and seconds_left > _SECONDS_WORTH_A_POOL:
                yield from self._pooled(work, items[done:])
                return

    def _pooled(self, work: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
        from joblib import Parallel, delayed, parallel_config

        with parallel_config("loky", inner_max_num_threads=1):
            pool = Parallel(self.jobs or -1, return_as="generator")
            yield from pool(delayed(work)(item) for item in items)
