"""Networks with one hidden layer of logistic units, and two ways to train them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from scipy.special import expit

from radstudy.cohort.outcomes import Binary
from radstudy.runtime.arrays import Floats
from radstudy.runtime.seeds import derive_seed
from radstudy.statistics.models.dataset import Dataset
from radstudy.statistics.models.fitted import Predictor, Predictors
from radstudy.statistics.models.learners.linear import Link, linked
from radstudy.statistics.models.parts import Learner, Tuned, spoken
from radstudy.statistics.models.steps.redundancy import principal_axes
from radstudy.statistics.models.steps.standardize import Scaling

_BATCH, _MOMENTUM = 32, 0.9


@dataclass(frozen=True, eq=False)
class DenseNet(Predictor, kind="dense-net"):
    scaling: Scaling
    hidden: Floats  # (column, unit), then a row of biases
    output: Floats  # a weight for each unit, then the bias
    link: Link
    activation: Literal["logistic", "cosine"] = "logistic"

    def score(self, values: Floats) -> Floats:
        activate = expit if self.activation == "logistic" else np.cos
        units = activate(self.scaling.of(values) @ self.hidden[:-1] + self.hidden[-1])
        return linked(np.vecdot(units, self.output[:-1]) + self.output[-1], self.link)

    def rescaled(self, slope: float, shift: float) -> Self:
        output = np.append(slope * self.output[:-1], slope * self.output[-1] + shift)
        return replace(self, output=output, link="logistic")


class NetProblem:
    """Standardised rows and their targets: 0 or 1 for the logistic link, else any number.

    Training moves the weights only within the span of the rows, so a wide table is rotated into it.
    """

    def __init__(self, values: Floats, target: Floats, link: Link) -> None:
        self._scaling, rows = Scaling.with_scores(values)
        self._axes = principal_axes(rows)[0] if rows.shape[1] > len(rows) else None
        rows = rows if self._axes is None else rows @ self._axes
        self._rows = np.ascontiguousarray(np.column_stack([rows, np.ones(len(rows))]))
        self._columns, self._target, self._link = values.shape[1], target, link

    def by_bfgs(self, size: int, decay: float, iterations: int, seed: int) -> DenseNet:
        """Minimises the summed log-loss (or half squared error) + decay x squared weights."""
        from scipy.optimize import minimize

        rows, target, cut = self._rows, self._target, self._rows.shape[1] * size

        def objective(weights: Floats) -> tuple[float, Floats]:
            units = expit(rows @ weights[:cut].reshape(-1, size))
            linear = units @ weights[cut:-1] + weights[-1]
            error = linked(linear, self._link) - target
            loss = error @ error / 2
            if self._link == "logistic":
                loss = np.logaddexp(0, linear).sum() - target @ linear
            gradient = 2 * decay * weights
            gradient[:cut] += (
                rows.T @ (error[:, None] * weights[cut:-1] * (units - units**2))
            ).ravel()
            gradient[cut:-1] += error @ units
            gradient[-1] += error.sum()
            return float(loss + decay * (weights @ weights)), gradient

        start = np.concatenate([part.ravel() for part in self._start(size, seed)])
        options = {"maxiter": iterations, "ftol": 1e-6}
        weights = minimize(objective, start, method="L-BFGS-B", jac=True, options=options).x
        return self._net(weights[:cut].reshape(-1, size), weights[cut:])

    def by_descent(
        self, shapes: Sequence[tuple[int, float]], epochs: Sequence[int], seed: int
    ) -> dict[tuple[int, float, int], DenseNet]:
        """Mini-batch descent with momentum: a net for each (size, rate) after each of `epochs`.

        The nets stand side by side in one hidden layer, so that one pass trains them all.
        """
        sizes, rates = (np.array(part) for part in zip(*shapes, strict=True))
        net_of_unit, first_unit = np.repeat(np.arange(len(sizes)), sizes), sizes.cumsum() - sizes
        starts = [self._start(size, seed) for size in sizes]
        hidden = np.hstack([start[0] for start in starts])
        output = np.concatenate([start[1][:-1] for start in starts])
        bias = np.array([start[1][-1] for start in starts])
        weights = (hidden, output, bias)
        velocities = [np.zeros(part.shape) for part in weights]
        random, nets = np.random.default_rng(seed), {}
        for epoch in range(1, max(epochs) + 1):
            order = random.permutation(len(self._rows))
            for batch in np.array_split(order, -(-len(order) // _BATCH)):
                rows = self._rows[batch]
                units = expit(rows @ hidden)
                linear = np.add.reduceat(units * output, first_unit, axis=1) + bias
                error = (linked(linear, self._link) - self._target[batch, None]) * (
                    rates / len(batch)
                )
                at_units = error[:, net_of_unit] * units
                steps = rows.T @ (at_units * (1 - units) * output), at_units.sum(0), error.sum(0)
                for part, velocity, step in zip(weights, velocities, steps, strict=True):
                    velocity *= _MOMENTUM
                    velocity -= step
                    part += velocity
            for net, shape in enumerate(shapes if epoch in epochs else ()):
                own = net_of_unit == net
                nets[*shape, epoch] = self._net(hidden[:, own], np.append(output[own], bias[net]))
        return nets

    def _start(self, size: int, seed: int) -> tuple[Floats, Floats]:
        """Glorot's uniform weights for logistic units."""
        random = np.random.default_rng(derive_seed(seed, "weights", int(size)))
        hidden = random.uniform(-1, 1, (self._rows.shape[1], size))
        output = random.uniform(-1, 1, size + 1)
        return hidden * np.sqrt(2 / (self._columns + size)), output * np.sqrt(2 / (size + 1))

    def _net(self, hidden: Floats, output: Floats) -> DenseNet:
        if self._axes is not None:
            hidden = np.vstack([self._axes @ hidden[:-1], hidden[-1]])
        return DenseNet(self._scaling, hidden, output, self._link)


