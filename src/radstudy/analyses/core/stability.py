"""How well each extracted feature withstands the study's perturbations."""

from typing import Literal

import numpy as np
import pandas as pd

from radstudy.analyses.base import Analysis, Design, ValidatedStudy
from radstudy.report.drawing import Context, Figure
from radstudy.report.table import Table
from radstudy.runtime.workers import Workers
from radstudy.statistics.models.steps.icc_filter import IccFilter, has_perturbations, stability

FEATURE_STABILITY = Table(
    "feature_stability",
    "feature icc low high threshold stable",
    "Feature stability",
    "Agreement of each feature across the perturbed images of the training patients. A feature is "
    "stable if the lower bound of its ICC reaches the dashed line.",
    "stability",
)


class FeatureStability(Analysis):
    """The ICC of each feature in the training patients. Every study with perturbations runs it."""

    name: Literal["feature-stability"] = "feature-stability"

    @classmethod
    def is_automatic(cls, design: Design) -> bool:
        return has_perturbations(design.data)

    def run(self, study: ValidatedStudy, workers: Workers) -> None:
        training, results = study.training, study.results
        if why := IccFilter(over=("perturbations",)).lacks(training):
            results.went_without("feature stability", why)
            return
        filters = (part for part in study.design.model.parts() if isinstance(part, IccFilter))
        threshold = next(filters, IccFilter()).threshold
        table = pd.DataFrame(stability(training).T, columns=["icc", "low", "high"]).dropna()
        table.insert(0, "feature", [training.columns[place].name for place in table.index])
        table = table.assign(threshold=threshold, stable=table["low"] >= threshold)
        results.add(FEATURE_STABILITY, table.sort_values("low", ascending=False, kind="stable"))
        if not table["stable"].any():
            results.warnings.append(
                f"No feature is stable: the lower bound of every ICC is below {threshold:g}."
            )


@FEATURE_STABILITY.figure(size=(5.6, 3.4))
def feature_stability(figure: Figure, rows: pd.DataFrame, context: Context) -> None:
    axes = figure.add_subplot()
    groups = [rows.loc[rows["stable"] == stable, "low"].clip(0, 1) for stable in (True, False)]
    labels = [f"{len(groups[0])} stable", f"{len(groups[1])} unstable"]
    axes.hist(groups, np.linspace(0, 1, 41).tolist(), stacked=True, label=labels)
    axes.axvline(rows["threshold"].iloc[0], linestyle="--", color="grey")
    axes.set(xlabel="Lower 95% bound of ICC(2,1)", ylabel="Features")
    axes.legend(loc="upper left")
