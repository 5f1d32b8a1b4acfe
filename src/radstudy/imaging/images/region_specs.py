"""How the study file defines regions: from what was drawn, from each other, and from the scans."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Self, TypeAlias

from pydantic import AfterValidator, Discriminator, Field, PositiveInt, Tag, model_validator

from radstudy.runtime.settings import Settings, Several

Part: TypeAlias = int | str
Parts = Annotated[Several[PositiveInt | str], Field(min_length=1)]

_WIDEST_RING = 100  # mm


class Difference(Settings):
    """A region with parts taken away."""

    of: Parts
    """Labels, structure names, mask files or other regions."""
    minus: Parts
    """What to take away from them."""


class Ring(Settings):
    """All that lies between two distances from a region's surface."""

    around: Parts
    """Labels, structure names, mask files or other regions."""
    mm: tuple[float, float]
    """From and to, such as `[0, 5]`. A negative distance is inwards."""
    in_brain: bool = True
    """Whether the ring ends where the brain does."""

    @model_validator(mode="after")
    def _has_a_width(self) -> Self:
        if not -_WIDEST_RING <= self.mm[0] < self.mm[1] <= _WIDEST_RING:
            raise ValueError(
                f"mm must give the inner distance and then a greater one, within {_WIDEST_RING} mm "
                "of the surface, as in [0, 5] or [-3, 0]"
            )
        return self


def _is_threshold(given: float | str) -> float | str:
    if isinstance(given, str) and given not in ("median", "mean", "otsu"):
        percent = re.fullmatch(r"(\d+(\.\d+)?) ?%", given)
        if percent is None or float(percent[1]) > 100:
            raise ValueError(
                f'a threshold is a number, a percentile such as "75%", "median", "mean" or "otsu", '
                f"not {given!r}"
            )
    return given


Thresholds = dict[str, Annotated[float | str, AfterValidator(_is_threshold)]]


class Habitat(Settings):
    """The voxels of a region that meet every threshold."""

    of: Parts
    """Labels, structure names, mask files or other regions."""
    above: Thresholds = {}
    """By sequence or map, a number once normalised, "median", "mean", "otsu" or a percentile."""
    below: Thresholds = {}
    """Likewise. A voxel at a threshold is below it."""

    @model_validator(mode="after")
    def _has_a_threshold(self) -> Self:
        if not self.channels:
            raise ValueError('give a threshold, as in above = { t1ce = "median" }')
        return self

    @property
    def channels(self) -> tuple[str, ...]:
        return tuple(self.above | self.below)


def _form(given: Any) -> str:
    """An error then speaks of the form that the user wrote."""
    if isinstance(given, dict):
        if given.keys() & Ring.model_fields:
            return "Ring"
        return "Habitat" if given.keys() & {"above", "below"} else "Difference"
    return type(given).__name__ if isinstance(given, Settings) else "Union"


RegionSpec: TypeAlias = Annotated[
    Annotated[Difference, Tag("Difference")]
    | Annotated[Ring, Tag("Ring")]
    | Annotated[Habitat, Tag("Habitat")]
    | Annotated[Parts, Tag("Union")],
    Discriminator(_form),
]


def operands(spec: RegionSpec) -> tuple[Sequence[Part], Sequence[Part]]:
    """What a region starts from, and what is taken away from that."""
    if isinstance(spec, Difference):
        return spec.of, spec.minus
    if isinstance(spec, Ring):
        return spec.around, ()
    return (spec.of if isinstance(spec, Habitat) else spec), ()


def parts_of(specs: Iterable[RegionSpec]) -> list[Part]:
    """Every label and name that the regions mention."""
    return list(dict.fromkeys(p for spec in specs for parts in operands(spec) for p in parts))


def written(spec: RegionSpec) -> str:
    """As in a study file, and alike for any two ways of writing one region."""

    def text(value: Any) -> str:
        if isinstance(value, dict):
            return f"{{ {', '.join(f'{key} = {item!r}' for key, item in sorted(value.items()))} }}"
        return written(value) if isinstance(value, tuple) else str(value).lower()

    if isinstance(spec, tuple):
        return str(sorted(set(spec), key=str))
    keys = spec.model_dump(exclude_defaults=True)
    keys |= {"mm": list(spec.mm)} if isinstance(spec, Ring) else {}
    return f"{{ {', '.join(f'{key} = {text(value)}' for key, value in keys.items())} }}"