class NeuralNet(Learner):
    """A small network with weight decay, fitted by BFGS, as R's `nnet` is."""

    losses = ("logistic",)
    name: Literal["neural-net"] = "neural-net"
    size: Tuned[PositiveInt] = (1, 3, 5)
    """The number of hidden units."""
    decay: Tuned[NonNegativeFloat] = (1.0, 0.1, 0.01)
    """The price of the squared weights."""
    iterations: PositiveInt = 100
    """The most BFGS steps."""

    def methods(self) -> str:
        return (
            f"A neural network with {spoken(self.size)} hidden units and weight decay "
            f"{spoken(self.decay)} was fitted by L-BFGS."
        )

    @classmethod
    def fit_grid(cls, candidates: Sequence[Self], data: Dataset, seed: int) -> Predictors:
        problem = NetProblem(data.values, Binary.of(data.outcome).event * 1.0, "logistic")
        return Predictors(
            [problem.by_bfgs(c.size[0], c.decay[0], c.iterations, seed) for c in candidates]
        )


class Mlp(Learner):
    """A multilayer perceptron, trained by back-propagation for a set number of epochs."""

    losses = ("logistic",)
    name: Literal["mlp"] = "mlp"
    size: Tuned[PositiveInt] = (3, 5, 10)
    """The number of hidden units."""
    epochs: Tuned[PositiveInt] = (25, 50, 100)
    """Passes over the training rows."""
    learning_rate: Tuned[PositiveFloat] = (0.01, 0.03, 0.1)
    """The step, for batches of 32 rows with momentum 0.9."""

    def methods(self) -> str:
        return (
            f"A multilayer perceptron with {spoken(self.size)} hidden units was trained for "
            f"{spoken(self.epochs)} epochs at a learning rate of {spoken(self.learning_rate)}."
        )

    @classmethod
    def fit_grid(cls, candidates: Sequence[Self], data: Dataset, seed: int) -> Predictors:
        problem = NetProblem(data.values, Binary.of(data.outcome).event * 1.0, "logistic")
        shapes = list(dict.fromkeys((c.size[0], c.learning_rate[0]) for c in candidates))
        nets = problem.by_descent(shapes, [c.epochs[0] for c in candidates], seed)
        return Predictors([nets[c.size[0], c.learning_rate[0], c.epochs[0]] for c in candidates])
