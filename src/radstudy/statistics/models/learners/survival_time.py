"""Regressors of the survival time itself: a small net, and two support vector machines.

A censored time is only a lower bound, so they learn from the patients with an event alone. Columns
and times are scaled to run from 0 to 1. The score is minus the predicted time.
"""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt
from scipy.special import expit

from radstudy.cohort.outcomes import Survival
from radstudy.runtime.arrays import Floats, Ints, kernel
from radstudy.runtime.errors import RadstudyError
from radstudy.statistics.models.dataset import Dataset
from radstudy.statistics.models.fitted import Predictor, Predictors
from radstudy.statistics.models.learners.kernel import Kernel, KernelExpansion
from radstudy.statistics.models.learners.nets import DenseNet
from radstudy.statistics.models.parts import Learner
from radstudy.statistics.models.steps.standardize import Scaling

_UNCENSORED = "was fitted to the survival times of the uncensored training patients"


@dataclass(frozen=True, eq=False)
class _Times:
    scaling: Scaling
    rows: Floats
    target: Floats
    shortest: float
    span: float

    @classmethod
    def of(cls, data: Dataset) -> Self:
        assert isinstance(data.outcome, Survival)
        values, times = data.values[data.outcome.event], data.outcome.time[data.outcome.event]
        data.outcome.require_events()
        ranges, shortest, span = np.ptp(values, axis=0), times.min(), np.ptp(times) or 1.0
        scaling = Scaling(values.min(axis=0), 1 / np.where(ranges > 0, ranges, np.inf))
        rows = np.ascontiguousarray(scaling.of(values))
        return cls(scaling, rows, (times - shortest) / span, float(shortest), float(span))

    def as_risk(self, weights: Floats, intercept: float) -> Floats:
        """Weights and then the intercept, changed to give minus the time in its own unit."""
        return -np.append(weights * self.span, intercept * self.span + self.shortest)


class _TimeRegressor(Learner):
    outcomes = ("survival",)
    has_likelihood = False

    @classmethod
    def fit_grid(cls, candidates: Sequence[Self], data: Dataset, seed: int) -> Predictors:
        times = _Times.of(data)
        return Predictors([candidate._fit(times, seed) for candidate in candidates])

    @abstractmethod
    def _fit(self, times: _Times, seed: int) -> Predictor: ...


