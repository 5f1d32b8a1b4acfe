"""Reads predictors from sheets: clinical columns and ready-made features."""

from collections.abc import Collection, Iterable, Sequence
from fnmatch import fnmatchcase
from glob import glob
from pathlib import Path

import numpy as np

from radstudy.cohort.roster import Roster, unique_ids
from radstudy.cohort.settings import CohortSettings, PatientPattern
from radstudy.cohort.sheets import Sheet, comparable, read_sheet
from radstudy.cohort.table import Column, FeatureTable
from radstudy.runtime.arrays import Floats
from radstudy.runtime.errors import RadstudyError, listing, suggestion

_NEVER_FEATURES = ("diagnostics_*", "")  # PyRadiomics' provenance, and an unnamed row index


def matches_any(name: str, globs: Iterable[str]) -> bool:
    """Whether a column name equals or matches one of `globs`."""
    return any(name == pattern or fnmatchcase(name, pattern) for pattern in globs)


def sheet_predictors(
    roster: Roster, settings: CohortSettings, outcome_columns: Collection[str]
) -> FeatureTable:
    """The clinical predictors and the feature columns of the study's own sheet."""
    sheet = roster.sheet
    if offered := [name for name in settings.clinical if name in outcome_columns]:
        raise RadstudyError(
            f"cohort.clinical lists {listing(offered)}, which is the outcome and cannot predict it"
        )
    for pattern in settings.feature_columns:
        if not any(matches_any(name, [pattern]) for name in sheet.columns):
            raise RadstudyError(
                f"cohort.feature_columns: '{pattern}' matches no column of {sheet.name}. "
                + suggestion(pattern, sheet.columns)
            )
    matched = [name for name in sheet.columns if matches_any(name, settings.feature_columns)]
    read = [
        clinical_column(sheet, name)
        for name in settings.clinical
        if not matches_any(name, settings.exclude)
    ]
    read += [
        (Column(name, "table"), sheet.numbers(name))
        for name in _features_among(matched, settings, outcome_columns)
    ]
    values = np.array([values for _, values in read]).reshape(len(read), len(sheet)).T
    return FeatureTable(roster.ids, tuple(column for column, _ in read), values)


def clinical_column(sheet: Sheet, name: str) -> tuple[Column, Floats]:
    """A column as numbers if it mostly holds them, and otherwise as categories."""
    if sheet.is_numeric(name):
        return Column(name, "clinical"), sheet.numbers(name)
    spellings = {comparable(cell): cell for cell in reversed(sheet.text(name)) if cell}
    column = Column(name, "clinical", categories=tuple(spellings[key] for key in sorted(spellings)))
    return column, values_of(sheet, column)


def values_of(sheet: Sheet, column: Column) -> Floats:
    """Read a column in the way that `column` describes, refusing categories that it lacks."""
    if not column.categories:
        return sheet.numbers(column.name)
    codes = {comparable(category): code for code, category in enumerate(column.categories)}
    cells = sheet.text(column.name)
    if unseen := sorted({cell for cell in cells if cell and comparable(cell) not in codes}):
        raise RadstudyError(
            f"{sheet.name}: column '{column.name}' has {listing(unseen)}, which the model has "
            f"never seen. It knows {listing(column.categories)}; an empty cell means unknown."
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
    tables, found = [], np.zeros(len(ids), dtype=bool)
    for path in _table_paths(settings, folder):
        sheet = read_sheet(path)
        row_of = {case: row for row, case in enumerate(unique_ids(sheet, sheet.columns[0]))}
        present = np.array([case in row_of for case in ids])
        if not present.any():
            raise RadstudyError(
                f"{sheet.name} shares no id with the cohort: its first column has "
                f"{listing(row_of, most=3)}, and the cohort has {listing(ids, most=3)}"
            )
        rows = [row_of[case] for case in ids if case in row_of]
        names = _features_among(sheet.columns[1:], settings, outcome_columns)
        if wanted is not None:
            names = [name for name in sheet.columns[1:] if name in wanted]
        values = np.full((len(ids), len(names)), np.nan)
        for position, name in enumerate(names):
            values[present, position] = sheet.numbers(name)[rows]
        tables.append(FeatureTable(tuple(ids), tuple(Column(n, "table") for n in names), values))
        found |= present
    return tables, [ids[row] for row in np.flatnonzero(~found).tolist()] if tables else []


def _table_paths(settings: CohortSettings, folder: Path) -> list[Path]:
    paths = []
    for pattern in settings.feature_tables:
        # Unlike Path.glob, this takes absolute patterns too.
        matches = sorted(glob(pattern, root_dir=folder, recursive=True))  # noqa: PTH207
        if not matches:
            raise RadstudyError(f"cohort.feature_tables: no file matches '{pattern}'")
        paths += [folder / match for match in matches]
    return list(dict.fromkeys(paths))


def _features_among(
    names: Iterable[str], settings: CohortSettings, outcome_columns: Collection[str]
) -> list[str]:
    """Drop the columns that have another role, or that the study excludes."""
    patient = settings.patient
    patient = patient.column if isinstance(patient, PatientPattern) else patient
    taken = {settings.id, patient, settings.site, *settings.clinical, *outcome_columns}
    unwanted = (*settings.exclude, *_NEVER_FEATURES)
    return [name for name in names if name not in taken and not matches_any(name, unwanted)]
