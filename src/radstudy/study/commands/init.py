"""`radstudy init`: a commented study file, drafted from a folder and a sheet."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from radstudy.cohort.rows import WORKBOOK_ENDINGS
from radstudy.cohort.sheets import read_sheet
from radstudy.runtime.errors import RadstudyError
from radstudy.runtime.files import AnyPath
from radstudy.runtime.guard import STUDY, output_file
from radstudy.study.file.drafting.columns import draft_cohort, draft_outcome
from radstudy.study.file.drafting.images import draft_images
from radstudy.study.file.drafting.layouts import CASE, find_layout
from radstudy.study.file.drafting.writer import Writer

_ENDINGS = (".csv", ".tsv", ".txt", ".csv.gz", ".tsv.gz", *WORKBOOK_ENDINGS)
_FEATURE_FOLDER = re.compile("feature|radiomic|table", re.IGNORECASE)


@dataclass(frozen=True)
class Draft:
    """The study file that `init` wrote, and what it had to leave open."""

    path: Path
    questions: list[str]

    def __fspath__(self) -> str:
        return str(self.path)


def init(folder: AnyPath, table: AnyPath | None = None, output: AnyPath = "study.toml") -> Draft:
    """Draft a commented study file from a folder of scans and a sheet.

    Parameters
    ----------
    folder
        The folder that holds the scans and masks.
    table
        The sheet. By default it is BIDS' `participants.tsv`, or the only one in the folder.
    output
        The study file to write.

    Returns
    -------
    Draft
        Its `path`, and the `questions` that it leaves open. It can stand for the path.

    Examples
    --------
    >>> radstudy.init("radstudy-demo", "radstudy-demo/clinical.csv", "draft.toml").path.name
    'draft.toml'
    """
    root, target = Path(folder), Path(output)
    if not root.is_dir():
        raise RadstudyError(f"{folder} is not a folder")
    sheet_path = _only_sheet(root) if table is None else Path(table)
    with output_file("init", target, STUDY) as staged:
        writer = _draft(root, sheet_path, target)
        staged.write_text("\n".join(writer.lines) + "\n", "utf-8")
    return Draft(target, writer.questions)


def _draft(root: Path, sheet_path: Path, target: Path) -> Writer:
    sheet = read_sheet(sheet_path)
    layout = find_layout(root, sheet)
    writer = Writer()
    writer.comment(
        "Drafted by `radstudy init`. Settle each TO DO, and then run `radstudy check` on it."
    )
    others = {_from(target, path): path for path in _tables_near(sheet_path, root)}
    placeholder = draft_cohort(writer, sheet, layout, _from(target, sheet_path), others)
    draft_outcome(writer, sheet)
    if layout.sources:
        prefix = "" if (way := _from(target, root)) == "." else f"{way}/"
        draft_images(writer, root, layout, lambda path: prefix + path.replace(CASE, placeholder))
    return writer


def _tables_in(folder: Path, pattern: str = "[!.~]*") -> list[Path]:
    return sorted(path for path in folder.glob(pattern) if path.name.lower().endswith(_ENDINGS))


def _tables_near(sheet: Path, root: Path) -> list[Path]:
    """The other tables beside the sheet, in the study's folder, and in its folders of features."""
    found = [*_tables_in(sheet.parent), *_tables_in(root)]
    found += [p for p in _tables_in(root, "[!.]*/[!.~]*") if _FEATURE_FOLDER.search(p.parent.name)]
    return [path for path in found if path.resolve() != sheet.resolve()]


def _only_sheet(folder: Path) -> Path:
    sheets = [path for path in _tables_in(folder) if path.suffix.lower() != ".txt"]
    sheets = sheets or _tables_in(folder)
    sheets = [path for path in sheets if path.name in ("participants.tsv", "cases.csv")] or sheets
    if len(sheets) != 1:
        raise RadstudyError(f"{folder} holds {len(sheets)} sheets. Name the study's with --table.")
    return sheets[0]


def _from(study: Path, path: Path) -> str:
    """The path as the study file has it: relative, unless the two share nothing but the root."""
    start, path = study.resolve().parent, path.resolve()
    if start.parts[:2] != path.parts[:2]:
        return path.as_posix()
    return Path(os.path.relpath(path, start)).as_posix()
