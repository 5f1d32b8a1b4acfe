"""Finished work, kept on disk until its run ends, so that the same command can go on from it."""

import shutil
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from time import monotonic
from typing import Any

from radstudy.runtime.entries import keep, kept
from radstudy.runtime.pool import Finished
from radstudy.runtime.storable import Storable

_SECONDS_BETWEEN_SAVES = 2.0


@dataclass(frozen=True, eq=False)
class _Saved(Storable, kind="checkpoint"):
    results: tuple[tuple[int, Any], ...]


class Checkpoints:
    """A folder for one study of one dataset, whose loops thus always come in one order."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._stages = count()

    def next_stage(self) -> "Stage":
        return Stage(self.folder, next(self._stages))

    def discard(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)


@dataclass(frozen=True)
class Stage:
    """The results of one loop, by their place in it."""

    folder: Path
    number: int

    def finished(self) -> dict[int, Any]:
        results: dict[int, Any] = {}
        for path in self.folder.glob(f"{self.number}-*.zip"):
            if (saved := kept(path)) is not None:
                results.update(saved.results)
        return results

    def keeping(self, finished: Finished) -> Finished:
        """Pass results on, saving them every few seconds, and when the caller stops early."""
        unsaved, saved_at = [], monotonic()
        try:
            for result in finished:
                unsaved.append(result)
                if monotonic() - saved_at > _SECONDS_BETWEEN_SAVES:
                    self._save(unsaved)
                    unsaved, saved_at = [], monotonic()
                yield result
        except GeneratorExit:
            self._save(unsaved)
            raise

    def _save(self, results: list[tuple[int, Any]]) -> None:
        if results:
            keep(_Saved(tuple(results)), self.folder / f"{self.number}-{results[0][0]}.zip")
