"""Which features the settings choose, in which order and under which names."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property, lru_cache
from typing import Any

from radstudy.imaging.features.catalogue import Family, Feature, Scope, families
from radstudy.imaging.features.conventions import CONVENTIONS, Convention
from radstudy.imaging.features.gradient import GRADIENT
from radstudy.imaging.features.settings import FeatureSettings
from radstudy.imaging.features.spatial import PEAKS
from radstudy.runtime.errors import suggestion

ON_ANY_IMAGE: tuple[Scope, ...] = ("image", "directional", "undirected")


@dataclass(frozen=True)
class Block:
    """Chosen features that share an intermediate."""

    family: Family[Any]
    names: tuple[str, ...]
    formulas: tuple[Callable[[Any], Any], ...]
    extent: str = ""  # of texture: "2D", "2_5D" or "3D"
    merged: bool = False  # of texture: whether the directions are


@dataclass(frozen=True, eq=False)
class Plan:
    settings: FeatureSettings
    rules: Convention
    shape: tuple[Block, ...]  # once for each region
    tumour: tuple[Block, ...]  # once for each case
    unfiltered: tuple[Block, ...]
    filtered: tuple[Block, ...]  # for each filtered image

    @cached_property
    def image_names(self) -> list[tuple[str | None, str]]:
        """The (filter, feature) of each value that a sequence gives for a region."""
        labels = [label for chosen in self.settings.filters for label in chosen.labels()]
        own = [(self.rules.unfiltered_label, name) for name in names_in(self.unfiltered)]
        return own + [(label, name) for label in labels for name in names_in(self.filtered)]

    @cached_property
    def looks_round(self) -> bool:
        """Whether a feature of the unfiltered image depends on voxels outside the region."""
        return self.has(PEAKS) or self.has(GRADIENT)

    def has(self, family: Family[Any]) -> bool:
        return any(block.family is family for block in self.unfiltered)


def names_in(blocks: tuple[Block, ...]) -> list[str]:
    return [name for block in blocks for name in block.names]


@lru_cache(maxsize=16)
def plan_of(settings: FeatureSettings) -> Plan:
    """Raises ValueError for a choice that is empty or misspelt, as settings' validators do."""
    rules, blocks, offered = CONVENTIONS[settings.convention], [], []
    for family, extent, merged, suffix in _variants(settings):
        is_wanted = family.name in settings.families if settings.families else not family.on_request
        if not is_wanted:
            continue
        named = {
            feature.names[settings.convention] + suffix * rules.names_the_aggregation: feature
            for feature in family.features
            if settings.convention in feature.names
        }
        offered += [(family.name, name) for name in named]
        if chosen := [name for name in named if _is_chosen(name, named[name], settings)]:
            formulas = tuple(named[name].formula for name in chosen)
            blocks.append(Block(family, tuple(chosen), formulas, extent, merged))
    _require_matches(settings, offered)

    def of(*scopes: Scope) -> tuple[Block, ...]:
        return tuple(block for block in blocks if block.family.scope in scopes)

    unfiltered = of("unfiltered", *ON_ANY_IMAGE) if settings.unfiltered else ()
    plan = Plan(settings, rules, of("region"), of("tumour"), unfiltered, of(*ON_ANY_IMAGE))
    if not (plan.shape or plan.tumour or plan.image_names):
        raise ValueError("these settings leave no feature to measure")
    return plan


def _variants(settings: FeatureSettings) -> Iterator[tuple[Family[Any], str, bool, str]]:
    """Each family with its extent, whether directions are merged, and the suffix of its names."""
    known = families()
    for family in known:
        if family.scope not in ("directional", "undirected"):
            yield family, "", False, ""
    extents = {how: how.rpartition("_")[0] for how in settings.aggregation}
    for how, extent in extents.items():
        for family in known:
            if family.scope == "directional":
                yield family, extent, how.endswith("comb"), f"_{how}"
    for extent in dict.fromkeys(extents.values()):
        for family in known:
            if family.scope == "undirected":
                yield family, extent, False, f"_{extent}"


def _is_chosen(name: str, feature: Feature[Any], settings: FeatureSettings) -> bool:
    if any(fnmatchcase(name, glob) for glob in settings.exclude):
        return False
    if feature.deprecated and settings.convention == "pyradiomics":
        return name in settings.include
    return not settings.include or any(fnmatchcase(name, glob) for glob in settings.include)


def _require_matches(settings: FeatureSettings, offered: list[tuple[str, str]]) -> None:
    for family in settings.families or ():
        if all(family != other for other, _ in offered):
            raise ValueError(f"the {settings.convention} convention has no family '{family}'")
    names = [name for _, name in offered]
    for glob in (*settings.include, *settings.exclude):
        if not any(fnmatchcase(name, glob) for name in names):
            raise ValueError(f"'{glob}' matches no feature. {suggestion(glob, names)}")
