"""Tables that show why a threshold screen kept the predictors that it did."""

import numpy as np
import pandas as pd

from radstudy.analyses.survival.hazards import hazards_alone
from radstudy.cohort.outcomes import Survival
from radstudy.cohort.table import Column
from radstudy.statistics.models.dataset import Dataset
from radstudy.statistics.models.patients import first_of_each
from radstudy.statistics.models.steps.redundancy import principal_axes
from radstudy.statistics.models.steps.standardize import z_scores
from radstudy.statistics.models.steps.threshold_screen import ThresholdScreen
from radstudy.statistics.stats.comparisons import gehan_breslow
from radstudy.statistics.stats.thresholds import corrected_p, group_c_index

_SCANS_SHOWN, _LOADINGS_SHOWN = 20, 8
_SHUFFLES = 999


def scan_table(step: ThresholdScreen, training: Dataset, seed: int) -> pd.DataFrame:
    """The best thresholds. A hazard ratio is of the patients above one against those below."""
    outcome, screening = training.outcome, step.screen(training)
    assert isinstance(outcome, Survival)
    scan, verdicts = screening.scan, screening.verdicts
    shown = [
        place
        for rank, (place, verdict) in enumerate(verdicts.items())
        if (rank < _SCANS_SHOWN or not verdict) and not np.isnan(scan.thresholds[place])
    ]
    data = training.select(screening.considered[shown])
    once = first_of_each(data.patient)  # shuffles and rank tests need independent rows
    corrected = corrected_p(
        outcome[once], data.values[once], step.p, step.smallest_group, _SHUFFLES, seed
    )
    rows = []
    for place, column, values, p in zip(shown, data.columns, data.values.T, corrected, strict=True):
        above = values > scan.thresholds[place]
        index = group_c_index(outcome, above)
        hazard = hazards_alone(data.with_columns({column: above * 1.0})).iloc[0]
        rows.append(
            (
                *(column.name, scan.thresholds[place], scan.p[place], p),
                gehan_breslow(outcome[once], above[once]).p,
                *hazard[["hazard_ratio", "low", "high"]],
                max(index, 1 - index),
                verdicts[place] or "kept",
                *hazard[["patients", "events"]],
            )
        )
    tests = ["predictor", "threshold", "p", "corrected_p", "breslow_p"]
    effects = ["hazard_ratio", "low", "high", "group_c_index", "verdict", "patients", "events"]
    return pd.DataFrame(rows, columns=tests + effects)


def component_table(training: Dataset, kept: tuple[Column, ...]) -> pd.DataFrame:
    """A PCA of the columns and the survival time, among uncensored patients.

    It lists the largest weights, and those of `kept`, in the component that holds the most of
    the variance of survival.
    """
    outcome = training.outcome
    assert isinstance(outcome, Survival)
    table = np.column_stack([training.values, outcome.time])[outcome.event]
    axes, squares = principal_axes(z_scores(table))
    component = int((axes[-1] ** 2 * squares).argmax())
    weights = axes[:, component] * np.copysign(1, axes[-1, component])
    rows = [("Survival time", weights[-1], "")]
    for rank, place in enumerate(np.argsort(-np.abs(weights[:-1]), kind="stable")):
        column = training.columns[place]
        if rank < _LOADINGS_SHOWN or column in kept:
            rows.append((column.name, weights[place], "yes" if column in kept else "no"))
    frame = pd.DataFrame(rows, columns=["variable", "weight", "in_score"])
    return frame.assign(component=component + 1, variance=squares[component] / squares.sum())
