"""A folder that holds one run's results: all of the earlier run's, or all of the new one's."""

import json
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from radstudy.runtime.errors import RadstudyError

_WORKSHOP = ".radstudy-results"  # within the folder: the lock, the list of our files, and scratch


@contextmanager
def results_folder(folder: Path) -> Iterator[Path]:
    """Yield a scratch folder whose files replace the earlier run's if the block succeeds.

    Files that radstudy did not write stay as they are, unless a new one has the same name.
    """
    if folder.is_file():
        raise RadstudyError(f"cannot write into {folder}: it is a file. Name a folder.")
    workshop = folder / _WORKSHOP
    made = [path for path in (workshop, *workshop.absolute().parents) if not path.exists()]
    workshop.mkdir(parents=True, exist_ok=True)
    lock = FileLock(workshop / "lock", blocking=False)
    try:
        lock.acquire()
    except Timeout:
        raise RadstudyError(
            f"another run is writing to {folder}. Wait, or name another folder."
        ) from None
    scratch = workshop / "partial"
    try:
        _publish(folder)  # in case the last run was killed while its files were being moved
        shutil.rmtree(scratch, ignore_errors=True)
        (scratch / "new").mkdir(parents=True)
        yield scratch / "new"
        (scratch / "files.json").write_text(json.dumps(_files_in(scratch / "new")), "utf-8")
        scratch.rename(workshop / "complete")
        made = []
        _publish(folder)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
        lock.release()
        with suppress(OSError):  # someone else has put a file there since
            if made:
                (workshop / "lock").unlink(missing_ok=True)
            for path in made:
                path.rmdir()


def _publish(folder: Path) -> None:
    """Remove the old files, then move the new in. It can be repeated from any point."""
    complete, listed = folder / _WORKSHOP / "complete", folder / _WORKSHOP / "files.json"
    if not complete.is_dir():
        return
    if (complete / "files.json").exists():
        _remove(folder, json.loads(listed.read_text("utf-8")) if listed.exists() else [])
        (complete / "files.json").replace(listed)
    for name in _files_in(complete / "new"):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (complete / "new" / name).replace(folder / name)
    shutil.rmtree(complete)


def _files_in(folder: Path) -> list[str]:
    return [path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()]


def _remove(folder: Path, names: Iterable[str]) -> None:
    for name in names:
        if (folder / name).parent.resolve().is_relative_to(folder.resolve()):
            (folder / name).unlink(missing_ok=True)
