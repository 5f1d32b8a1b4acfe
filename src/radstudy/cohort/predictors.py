"""Reads predictors from sheets: clinical columns and ready-made features."""

import re
from collections.abc import Collection, Iterable, Sequence
from fnmatch import translate
from functools import lru_cache
from glob import glob
from pathlib import Path

import numpy as np

from radstudy.cohort.cells import comparable, folded, unpadded
from radstudy.cohort.problems import Problems
from radstudy.cohort.roster import Roster, unique_ids
from radstudy.cohort.settings import CohortSettings
from radstudy.cohort.sheet import Sheet
from radstudy.cohort.sheets import read_sheet
from radstudy.cohort.table import Column, FeatureTable
from radstudy.runtime.arrays import Floats, Ints
from radstudy.runtime.errors import RadstudyError, listing, suggestion

# PyRadiomics' provenance, and a row index that was saved without a name.
_NEVER_FEATURES = ("diagnostics_*", "*_diagnostics_*", "general_info_*", "", "Unnamed: [0-9]*")
_NO_TABLE = re.compile(r"~\$.*|.*\.settings\.json")  # Excel's lock, and our own record
_PYRADIOMICS_PATHS = ("Image", "Mask")


def matches_any(name: str, globs: Iterable[str]) -> bool:
    """Whether a column name equals or matches one of `globs`, in any letter case."""
    patterns = tuple(globs)
    return bool(patterns) and _matcher(patterns).match(folded(name).replace(" ", "_")) is not None


@lru_cache(maxsize=64)
def _matcher(globs: tuple[str, ...]) -> re.Pattern[str]:
    keys = [folded(pattern).replace(" ", "_") for pattern in globs]
    return re.compile("|".join(f"{re.escape(key)}$|{translate(key)}" for key in keys))


def sheet_predictors(
    roster: Roster, settings: CohortSettings, outcome_columns: Collection[str]
) -> FeatureTable:
    """The clinical predictors and the feature columns of the study's own sheet."""
    sheet, problems = roster.sheet, Problems() if roster.problems is None else roster.problems
    outcome = sheet.spellings(outcome_columns)
    clinical = []
    for name in settings.clinical:
        with problems.collecting():
            if sheet.spellings([name]) & outcome:
                raise RadstudyError(
                    f"cohort.clinical lists {name}, which is the outcome and cannot predict it"
                )
            if not matches_any(name, settings.exclude):
                clinical.append(clinical_column(sheet, name))
    matched: set[str] = set()
    for pattern in settings.feature_columns:
        # Letter case counts where it can: `f*` takes `f1`, but then not `Follow-up`.
        exact = re.compile(f"{re.escape(pattern)}$|{translate(pattern)}")
        found = [name for name in sheet.columns if exact.match(name)]
        matched.update(found := found or [n for n in sheet.columns if matches_any(n, [pattern])])
        if not found:
            problems.add(
                f"cohort.feature_columns: '{pattern}' matches no column of {sheet.name}. "
                + suggestion(pattern, sheet.columns)
            )
    names = _features_among(sheet, [n for n in sheet.columns if n in matched], settings, outcome)
    read: list[str] = []
    values: Floats = np.empty((len(sheet), 0))
    with problems.collecting():
        read, values = names, sheet.matrix(names)
    if roster.problems is None:
        problems.stop_if_any()
    if clinical:
        values = np.column_stack([*(values for _, values in clinical), values])
    columns = (*(column for column, _ in clinical), *(Column(name, "table") for name in read))
    return FeatureTable(roster.ids, columns, values)


def clinical_column(sheet: Sheet, name: str) -> tuple[Column, Floats]:
    """A column as numbers if it mostly holds them, and otherwise as categories."""
    if sheet.is_numeric(name):
        return Column(name, "clinical"), sheet.numbers(name)
    return categorical_column(name, sheet.categories(name))


def categorical_column(name: str, cells: Sequence[str]) -> tuple[Column, Floats]:
    """The column and the codes for cells as `Sheet.categories` gives them."""
    categories = tuple(sorted(set(cells) - {""}, key=comparable))
    codes = {category: float(code) for code, category in enumerate(categories)}
    values = np.array([codes.get(cell, np.nan) for cell in cells])
    return Column(name, "clinical", categories=categories), values


