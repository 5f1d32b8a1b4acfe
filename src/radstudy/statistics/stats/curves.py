"""ROC and Kaplan-Meier curves."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
from scipy.special import ndtri

from radstudy.cohort.outcomes import Binary, Survival
from radstudy.runtime.arrays import Floats, Ints

Scale: TypeAlias = Literal["log-log", "log"]

FALSE_POSITIVE_GRID = np.linspace(0, 1, 101)


def roc_on_grid(outcome: Binary, score: Floats) -> Floats:
    """Sensitivity at each of `FALSE_POSITIVE_GRID`, so that curves can be averaged."""
    _, level = np.unique(-score, return_inverse=True)
    false, true = (
        np.append(0, np.bincount(level, members).cumsum() / members.sum())
        for members in (~outcome.event, outcome.event)
    )
    return np.asarray(np.interp(FALSE_POSITIVE_GRID, false, true))


@dataclass(frozen=True, eq=False)
class KaplanMeier:
    """The curve at each time when someone had the event or was censored."""

    times: Floats
    at_risk: Ints
    events: Ints
    censored: Ints
    survival: Floats

    def at(self, times: Floats) -> Floats:
        return step_values(self.times, self.survival, times, before=1.0)

    def relative_error(self) -> Floats:
        """Greenwood's standard error, as a share of the survival. NaN once nobody survives."""
        left = np.where(self.survival > 0, self.at_risk - self.events, np.nan)
        error: Floats = np.sqrt(np.cumsum(self.events / (self.at_risk * left)))
        return error

    def interval(self, scale: Scale = "log-log", overlap: float = 1.0) -> tuple[Floats, Floats]:
        """The pointwise 95% bounds, symmetric on this scale. `overlap` multiplies the variance."""
        margin = ndtri(0.975) * self.relative_error() * np.sqrt(overlap)
        if scale == "log":
            return self.survival * np.exp(-margin), np.minimum(self.survival * np.exp(margin), 1)
        falling = (self.survival > 0) & (self.survival < 1)
        power = np.exp(margin / np.log(np.where(falling, self.survival, 0.5)))
        return self.survival ** (1 / power), self.survival**power

    def median(self, scale: Scale = "log-log", overlap: float = 1.0) -> tuple[float, float, float]:
        """The median time and its 95% bounds, each NaN if its curve never falls to a half."""
        low, high = self.interval(scale, overlap)
        return self._halving(self.survival), self._halving(low), self._halving(high)

    def _halving(self, curve: Floats) -> float:
        """Where the curve rests on a half exactly, the middle of that stretch."""
        reached, passed = self.times[curve <= 0.5 + 1e-9], self.times[curve < 0.5 - 1e-9]
        if not len(reached):
            return np.nan
        return float((reached[0] + passed[0]) / 2 if len(passed) else reached[0])


def kaplan_meier(outcome: Survival) -> KaplanMeier:
    times, position, leaving = np.unique(outcome.time, return_inverse=True, return_counts=True)
    at_risk = leaving[::-1].cumsum()[::-1]
    events = np.bincount(position[outcome.event], minlength=len(times))
    return KaplanMeier(times, at_risk, events, leaving - events, np.cumprod(1 - events / at_risk))


def step_values(
    steps: Floats,
    values: Floats,
    times: Floats,
    before: float,
    side: Literal["left", "right"] = "right",
) -> Floats:
    """A step function at `times` or, with side "left", just before them."""
    return np.append(before, values)[steps.searchsorted(times, side)]
