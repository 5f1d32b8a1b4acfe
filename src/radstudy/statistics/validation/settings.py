"""The `[validation]` section of the study file."""

from typing import Literal

from pydantic import Field, PositiveInt

from radstudy.runtime.settings import Settings
from radstudy.statistics.models.dataset import Dataset
from radstudy.statistics.validation.plans import Plan, cross_validation


class ValidationSettings(Settings):
    """How the model is tested on patients that it has not seen."""

    scheme: Literal["cross-validation"] = "cross-validation"
    folds: int = Field(default=5, ge=2)
    repeats: PositiveInt = 5

    def plan(self, data: Dataset, seed: int) -> Plan:
        return cross_validation(data, self.folds, self.repeats, seed)