def values_of(sheet: Sheet, column: Column) -> Floats:
    """Read a column in the way that `column` describes, refusing categories that it lacks."""
    if not column.categories:
        return sheet.numbers(column.name)
    codes = {comparable(category): code for code, category in enumerate(column.categories)}
    cells = sheet.text(column.name)
    if unseen := [row for row, cell in enumerate(cells) if cell and comparable(cell) not in codes]:
        raise RadstudyError(
            f"{sheet.name}: column '{column.name}' has {sheet.quote(cells, unseen)}, which the "
            f"model has never seen. It knows {listing(column.categories)}; an empty cell means "
            "unknown."
        )
    return np.array([codes[comparable(cell)] if cell else np.nan for cell in cells], dtype=float)


def table_predictors(
    ids: Sequence[str],
    settings: CohortSettings,
    folder: Path,
    outcome_columns: Collection[str] = (),
    wanted: Collection[str] | None = None,
) -> tuple[list[FeatureTable], list[str]]:
    """The ready-made feature tables for these cases, and the cases that are in none of them.

    A case that only some tables lack, as when a region is empty, has missing values there.
    With `wanted`, just those columns are read.
    """
    tables, found, problems = [], np.zeros(len(ids), dtype=bool), Problems()
    for path in table_paths(settings, folder):
        with problems.collecting():
            sheet = read_sheet(path)
            key = _id_column(sheet, settings)
            rows = _rows_of(ids, sheet, key)
            present = rows >= 0
            if wanted is None:
                names = _features_among(sheet, sheet.columns, settings, [*outcome_columns, key])
            else:
                names = [name for name in sorted(wanted) if name in sheet and name != key]
            values = sheet.where(rows[present]).matrix(names)
            del sheet  # a wide one is as large as its values
            if not present.all():
                values, known = np.full((len(ids), len(names)), np.nan), values
                values[present] = known
            columns = tuple(Column(name, "table") for name in names)
            tables.append(FeatureTable(tuple(ids), columns, values))
            found |= present
    problems.stop_if_any()
    return tables, [ids[row] for row in np.flatnonzero(~found).tolist()] if tables else []


def _id_column(sheet: Sheet, settings: CohortSettings) -> str:
    """The study's own id column if the table has it, and else the table's first."""
    return settings.id if settings.id and settings.id in sheet.columns else sheet.columns[0]


def _rows_of(ids: Sequence[str], sheet: Sheet, key: str) -> Ints:
    """The row of each case, or -1."""
    theirs = unique_ids(sheet, key)
    row_of = {folded(case): row for row, case in enumerate(theirs)}
    rows = np.array([row_of.pop(folded(case), -1) for case in ids])
    spare = {unpadded(theirs[row]): theirs[row] for row in row_of.values()}
    absent = [case for case, row in zip(ids, rows, strict=True) if row < 0]
    if twins := [f"'{spare[unpadded(c)]}' for '{c}'" for c in absent if unpadded(c) in spare]:
        raise RadstudyError(
            f"the ids of {sheet.name} differ from the cohort's only by padding with zeros: it has "
            f"{listing(twins, most=3)}. Write them alike, as text."
        )
    if len(absent) == len(ids):
        raise RadstudyError(
            f"{sheet.name} shares no id with the cohort: its column '{key}' has "
            f"{listing(theirs, most=3)}, and the cohort has {listing(ids, most=3)}"
        )
    return rows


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


def _features_among(
    sheet: Sheet, names: Iterable[str], settings: CohortSettings, others: Collection[str]
) -> list[str]:
    """Drop the columns that have another role, or that the study excludes."""
    taken = sheet.spellings([*settings.role_columns, *settings.clinical, *others])
    if any(name.startswith("diagnostics_") for name in sheet.columns):
        taken.update(_PYRADIOMICS_PATHS)
    unwanted = (*settings.exclude, *_NEVER_FEATURES)
    return [name for name in names if name not in taken and not matches_any(name, unwanted)]
