"""The tables that a study names, read and mended as it says."""

import re
from collections.abc import Collection
from glob import glob
from pathlib import Path

from radstudy.cohort.mending import absent_columns, absent_values, mended
from radstudy.cohort.problems import Problems
from radstudy.cohort.settings import CohortSettings
from radstudy.cohort.sheet import Sheet
from radstudy.cohort.sheets import read_sheet
from radstudy.runtime.errors import RadstudyError

_NO_TABLE = re.compile(r"~\$.*|.*\.settings\.json")  # Excel's lock, and our own record


def cohort_sheet(
    settings: CohortSettings, folder: Path, outcome_columns: Collection[str], problems: Problems
) -> Sheet:
    """The study's own sheet. What the study wants mended and cannot be found joins `problems`."""
    named = [*settings.role_columns, *settings.clinical, *outcome_columns]
    old_names = {new: old for old, new in settings.rename.items()}
    expected = [old_names.get(name, name) for name in named]
    sheet = read_sheet(folder / settings.table, expected, settings.worksheet)
    if absent_columns(settings, sheet.columns):
        others = [read_sheet(path, start_only=True) for path in table_paths(settings, folder)]
        columns = [name for table in (sheet, *others) for name in table.columns]
        Problems(absent_columns(settings, columns)).stop_if_any()
    if outcome_columns:  # a few new patients need not show every value
        problems.add(*absent_values(sheet, settings))
    return mended(sheet, settings)


def feature_sheet(path: Path, settings: CohortSettings) -> tuple[Sheet, str]:
    """A feature table, and its id column: the study's own if it has that, and else its first."""
    sheet = mended(read_sheet(path), settings, first_may_be_id=True)
    return sheet, settings.id if settings.id and settings.id in sheet else sheet.columns[0]


def table_paths(settings: CohortSettings, folder: Path) -> list[Path]:
    """The files that cohort.feature_tables stands for."""
    paths = []
    for pattern in settings.feature_tables:
        # Unlike Path.glob, this takes absolute patterns too.
        matches = sorted(glob(pattern, root_dir=folder, recursive=True))  # noqa: PTH207
        if (folder / pattern).is_file():  # brackets in a name are no pattern
            matches = [pattern]
        if not matches:
            raise RadstudyError(f"cohort.feature_tables: no file matches '{pattern}'")
        paths += [folder / match for match in matches if not _NO_TABLE.fullmatch(Path(match).name)]
    return list(dict.fromkeys(paths))
