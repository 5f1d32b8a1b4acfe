"""A feature is defined once: a small function of an intermediate, with its names beside it."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, field
from math import inf
from typing import Any, ClassVar, Generic, Literal, TypeAlias, TypeVar

from radstudy.runtime.arrays import Floats
from radstudy.runtime.discovery import import_modules
from radstudy.runtime.errors import RadstudyError

Intermediate = TypeVar("Intermediate")
Formula = TypeVar("Formula", bound=Callable[..., Any])

Scope: TypeAlias = Literal["image", "region", "tumour", "unfiltered", "directional", "undirected"]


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
    """The features that are read off one kind of intermediate. Making one registers it.

    Parameters
    ----------
    name
        What `features.families` calls it.
    prefix, title
        The start of each feature's name, and the family's heading.
    pyradiomics_class
        The prefix under the convention "pyradiomics", for features that have a name there.
    scope
        "image" is measured from a `Sample` of each sequence and filtered image, "unfiltered" of
        the sequences alone, and "region" once from each `Region`. The others are radstudy's own.
    intermediate
        Makes, from that, what the formulas share. By default they get it as it is.
    place, on_request
        For radstudy's own: the place among the columns, and whether only a study that names the
        family has it. A plug-in's come after those of their scope, and always on request.

    Examples
    --------
    >>> SIGNS = extend.Family("signs", "sign", "Signs", intermediate=lambda sample: sample.values)
    >>> @SIGNS.define("positive", "", "Share of positive voxels")
    ... def positive(values):
    ...     return (values > 0).mean()
    >>> image = np.array([-1.0, 2.0, 3.0, 4.0]).reshape(1, 2, 2)
    >>> radstudy.extract(image, image != 0, spacing=1, families="signs").to_dict()
    {'sign_positive': 0.75}
    """

    known: ClassVar[list["Family[Any]"]] = []

    name: str  # as in the study file
    prefix: str
    title: str
    pyradiomics_class: str = ""
    _: KW_ONLY
    scope: Scope = "image"
    intermediate: Callable[[Any], Intermediate] = lambda source: source
    place: int | None = None  # of radstudy's own among the columns; a plug-in's come after
    on_request: bool = False  # only a study that names it has it, as for every plug-in's
    features: list[Feature[Intermediate]] = field(default_factory=list, init=False)

    def __post_init__(self) -> None:
        if self.place is None:  # our own share a name where it spans two intermediates
            for other in self.known:
                if self.name == other.name or self.prefix == other.prefix:
                    raise RadstudyError(
                        f"the name '{other.name}' and the prefix '{other.prefix}' are taken by "
                        f"the family {other.title}, so {self.title} needs its own"
                    )
            self.on_request = True
        self.known.append(self)

    @property
    def package(self) -> str:
        """The one that defines its formulas."""
        return self.features[0].formula.__module__.partition(".")[0] if self.features else ""

    def define(
        self,
        tag: str,
        code: str,
        title: str,
        unit: str = "",
        pyradiomics: str = "",
        deprecated: bool = False,
    ) -> Callable[[Formula], Formula]:
        """Decorate a formula, which takes the intermediate and returns a number, or NaN.

        The feature is named `<prefix>_<tag>`. `code` is IBSI's identifier, or "" if it has none.
        Stack decorators where several families share a formula.
        """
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


def families() -> list[Family[Any]]:
    """Every family, in the order of its columns."""
    import_modules("radstudy.imaging.features")
    return sorted(Family.known, key=lambda family: (family.place or inf, family.name))
