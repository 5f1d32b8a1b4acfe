"""A feature is defined once: a small function of an intermediate, with its names beside it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from radstudy.runtime.arrays import Floats

Intermediate = TypeVar("Intermediate")
Formula = TypeVar("Formula", bound=Callable[..., Any])


@dataclass(frozen=True)
class Feature(Generic[Intermediate]):
    names: dict[str, str]  # by convention; a convention that lacks the feature is absent
    code: str  # IBSI's permanent identifier, where it has one
    title: str
    unit: str
    formula: Callable[[Intermediate], Floats | float]
    deprecated: bool  # PyRadiomics gives it only to those who ask for it by name


@dataclass(eq=False)
class Family(Generic[Intermediate]):
    """The features that are read off one kind of intermediate."""

    name: str  # as in the study file
    prefix: str
    title: str
    pyradiomics_class: str = ""
    features: list[Feature[Intermediate]] = field(default_factory=list)

    def define(
        self,
        tag: str,
        code: str,
        title: str,
        unit: str = "",
        pyradiomics: str = "",
        deprecated: bool = False,
    ) -> Callable[[Formula], Formula]:
        """Decorate a formula. Stack decorators where several families share it."""
        names = {"ibsi": f"{self.prefix}_{tag}"} if tag else {}
        if pyradiomics:
            names["pyradiomics"] = f"{self.pyradiomics_class}_{pyradiomics}"

        def register(formula: Formula) -> Formula:
            self.features.append(Feature(names, code, title, unit, formula, deprecated))
            return formula

        return register

    def for_pyradiomics(
        self, name: str, title: str, unit: str = "", deprecated: bool = False
    ) -> Callable[[Formula], Formula]:
        """Decorate a feature that only PyRadiomics has, or its conversion of one of IBSI's."""
        return self.define("", "", title, unit, name, deprecated)
