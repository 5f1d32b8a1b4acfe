"""Result tables that describe the cohort, the held-out scores and the model."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from radstudy.cohort.table import Column
from radstudy.report.table import Table
from radstudy.statistics.models.dataset import Dataset
from radstudy.statistics.models.fitted import Model
from radstudy.statistics.models.learners.linear import Linear
from radstudy.statistics.validation.engine import Evaluation

PREDICTIONS = Table(
    "predictions",
    "model split id score *",
    "Held-out scores",
    "Each case's score from each model, in each split that held it out.",
)
SCHEME = Table("scheme", "description", "The scheme", "How the model was tested, in words.")
COHORT = Table(
    "cohort",
    "subset patients cases events",
    "Patients and outcomes",
    "For a diagnosis, the events are the positive cases.",
    "cohort",
)
COEFFICIENTS = Table(
    "coefficients",
    "term coefficient",
    "Coefficients of the locked model",
    "Log odds or log hazard ratios, for one unit of each term after the steps.",
    "model",
)


def predictions(name: str, evaluation: Evaluation, ids: Sequence[str]) -> pd.DataFrame:
    rows = [
        (name, result.split.name, ids[row], score)
        for result in evaluation.results
        for row, score in zip(result.split.test, result.scores[:, 0], strict=True)
    ]
    return PREDICTIONS.frame(rows)


def cohort(data: Dataset) -> pd.DataFrame:
    """Counts for the whole cohort, then for each site. Events are positive cases, if binary."""
    groups = [("all", np.ones(len(data), dtype=bool))]
    if data.site is not None:
        groups += [(site, data.site == site) for site in np.unique(data.site)]
    counts = [
        (name, len(np.unique(data.patient[rows])), rows.sum(), data.outcome.event[rows].sum())
        for name, rows in groups
    ]
    return COHORT.frame(counts)


def coefficients(model: Model, columns: tuple[Column, ...]) -> pd.DataFrame | None:
    """The terms of a linear model, largest first."""
    if not isinstance(model.predictor, Linear):
        return None
    terms = zip(model.predictor_columns(columns), model.predictor.coefficients, strict=True)
    rows = sorted(((c.name, b) for c, b in terms if b), key=lambda term: -abs(term[1]))
    if model.predictor.link == "logistic":  # a Cox model's scores mean nothing but by comparison
        rows.insert(0, ("(intercept)", model.predictor.intercept))
    return COEFFICIENTS.frame(rows)
