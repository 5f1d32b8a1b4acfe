"""What a command wrote into a folder, and the swap of its old files for new ones.

    .radstudy-results/COMMAND/          for an output that is one file, "COMMAND -o FILE"
        written.json                    the checksum of each file, by its path within the folder
        lock                            held while the command runs
        scratch/                        exists only then, or after a kill

Nothing in it depends on where the folder is, so the folder may be moved or copied.
"""

import hashlib
import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from radstudy.runtime.errors import RadstudyError
from radstudy.runtime.files import make_shared_folder

_LEDGERS = ".radstudy-results"
_CONSONANTS = str.maketrans("0123456789ae", "ghjkpqstvwxz")
_SECONDS_TO_COPY = 10


def checksum(path: Path) -> str:
    """SHA-256 in consonants, so that a search of shared files for dates or ids finds none in it."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest().translate(_CONSONANTS)


class Ledger:
    """The record of one command's output in `folder`."""

    def __init__(self, folder: Path, command: str, file: str | None = None) -> None:
        self.folder, self.command = folder.resolve(), command
        self._ledgers = self.folder / _LEDGERS
        self._home = self._ledgers / (command if file is None else f"{command} -o {file}")
        self._record, self._scratch = self._home / "written.json", self._home / "scratch"
        self._new, self._old = self._scratch / "new", self._scratch / "old"
        self._arriving = self._scratch / "arriving.json"  # these two exist during a swap
        self._next = self._scratch / "next.json"
        self._target = folder / (file or "")

    @contextmanager
    def held(self) -> Iterator[Path]:
        """Keep other runs out, and yield an empty scratch folder. A failed run leaves no trace."""
        from filelock import FileLock, Timeout

        made = [path for path in (self._home, *self._home.parents) if not path.exists()]
        lock = FileLock(self._home / "lock", mode=0o666, blocking=False)
        try:
            make_shared_folder(self._ledgers)
            make_shared_folder(self._home)
            lock.acquire()
        except Timeout:
            raise RadstudyError(
                f"another run is writing to {self._target}. Wait, or write elsewhere."
            ) from None
        except OSError as error:
            files = [path for path in self._home.parents if path.is_file()]
            why = f"{files[0]} is a file" if files else error.strerror
            raise RadstudyError(f"cannot write into {self.folder}: {why}") from error
        try:
            self._undo()  # whatever a killed run left
            self._scratch.mkdir()
            self._new.mkdir()
            yield self._new
        finally:
            try:
                self._undo()
            finally:
                lock.release()
            if made and not self._record.exists():
                with suppress(OSError):  # someone else has put a file there since
                    (self._home / "lock").unlink(missing_ok=True)
                    for path in made:
                        path.rmdir()

    def written(self) -> dict[str, str]:
        """The checksum that each of the command's earlier files had when it was written."""
        if self._record.exists() or self._first_release_writer() != self._home.name:
            return _read_record(self._record)
        return self._from_first_release()

    def staged(self) -> dict[str, str]:
        return {name: checksum(self._new / name) for name in _files_in(self._new)}

    def writer_of(self, name: str) -> str | None:
        """The command that has this file on record."""
        for record in self._ledgers.glob("*/written.json"):
            if name in _read_record(record):
                return record.parent.name
        return self._first_release_writer() if name in self._first_release_names() else None

    def publish(self, new: dict[str, str], outdated: list[str], kept: dict[str, str]) -> None:
        """Set the old files aside, then move the `new` in, so that the two never mix.

        Until the record is replaced, `_undo` puts the old results back.
        """
        self._arriving.write_text(json.dumps(new), "utf-8")
        self._next.write_text(json.dumps(kept | new, indent=0), "utf-8")
        name = ""
        try:
            for name in (*new, *outdated):
                if (self.folder / name).is_file():
                    _move(self.folder / name, self._old / name)
            for name in new:
                _move(self._new / name, self.folder / name)
        except OSError as error:
            raise RadstudyError(
                f"cannot replace {self.folder / name}: {error.strerror}. If it is open in another "
                "program, close it and run the command again. The earlier results are unchanged."
            ) from error
        self._next.replace(self._record)
        for subfolder in {Path(name).parent for name in outdated} - {Path()}:
            with suppress(OSError):  # it is not empty
                (self.folder / subfolder).rmdir()

    def _undo(self) -> None:
        """Take back an unfinished swap, and clear the scratch. It can be stopped and repeated."""
        if self._next.exists():
            for name, expected in _read_record(self._arriving).items():
                path, moved_in = self.folder / name, not (self._new / name).exists()
                if moved_in and path.is_file() and checksum(path) == expected:
                    _move(path, self._new / name)
            for name in _files_in(self._old):
                if not (self.folder / name).exists():
                    _move(self._old / name, self.folder / name)
            self._next.unlink()
        shutil.rmtree(self._scratch, ignore_errors=True)  # a virus scanner may hold a file

    # Release 0.1.0 listed the files of `run` and `validate` by name alone.

    def _first_release_names(self) -> list[str]:
        return list(_read_record(self._ledgers / "files.json"))

    def _first_release_writer(self) -> str | None:
        names = self._first_release_names()
        if "report.html" not in names:
            return None
        return "run" if "model.radstudy" in names else "validate"

    def _from_first_release(self) -> dict[str, str]:
        """The list was written last, so a file that is newer than it has been edited.

        A copy that keeps no dates shows itself by a lock that is as old as the list. Its files
        came within moments of the list, in any order.
        """
        listed, lock = (self._ledgers / "files.json").stat().st_mtime, self._ledgers / "lock"
        is_copy = lock.exists() and abs(lock.stat().st_mtime - listed) < 0.1
        latest = listed + (_SECONDS_TO_COPY if is_copy else 0)
        paths = {name: self.folder / name for name in self._first_release_names()}
        return {
            name: checksum(path) if path.stat().st_mtime <= latest else "edited"
            for name, path in paths.items()
            if path.is_file()
        }


def _read_record(path: Path) -> dict[str, str]:
    """A record that is absent or damaged vouches for no file, and none does outside its folder."""
    try:
        stored = json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError):
        return {}
    record = stored if isinstance(stored, dict) else dict.fromkeys(stored, "")
    return {
        name: value
        for name, value in record.items()
        if not Path(name).anchor and ".." not in Path(name).parts
    }


def _files_in(folder: Path) -> list[str]:
    paths = (path for path in folder.rglob("*") if path.is_file())
    return sorted(path.relative_to(folder).as_posix() for path in paths)


def _move(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    source.replace(target)
