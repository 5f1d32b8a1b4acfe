"""The linear predictor."""

from dataclasses import dataclass, replace
from typing import Literal, Self, TypeAlias

import numpy as np
from scipy.special import expit

from radstudy.runtime.arrays import Floats, Ints
from radstudy.statistics.models.fitted import Deferred, Predictor, Predictors

Link: TypeAlias = Literal["logistic", "identity"]


def linked(linear: Floats, link: Link) -> Floats:
    return expit(linear) if link == "logistic" else linear


@dataclass(frozen=True, eq=False)
class Linear(Predictor, kind="linear"):
    """A weighted sum of the columns. A learner that gives one needs no predictor of its own.

    Parameters
    ----------
    coefficients, intercept
        The weight of each column, and what is added.
    link
        "logistic" turns the sum into a probability, and "identity" leaves it.

    Examples
    --------
    >>> extend.Linear(np.array([2.0]), -2.0, "logistic").score(np.array([[1.0]])).tolist()
    [0.5]
    """

    coefficients: Floats
    intercept: float
    link: Link

    def score(self, values: Floats) -> Floats:
        # A sum along each row rounds alike for every row, so that equal cases tie exactly.
        used = np.flatnonzero(self.coefficients)
        terms = np.multiply(values[:, used], self.coefficients[used], order="C")
        return linked(terms.sum(axis=1) + self.intercept, self.link)

    def rescaled(self, slope: float, shift: float) -> Self:
        terms, intercept = slope * self.coefficients, slope * self.intercept + shift
        return replace(self, coefficients=terms, intercept=intercept, link="logistic")

    def importance(self, values: Floats) -> Floats:
        """The size of each coefficient for a standardised column."""
        return np.asarray(np.abs(self.coefficients) * values.std(axis=0))


@dataclass(frozen=True, eq=False)
class LinearGrid(Predictors):
    """Linear fits, which one product scores."""

    terms: Floats  # (member, used column), then the intercepts
    used: Ints
    link: Link

    @classmethod
    def of(
        cls, terms: Floats, link: Link, used: Ints | None = None, columns: int | None = None
    ) -> Self:
        """By default `terms` covers every column; otherwise those `used` of so many `columns`."""
        places = np.arange(terms.shape[1] - 1) if used is None else used
        nonzero = terms[:, :-1].any(axis=0)

        def member(position: int) -> Predictor:
            coefficients = np.zeros(columns or len(places))
            coefficients[places] = terms[position, :-1]
            return Linear(coefficients, float(terms[position, -1]), link)

        members = Deferred(len(terms), member)
        return cls(members, terms[:, np.append(nonzero, True)], places[nonzero], link)

    def scores(self, values: Floats) -> Floats:
        return linked(values[:, self.used] @ self.terms[:, :-1].T + self.terms[:, -1], self.link)
