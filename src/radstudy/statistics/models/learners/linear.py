"""The linear predictor."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import expit

from radstudy.runtime.arrays import Floats
from radstudy.statistics.models.fitted import Predictor


@dataclass(frozen=True, eq=False)
class Linear(Predictor, kind="linear"):
    coefficients: Floats
    intercept: float
    link: Literal["logistic", "identity"]

    def score(self, values: Floats) -> Floats:
        # A sum along each row rounds alike for every row, so that equal cases tie exactly.
        used = np.flatnonzero(self.coefficients)
        terms = np.multiply(values[:, used], self.coefficients[used], order="C")
        linear: Floats = terms.sum(axis=1) + self.intercept
        return expit(linear) if self.link == "logistic" else linear
