"""Models shown on both their training and their validation cohort, as papers show them."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from radstudy.analyses.base import ValidatedStudy
from radstudy.analyses.survival.risk_groups import group_curves
from radstudy.cohort.outcomes import Survival
from radstudy.cohort.settings import DAYS_IN
from radstudy.runtime.arrays import Floats, Ints
from radstudy.runtime.seeds import derive_seed
from radstudy.statistics.models.dataset import Dataset
from radstudy.statistics.models.fitted import Model
from radstudy.statistics.models.parts import Learner
from radstudy.statistics.models.patients import first_of_each
from radstudy.statistics.models.pipeline import Grid, Pipeline
from radstudy.statistics.validation.engine import Evaluation, SplitResult
from radstudy.statistics.validation.plans import Split


@dataclass(frozen=True, eq=False)
class TwoCohorts:
    """A study's first split, and the main model that was fitted on its training rows."""

    data: Dataset
    split: Split
    model: Model

    @classmethod
    def of(cls, study: ValidatedStudy) -> Self:
        first = study.evaluations["main"].results[0]
        note = (
            "Tables and figures of a training and a validation cohort show the first split only "
            f"({first.split.name})."
        )
        if len(study.plan) > 1 and note not in study.results.notes:
            study.results.notes.append(note)
        return cls(study.design.data, first.split, study.evaluations["main"].fits[0].model)

    @property
    def rows(self) -> dict[str, Ints]:
        return {"training": np.unique(self.split.train), "validation": self.split.test}

    def evaluation(self, cohort: str, scores: Floats) -> Evaluation:
        """One cohort as a fixed test set, given (case, model) scores of every case."""
        split = replace(self.split, test=self.rows[cohort])
        return Evaluation(self.data, [SplitResult(split, scores[split.test])])

    def curves(self, name: str, scores: Floats, threshold: float) -> pd.DataFrame:
        """Kaplan-Meier curves of each cohort, at one threshold."""
        assert isinstance(self.data.outcome, Survival)
        frames = []
        for cohort, rows in self.rows.items():
            once = rows[first_of_each(self.data.patient[rows])]
            site = None if self.data.site is None else self.data.site[once]
            curves = group_curves(self.data.outcome[once], scores[once] > threshold, site)
            frames.append(curves.assign(model=name, cohort=cohort))
        return pd.concat(frames, ignore_index=True)


def months_in_unit(months: float, study: ValidatedStudy) -> float:
    """In the outcome's unit. If that is not known it is NaN, and the findings say so."""
    unit = study.design.outcome.unit
    days = DAYS_IN.get(f"{unit.casefold().removesuffix('s')}s", np.nan)
    if np.isnan(days):
        why = f"outcome.unit is '{unit}', not days, weeks, months or years"
        study.results.went_without(f"a figure at {months:g} months", why)
    return months * (DAYS_IN["months"] / days)


def scores_of_everyone(split: Split, seed: int, task: tuple[Learner, Dataset]) -> Floats:
    """Fit a learner on the split's training rows, and score every case."""
    learner, data = task
    fitted = Grid([Pipeline((), learner)]).fit(
        data.rows(split.train), derive_seed(seed, split.name)
    )
    return fitted.model(0).score(data.cases)
