"""The one way that outputs are written.

A command may replace its own earlier, unedited output, and nothing else. It writes into a scratch
folder, whose files take their place only when all are complete; `runtime.ledger` remembers them.
"""

import glob
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from radstudy.runtime.errors import RadstudyError
from radstudy.runtime.files import AnyPath
from radstudy.runtime.ledger import Ledger, checksum

TABLE = (".csv", ".csv.gz")
NIFTI = (".nii.gz", ".nii")
MODEL = (".radstudy",)
STUDY = (".toml",)
_NO_FOLDER = (*TABLE, *NIFTI, *MODEL, *STUDY, ".xlsx", ".html", ".pdf", ".docx", ".zip", ".tar.gz")
_MOST_SHOWN = 5


@contextmanager
def output_file(
    command: str,
    path: AnyPath,
    endings: Sequence[str],
    *,
    beside: Iterable[Path] = (),
    reads: Iterable[object] = (),
    adds_to: bool = False,
) -> Iterator[Path]:
    """Yield a scratch path that becomes `path` if the block succeeds. Enter it before long work.

    `endings` are the formats that the command writes. `beside` names the files and folders that
    it writes next to `path`; write them next to the scratch path. `reads` are its inputs, of which
    those that are no paths are ignored. With `adds_to`, the caller carries all that the present
    file holds into the new one, so it may be anyone's.
    """
    path = Path(path)
    if path.is_dir():
        raise RadstudyError(f"cannot write {path}: it is a folder. Name a file.")
    # A name with no ending promises no format, but image readers go by the ending alone.
    if not (path.name.lower().endswith(tuple(endings)) or (not path.suffix and endings != NIFTI)):
        raise RadstudyError(
            f"{command} cannot write {path.name}: the name must end in {' or '.join(endings)}, "
            "which says what the file holds"
        )
    ledger = Ledger(path.parent, command, path.name)
    ours = {name.partition("/")[0] for name in ledger.written()}
    # A folder must be empty the first time. After that, the user may keep notes in it.
    patterns = [
        glob.escape(one.name) + ("/*" if one.is_dir() and one.name not in ours else "")
        for one in (path, *beside)
    ]
    claim = _Claim(
        ledger, patterns, _real_paths(reads), carried_over=path.name if adds_to else None
    )
    with claim.staging() as scratch:
        yield scratch / path.name


@contextmanager
def output_folder(
    command: str,
    folder: AnyPath,
    writes: Iterable[str] = (),
    *,
    reads: Iterable[object] = (),
    keeps_earlier: bool = False,
) -> Iterator[Path]:
    """Yield a scratch folder whose files move into `folder` if the block succeeds.

    `writes` are glob patterns for the files known beforehand, which are checked at once; the rest
    are checked at the end. The command's earlier files that it does not write again are removed,
    unless it `keeps_earlier` ones. Other files stay.
    """
    folder = Path(folder)
    if folder.name.lower().endswith(_NO_FOLDER) and not folder.is_dir():
        raise RadstudyError(f"{command} writes a folder, but {folder} is a file's name")
    claim = _Claim(Ledger(folder, command), list(writes), _real_paths(reads), keeps_earlier)
    with claim.staging() as scratch:
        yield scratch


def _real_paths(given: Iterable[object]) -> set[str]:
    return {os.path.realpath(one) for one in given if isinstance(one, str | os.PathLike)}


@dataclass(frozen=True)
class _Claim:
    """What one command is about to write into one folder."""

    ledger: Ledger
    patterns: list[str]
    inputs: set[str]
    keeps_earlier: bool = False
    carried_over: str | None = None

    @contextmanager
    def staging(self) -> Iterator[Path]:
        with self.ledger.held() as scratch:
            earlier = self.ledger.written()
            outdated = [] if self.keeps_earlier else list(earlier)
            foreseen = chain.from_iterable(map(self._matches, self.patterns))
            self._refuse_losses(chain(foreseen, outdated), earlier or self._unrecorded_whole(), {})
            yield scratch
            new = self.ledger.staged()
            # Again, because files may have been edited or opened while the work went on.
            self._refuse_losses([*new, *outdated], earlier, new)
            self.ledger.publish(new, outdated, kept=earlier if self.keeps_earlier else {})

    def _matches(self, pattern: str) -> Iterator[str]:
        folder = self.ledger.folder
        for name in glob.iglob(pattern, root_dir=folder, recursive=True):  # noqa: PTH207
            if not (folder / name).is_dir():
                yield Path(name).as_posix()

    def _unrecorded_whole(self) -> dict[str, str]:
        """The checksums of what looks like a whole earlier output, of which there is no record.

        Release 0.1.0 kept none for most commands, and a copy may leave it behind. The work may
        then begin, but at its end each such file must have come out the same.
        """
        if len(self.patterns) < 2 or not all(any(self._matches(one)) for one in self.patterns):
            return {}
        paths = {n: self.ledger.folder / n for one in self.patterns for n in self._matches(one)}
        return {
            name: checksum(path)
            for name, path in paths.items()
            if path.is_file() and self.ledger.writer_of(name) is None
        }

    def _refuse_losses(
        self, names: Iterable[str], earlier: dict[str, str], new: dict[str, str]
    ) -> None:
        kept: dict[str, str] = {}
        for name in names:
            if name not in kept and (why := self._why_kept(name, earlier, new)):
                kept[name] = f"{self.ledger.folder / name}, which {why}"
            if len(kept) > _MOST_SHOWN:
                kept[name] = "and more"
                break
        if kept:
            files = (" " if len(kept) == 1 else "\n  ").join(["", *kept.values()])
            raise RadstudyError(
                f"{self.ledger.command} would overwrite{files}.\nNothing was changed. Write "
                "elsewhere, or first move away what is in the way."
            )

    def _why_kept(self, name: str, earlier: dict[str, str], new: dict[str, str]) -> str | None:
        """Why the file that has this name now must stay, if there is one."""
        path = self.ledger.folder / name
        if path.is_symlink():
            return "is a link to another file"
        if not path.exists():
            return None
        if os.path.realpath(path) in self.inputs:
            return "is one of its inputs"
        if not path.is_file():
            return "is a folder"
        if name != self.carried_over:
            if name not in earlier and name not in new:
                return self._whose(name)
            if checksum(path) not in (earlier.get(name), new.get(name)):
                return "was changed after it was written" if name in earlier else self._whose(name)
        try:
            path.open("r+b").close()  # Windows refuses this while Excel has the file open
        except PermissionError:
            return "is read-only, or open in another program. Close it there"
        return None

    def _whose(self, name: str) -> str:
        if (writer := self.ledger.writer_of(name)) is not None:
            return f"belongs to the results of `radstudy {writer}`"
        return "exists already and is not on record as its own output"