class TimeNet(_TimeRegressor):
    """One hidden layer of (columns + 1) // 2 logistic units, trained one patient at a time."""

    name: Literal["time-net"] = "time-net"
    epochs: PositiveInt = 200
    """Passes over the training rows."""
    learning_rate: float = Field(default=0.01, gt=0, le=0.1)
    """The step of the gradient descent."""
    momentum: float = Field(default=0.5, ge=0, lt=1)
    """The share of each step that carries into the next."""
    most_units: PositiveInt = 32
    """A limit on the hidden layer, for wide tables."""

    def methods(self) -> str:
        return (
            f"A neural network with one hidden layer of half as many sigmoid units as inputs (at "
            f"most {self.most_units}) {_UNCENSORED} by stochastic gradient descent ({self.epochs} "
            f"epochs, learning rate {self.learning_rate:g}, momentum {self.momentum:g})."
        )

    def _fit(self, times: _Times, seed: int) -> Predictor:
        (cases, columns), random = times.rows.shape, np.random.default_rng(seed)
        units = min((columns + 1) // 2, self.most_units)
        hidden = random.uniform(-1, 1, (columns + 1, units)) * np.sqrt(6 / (columns + units))
        output = random.uniform(-1, 1, units + 1) / np.sqrt(units + 1)
        visits = random.permuted(np.tile(np.arange(cases), (self.epochs, 1)), axis=1).ravel()
        rows = np.column_stack([times.rows, np.ones(cases)])
        _train(rows, times.target, visits, hidden, output, self.learning_rate, self.momentum)
        if not np.isfinite(output).all():
            raise RadstudyError("'time-net' diverged. Lower its learning_rate or momentum.")
        # The last few patients visited shift all predictions, so the bias is then set exactly.
        output[-1] = np.mean(times.target - expit(rows @ hidden) @ output[:-1])
        return DenseNet(times.scaling, hidden, times.as_risk(output[:-1], output[-1]), "identity")


class TimeSvm(_TimeRegressor):
    """Support vector regression with a radial kernel, by libSVM."""

    name: Literal["time-svm"] = "time-svm"
    gamma: PositiveFloat = 1.0
    """The kernel is exp(-gamma x squared distance)."""
    epsilon: NonNegativeFloat = 0.01
    """Errors below this share of the range of times cost nothing."""
    cost: PositiveFloat = 0.001
    """The price of larger errors."""

    def methods(self) -> str:
        return (
            f"Support vector regression with a radial kernel (gamma {self.gamma:g}, epsilon "
            f"{self.epsilon:g}, C {self.cost:g}) {_UNCENSORED}."
        )

    def _fit(self, times: _Times, seed: int) -> Predictor:
        from sklearn.svm import SVR

        machine = SVR(gamma=self.gamma, epsilon=self.epsilon, C=self.cost)
        machine.fit(times.rows, times.target)
        risk = times.as_risk(machine.dual_coef_[0], machine.intercept_[0])
        support = times.rows[machine.support_]
        return KernelExpansion(
            times.scaling, support, risk[:-1], float(risk[-1]), Kernel(self.gamma), "identity"
        )


class TimeFourierSvm(_TimeRegressor):
    """Linear support vector regression on random Fourier features (Rahimi and Recht 2007)."""

    name: Literal["time-fourier-svm"] = "time-fourier-svm"
    gamma: PositiveFloat = 1.0
    """Of the radial kernel that the features stand for."""
    components: PositiveInt = 200
    """The number of random features."""
    epsilon: NonNegativeFloat = 0.01
    """Errors below this share of the range of times cost nothing; the rest are squared."""
    penalty: PositiveFloat = 0.01
    """The price of the squared weights."""

    def methods(self) -> str:
        return (
            f"Support vector regression on {self.components} random Fourier features (gamma "
            f"{self.gamma:g}, squared loss beyond epsilon {self.epsilon:g}, penalty "
            f"{self.penalty:g}) {_UNCENSORED} by stochastic gradient descent."
        )

    def _fit(self, times: _Times, seed: int) -> Predictor:
        from sklearn.kernel_approximation import RBFSampler
        from sklearn.linear_model import SGDRegressor

        sampler = RBFSampler(gamma=self.gamma, n_components=self.components, random_state=seed)
        machine = SGDRegressor(
            "squared_epsilon_insensitive",
            alpha=self.penalty,
            epsilon=self.epsilon,
            max_iter=200,
            tol=None,
            random_state=seed,
        ).fit(sampler.fit_transform(times.rows), times.target)
        hidden = np.vstack([sampler.random_weights_, sampler.random_offset_])
        output = times.as_risk(machine.coef_ * np.sqrt(2 / self.components), machine.intercept_[0])
        return DenseNet(times.scaling, hidden, output, "identity", "cosine")


@kernel
def _train(
    rows: Floats,
    target: Floats,
    visits: Ints,
    hidden: Floats,
    output: Floats,
    rate: float,
    momentum: float,
) -> None:
    """Back-propagates half the squared error of each visited row, updating the weights."""
    columns, units = hidden.shape
    hidden_step, output_step = np.zeros(hidden.shape), np.zeros(units + 1)
    active, pull = np.ones(units + 1), np.empty(units)
    for row in visits:
        for unit in range(units):
            active[unit] = 0.0
        for column in range(columns):
            value = rows[row, column]
            for unit in range(units):
                active[unit] += value * hidden[column, unit]
        error = output[units] - target[row]
        for unit in range(units):
            active[unit] = 1 / (1 + np.exp(-active[unit]))
            error += active[unit] * output[unit]
        for unit in range(units):
            pull[unit] = rate * error * output[unit] * active[unit] * (1 - active[unit])
        for unit in range(units + 1):
            output_step[unit] = momentum * output_step[unit] - rate * error * active[unit]
            output[unit] += output_step[unit]
        for column in range(columns):
            value = rows[row, column] + 1e-100  # steps that decay to subnormal numbers are slow
            for unit in range(units):
                step = momentum * hidden_step[column, unit] - value * pull[unit]
                hidden_step[column, unit] = step
                hidden[column, unit] += step
