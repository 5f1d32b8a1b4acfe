"""The linear predictor."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
from scipy.special import expit

from radstudy.runtime.arrays import Floats
from radstudy.statistics.models.fitted import Predictor

Link: TypeAlias = Literal["logistic", "identity"]


def linked(linear: Floats, link: Link) -> Floats:
    return expit(linear) if link == "logistic" else linear


@dataclass(frozen=True, eq=False)
class Linear(Predictor, kind="linear"):
    coefficients: Floats
    intercept: float
    link: Link

    def score(self, values: Floats) -> Floats:
        # A sum along each row rounds alike for every row, so that equal cases tie exactly.
        used = np.flatnonzero(self.coefficients)
        terms = np.multiply(values[:, used], self.coefficients[used], order="C")
        return linked(terms.sum(axis=1) + self.intercept, self.link)

    def importance(self, values: Floats) -> Floats:
        """The size of each coefficient for a standardised column."""
        return np.asarray(np.abs(self.coefficients) * values.std(axis=0))
