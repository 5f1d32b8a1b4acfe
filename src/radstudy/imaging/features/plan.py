"""Which features the settings choose, in which order and under which names."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property, lru_cache
from typing import Any

from radstudy.imaging.features.catalogue import Family, Feature
from radstudy.imaging.features.conventions import CONVENTIONS, Convention
from radstudy.imaging.features.geometry import RIM, TUMOUR
from radstudy.imaging.features.gradient import GRADIENT
from radstudy.imaging.features.intensity import HISTOGRAM, INTENSITY
from radstudy.imaging.features.outline import OUTLINE
from radstudy.imaging.features.settings import FeatureSettings
from radstudy.imaging.features.shape import SHAPE
from radstudy.imaging.features.spatial import INTENSITY_SHAPE, PEAKS
from radstudy.imaging.features.texture import DIRECTIONAL, UNDIRECTED
from radstudy.imaging.features.volume_histogram import VOLUME_HISTOGRAM
from radstudy.runtime.errors import suggestion

_OF_THE_REGION: tuple[Family[Any], ...] = (SHAPE, OUTLINE, TUMOUR, RIM)
_OF_THE_UNFILTERED: tuple[Family[Any], ...] = (INTENSITY_SHAPE, PEAKS, GRADIENT)
_OF_ANY_IMAGE: tuple[Family[Any], ...] = (INTENSITY, HISTOGRAM, VOLUME_HISTOGRAM)
FAMILIES = (*_OF_THE_REGION, *_OF_THE_UNFILTERED, *_OF_ANY_IMAGE, *DIRECTIONAL, *UNDIRECTED)
PLANAR = (OUTLINE, *_OF_ANY_IMAGE, *DIRECTIONAL, *UNDIRECTED)  # those that suit a 2D image
_ON_REQUEST = ("geometry", "gradient", "outline")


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
        if family.name not in (settings.families or {family.name} - set(_ON_REQUEST)):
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

    def of(*families: Family[Any]) -> tuple[Block, ...]:
        return tuple(block for block in blocks if block.family in families)

    anywhere = (*_OF_ANY_IMAGE, *DIRECTIONAL, *UNDIRECTED)
    unfiltered = of(*_OF_THE_UNFILTERED, *anywhere) if settings.unfiltered else ()
    plan = Plan(settings, rules, of(SHAPE, OUTLINE), of(TUMOUR, RIM), unfiltered, of(*anywhere))
    if not (plan.shape or plan.tumour or plan.image_names):
        raise ValueError("these settings leave no feature to measure")
    return plan


def _variants(settings: FeatureSettings) -> Iterator[tuple[Family[Any], str, bool, str]]:
    """Each family with its extent, whether directions are merged, and the suffix of its names."""
    for family in (*_OF_THE_REGION, *_OF_THE_UNFILTERED, *_OF_ANY_IMAGE):
        yield family, "", False, ""
    extents = {how: how.rpartition("_")[0] for how in settings.aggregation}
    for how, extent in extents.items():
        for family in DIRECTIONAL:
            yield family, extent, how.endswith("comb"), f"_{how}"
    for extent in dict.fromkeys(extents.values()):
        for family in UNDIRECTED:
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
