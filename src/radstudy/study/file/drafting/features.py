"""Drafts where ready-made features are: in the sheet, or in tables beside it."""

from collections.abc import Mapping
from pathlib import Path

from radstudy.cohort.predictors import table_predictors
from radstudy.cohort.settings import CohortSettings
from radstudy.cohort.sheet import Sheet
from radstudy.runtime.errors import RadstudyError, listing
from radstudy.study.file.drafting.writer import Writer

_FEWEST_FEATURES = 3
_PYRADIOMICS = ("original_", "wavelet", "log-sigma", "square", "logarithm", "exponential", "lbp-")


def draft_features(
    writer: Writer, sheet: Sheet, case: str | None, others: Mapping[str, Path], has_images: bool
) -> None:
    """`others` are the tables near the sheet, by their paths in the study file."""
    tables = [name for name, path in others.items() if case and _holds_features(path, sheet, case)]
    starts = [start for start in _PYRADIOMICS if any(n.startswith(start) for n in sheet.columns)]
    found = {"feature_columns": [f"{start}*" for start in starts], "feature_tables": tables}
    if tables and not has_images:
        writer.ask(
            f"These tables have numbers for the sheet's cases: {listing(tables, 3)}. Keep those "
            "that hold features, and none that holds an outcome."
        )
    elif not (starts or has_images):
        writer.ask("No images were found. Name the columns or the tables that hold features.")
        writer.key("feature_columns", "original_*", active=False)
        writer.key("feature_tables", ["features/*.csv"], active=False)
    for key, values in found.items():
        if values:
            writer.key(key, values, "ready-made features", active=not has_images)


def _holds_features(path: Path, sheet: Sheet, case: str) -> bool:
    """Whether a study could join the table to the sheet, and read numbers that the sheet lacks."""
    settings = CohortSettings(table="", id=case, feature_tables=(path.name,))
    try:
        (table,), _ = table_predictors(sheet.text(case), settings, path.parent)
    except RadstudyError:
        return False
    return sum(column.name not in sheet for column in table.columns) >= _FEWEST_FEATURES