def in_words(spec: RegionSpec) -> str:
    """What a region is, for a reader."""
    added, removed = (
        " and ".join(f"label {part}" if isinstance(part, int) else part for part in parts)
        for parts in operands(spec)
    )
    if isinstance(spec, Ring):
        start, stop = spec.mm
        if stop <= 0:
            return f"the voxels from {abs(stop):g} to {-start:g} mm inside {added}"
        inner = f"{-start:g} mm inside" if start < 0 else f"{start:g}"
        brain = ", within the brain" * spec.in_brain
        return f"the voxels from {inner} to {stop:g} mm outside {added}{brain}"
    if isinstance(spec, Habitat):
        limits = [
            f"{channel} {side} {_threshold_in_words(threshold)}"
            for side, thresholds in (("above", spec.above), ("at or below", spec.below))
            for channel, threshold in thresholds.items()
        ]
        return f"the voxels of {added} with {' and '.join(limits)}"
    return f"{added} without {removed}" if removed else added


def _threshold_in_words(threshold: float | str) -> str:
    if not isinstance(threshold, str):
        return f"{threshold:g}"
    if threshold.endswith("%"):
        return f"its {threshold} quantile there"
    return f"its {'Otsu threshold' if threshold == 'otsu' else threshold} there"


@dataclass(frozen=True)
class Derived:
    """A region that needs the scans. It starts from regions alone, which are known by name."""

    spec: RegionSpec
    added: tuple[str, ...]
    removed: tuple[str, ...]


@dataclass(frozen=True)
class Stages:
    """The regions in the order in which they are made."""

    drawn: dict[str, RegionSpec]  # from the masks alone
    sources: dict[str, RegionSpec]  # so are these, which are not measured, but start the next
    derived: dict[str, Derived]  # each follows those that it starts from

    @classmethod
    def of(cls, specs: Mapping[str, RegionSpec]) -> "Stages":
        """Raises ValueError for regions that need each other, as settings' validators do."""
        if not (waiting := {n for n, spec in specs.items() if isinstance(spec, Ring | Habitat)}):
            return cls(dict(specs), {}, {})
        # A region's own name among its parts is that of a structure or a file.
        needs = {
            name: [str(part) for part in parts_of([spec]) if part in specs and part != name]
            for name, spec in specs.items()
        }
        for _ in specs:
            waiting |= {name for name in specs if waiting.intersection(needs[name])}
        stages = cls({name: spec for name, spec in specs.items() if name not in waiting}, {}, {})
        while waiting:
            ready = [name for name in specs if name in waiting and waiting.isdisjoint(needs[name])]
            if not ready:
                raise ValueError(
                    f"the regions {', '.join(sorted(waiting))} are defined from each other, so "
                    "none of them can be made first"
                )
            for name in ready:
                stages._add(name, specs[name])
            waiting.difference_update(ready)
        return stages

    def _add(self, name: str, spec: RegionSpec) -> None:
        def regions(parts: Sequence[Part], source: str) -> tuple[str, ...]:
            found = [str(part) for part in parts if part in self.derived]
            if drawn := tuple(part for part in parts if part not in self.derived):
                self.sources[source] = drawn
                found.append(source)
            return tuple(found)

        added, removed = operands(spec)
        self.derived[name] = Derived(
            spec, regions(added, f"{name} (source)"), regions(removed, f"{name} (removed)")
        )

    @property
    def from_masks(self) -> dict[str, RegionSpec]:
        return self.drawn | self.sources

    @property
    def needs_brain(self) -> bool:
        specs = [region.spec for region in self.derived.values()]
        return any(isinstance(s, Ring) and s.in_brain and s.mm[1] > 0 for s in specs)

    def origins(self, name: str) -> list[str]:
        """The sources that a region has grown from."""
        if name not in self.derived:
            return [name]
        return [source for part in self.derived[name].added for source in self.origins(part)]

    def reach(self, name: str) -> float:
        """How many mm beyond its sources a region can lie."""
        if (region := self.derived.get(name)) is None:
            return 0.0
        own = max(region.spec.mm[1], 0) if isinstance(region.spec, Ring) else 0
        return own + max(map(self.reach, region.added))
