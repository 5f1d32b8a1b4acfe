"""Puts each of `predict`'s scores in context, and writes a page for it."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from radstudy.cohort.sheets import write_sheet
from radstudy.imaging.extraction.cohort import MeasuredCase
from radstudy.report.patient import patient_pages
from radstudy.runtime.errors import listing
from radstudy.statistics.models.dataset import Cases
from radstudy.study.locked import LockedModel

_DRIVERS_SHOWN = 8


def pages_folder(output: Path) -> Path:
    """`predictions.csv` has its pages in `predictions_pages`."""
    return output.with_name(f"{output.stem}_pages")


def write_patient_pages(
    folder: Path,
    locked: LockedModel,
    cases: Cases,
    predictions: pd.DataFrame,
    measured: Mapping[str, MeasuredCase],
) -> None:
    """`predictions` has a row for each of `cases`: its id, its score and the model's readouts."""
    context = _context(locked, cases, predictions)
    drivers = _drivers(locked, cases, list(predictions["id"]))
    folder.mkdir()
    write_sheet(context, folder / "context.csv")
    write_sheet(drivers, folder / "drivers.csv")
    for name, html in patient_pages(predictions, context, drivers, locked.outcome, measured):
        (folder / name).write_text(html, "utf-8")


def _context(locked: LockedModel, cases: Cases, predictions: pd.DataFrame) -> pd.DataFrame:
    """A case is unusual if a clinical value, or more features than is usual, are out of range."""
    values = locked.as_in_training(cases)
    outside = (values < locked.lowest) | (values > locked.highest)
    names = np.array([column.name for column in locked.columns])
    clinical = np.array([column.clinical for column in locked.columns], dtype=bool)
    share = outside.mean(axis=1)
    return pd.DataFrame(
        {
            "id": predictions["id"],
            "above_percent_of_training": 5
            * locked.profile.score_quantiles.searchsorted(predictions["score"]),
            "unusual": (share > locked.profile.usual_outside) | outside[:, clinical].any(axis=1),
            "outside_training_range": outside.sum(axis=1),
            "missing": np.isnan(cases.values).sum(axis=1),
            "predictors": len(names),
            "examples_outside": [listing(names[row], most=4) for row in outside],
        }
    )


def _drivers(locked: LockedModel, cases: Cases, ids: Sequence[str]) -> pd.DataFrame:
    columns = locked.model.predictor_columns(locked.columns)
    rows = [
        (case, columns[place].name, effects[place])
        for case, effects in zip(ids, locked.profile.effects(locked.model, cases), strict=True)
        for place in np.argsort(-np.abs(effects), kind="stable")[:_DRIVERS_SHOWN]
        if abs(effects[place]) > 1e-12
    ]
    return pd.DataFrame(rows, columns=["id", "predictor", "effect"])
