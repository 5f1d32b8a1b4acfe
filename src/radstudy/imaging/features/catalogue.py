"""A feature is defined once: a small function of an intermediate, with its names beside it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

import numpy as np

from radstudy.runtime.arrays import Floats

Intermediate = TypeVar("Intermediate")
Formula = TypeVar("Formula", bound=Callable[..., Any])


@dataclass(frozen=True)
class Feature(Generic[Intermediate]):
    tag: str
    code: str  # IBSI's permanent identifier, where it has one
    title: str
    unit: str
    formula: Callable[[Intermediate], Floats | float]


@dataclass
class Family(Generic[Intermediate]):
    """The features that are read off one kind of intermediate."""

    prefix: str
    title: str
    features: list[Feature[Intermediate]] = field(default_factory=list)

    def define(
        self, tag: str, code: str, title: str, unit: str = ""
    ) -> Callable[[Formula], Formula]:
        """Decorate a formula. Stack decorators where several families share it."""

        def register(formula: Formula) -> Formula:
            self.features.append(Feature(f"{self.prefix}_{tag}", code, title, unit, formula))
            return formula

        return register

    def tags(self, suffix: str = "") -> list[str]:
        return [feature.tag + suffix for feature in self.features]

    def values(self, intermediate: Intermediate) -> Floats:
        """(feature,), or (feature, matrix) for a stack of matrices."""
        return np.array([feature.formula(intermediate) for feature in self.features])
