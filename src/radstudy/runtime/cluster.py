"""Work on a Dask cluster. Nothing is sent anywhere but to the scheduler that the user names."""

from collections.abc import Callable
from concurrent.futures import CancelledError
from typing import Any

from radstudy.runtime.cache import source_digest
from radstudy.runtime.errors import RadstudyError
from radstudy.runtime.pool import Batch, Finished, run_batch

_MOST_TASKS = 500
_SECONDS_TO_CONNECT = 10


def on_cluster(address: str, work: Callable[[Any], Any], to_do: Batch) -> Finished:
    """Results as they finish. Dask repeats the tasks of a worker that is lost."""
    try:
        import distributed
        from cloudpickle import dumps, loads
    except ImportError as error:
        raise RadstudyError(
            "a scheduler needs Dask: install radstudy with the extra [cluster]"
        ) from error
    try:
        client = distributed.Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise RadstudyError(f"no Dask scheduler answers at {address}") from error
    size = 1 + len(to_do) // _MOST_TASKS
    with client:
        # As a task rather than as scattered data, the work is sent once and outlives any worker.
        shared = client.submit(loads, dumps(work), pure=False)
        tasks = [
            client.submit(
                _run_remotely,
                source_digest(),
                shared,
                _Sealed(to_do[start : start + size]),
                pure=False,
            )
            for start in range(0, len(to_do), size)
        ]
        try:
            for task in distributed.as_completed(tasks, loop=client.loop):
                yield from task.result()
                task.release()
        except (distributed.KilledWorker, CancelledError) as error:
            raise RadstudyError(
                f"the cluster at {address} lost its scheduler, or its workers keep dying. "
                "Finished work is kept for the next run."
            ) from error


class _Sealed:
    """Keeps Dask from searching a batch for tasks."""

    def __init__(self, batch: Batch) -> None:
        self.batch = batch


def _run_remotely(digest: str, work: Callable[[Any], Any], sealed: _Sealed) -> Batch:
    from threadpoolctl import threadpool_limits

    if digest != source_digest():
        raise RadstudyError("a Dask worker has another version of radstudy. Install the same one.")
    threadpool_limits(1)
    return run_batch(work, sealed.batch)
