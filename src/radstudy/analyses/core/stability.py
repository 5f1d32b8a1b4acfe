"""How well each extracted feature withstands the study's perturbations."""

from typing import Literal

import pandas as pd

from radstudy.analyses.base import Analysis, Design, ValidatedStudy
from radstudy.runtime.workers import Workers
from radstudy.statistics.models.steps.icc_filter import IccFilter, has_perturbations, stability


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
        results.add("feature_stability", table.sort_values("low", ascending=False, kind="stable"))
        if not table["stable"].any():
            results.warnings.append(
                f"No feature is stable: the lower bound of every ICC is below {threshold:g}."
            )
