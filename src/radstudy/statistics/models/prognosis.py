"""From a survival model's score to a risk group and chances of survival."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from radstudy.cohort.outcomes import Survival
from radstudy.runtime.arrays import Array, Floats
from radstudy.statistics.models.fitted import Readout
from radstudy.statistics.stats.cox import baseline_hazard
from radstudy.statistics.stats.curves import kaplan_meier, step_values

LOW_RISK, HIGH_RISK = "low", "high"


@dataclass(frozen=True, eq=False)
class Prognosis(Readout, kind="prognosis"):
    """Survival to a horizon is exp(-hazard * exp(slope * (score - centre)))."""

    threshold: float  # a higher score is high risk
    horizons: Floats
    hazards: Floats  # cumulative, by each horizon, for a score of `centre`
    centre: float
    slope: float
    overall: Floats | None = None  # the training patients' Kaplan-Meier survival at each horizon

    @classmethod
    def of(
        cls, outcome: Survival, scores: Floats, slope: float, threshold: float, horizons: Floats
    ) -> Self:
        """With Breslow's baseline hazard."""
        centre = float(np.median(scores))
        times, hazards = baseline_hazard(slope * (scores - centre), outcome)
        hazards, overall = step_values(times, hazards, horizons, 0.0), kaplan_meier(outcome)
        return cls(threshold, horizons, hazards, centre, slope, overall.at(horizons))

    def survival(self, scores: Floats) -> Floats:
        """(case, horizon)"""
        relative = np.exp(np.minimum(self.slope * (scores - self.centre), 100))
        return np.asarray(np.exp(-np.outer(relative, self.hazards)))

    def columns(self, scores: Floats) -> dict[str, Array]:
        names = (f"survival_{horizon:g}" for horizon in self.horizons)
        return {
            "risk_group": np.where(scores > self.threshold, HIGH_RISK, LOW_RISK),
            **dict(zip(names, self.survival(scores).T, strict=True)),
        }
