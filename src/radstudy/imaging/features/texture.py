"""Counts the texture matrices of a region, in the volume or slice by slice."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from radstudy.imaging.features import counting
from radstudy.imaging.features.catalogue import Family
from radstudy.imaging.features.cells import Cells
from radstudy.imaging.features.conventions import CONVENTIONS
from radstudy.imaging.features.cooccurrence import COOCCURRENCE, Cooccurrence
from radstudy.imaging.features.grey_tone import GREY_TONE, GreyTone
from radstudy.imaging.features.region import Region
from radstudy.imaging.features.settings import FeatureSettings
from radstudy.imaging.features.size_matrices import (
    DEPENDENCE,
    RUNS,
    ZONES,
    SizeMatrix,
)
from radstudy.imaging.features.windows import Windows
from radstudy.runtime.arrays import Ints

_SHARES = 1 / np.arange(1, 27)  # of each neighbour in their mean, by how many there are


class Lattice:
    """Grey levels in a region's padded box, with neighbours in the volume or within a slice."""

    def __init__(
        self,
        levels: Ints,
        level_count: int,
        voxels: Ints,
        region: Region,
        in_slice: bool,
        settings: FeatureSettings,
    ) -> None:
        self.levels, self.level_count, self.voxels = levels, level_count, voxels
        self.region, self.in_slice, self.settings = region, in_slice, settings
        self.rules = CONVENTIONS[settings.convention]
        offsets = counting.direction_offsets(region.padded.shape)
        self.offsets = offsets[: counting.IN_SLICE] if in_slice else offsets

    def slices(self) -> Iterator["Lattice"]:
        """The same lattice for each slice that holds a voxel."""
        plane = self.voxels // np.uint64(self.region.padded[0].size)
        for voxels in np.split(self.voxels, np.flatnonzero(np.diff(plane)) + 1):
            yield Lattice(self.levels, self.level_count, voxels, self.region, True, self.settings)

    def intermediate(self, family: Family[Any], merged: bool) -> Any:
        """What the family's formulas take, or None if there is nothing to count."""
        if not _has_quick_count(family, self.settings):
            whole = self._as_window.count(family, merged)
            return None if whole is None else whole.intermediate
        voxels = len(self.voxels)
        if family is COOCCURRENCE:
            pairs = _merged(self._pairs_and_runs[0]) if merged else self._pairs_and_runs[0]
            cells = Cells.of(pairs, symmetric=True)
            return Cooccurrence(cells, self.level_count) if len(cells.counts) else None
        if family is RUNS:
            runs = self._pairs_and_runs[1]
            if not self.rules.runs_in_every_direction:
                runs = runs[self._directions_with_two_voxels()]
            if not len(runs):
                return None
            if merged:
                return SizeMatrix(Cells.of(_merged(runs)), voxels * len(runs))
            return SizeMatrix(Cells.of(runs), voxels)
        if family is DEPENDENCE:
            return SizeMatrix(Cells.of(self._neighbourhoods[0][None]), voxels)
        if family is GREY_TONE:
            _, counted, difference, _ = self._neighbourhoods
            counts = counted[:, 0 if self.rules.lone_voxels_have_a_tone else 1 :].sum(1, float)
            differences = np.vecdot(difference[:, 1:] * 1.0, _SHARES[: counted.shape[1] - 1])
            return GreyTone(counts[None], differences[None]) if counts.any() else None
        levels, sizes, depths = self._zones
        counts, found = counting.tabulate(
            levels, sizes if family is ZONES else depths, self.level_count
        )
        cells = Cells.of(counts)
        cells.places[1] = found[cells.places[1] - 1]
        return SizeMatrix(cells, voxels)

    @cached_property
    def _as_window(self) -> Windows:
        padded = self.region.padded
        first, last = (int(self.voxels[end]) // padded[0].size for end in (0, -1))
        levels = self.levels.reshape(*padded.shape, 1)[first : last + 1]
        return Windows(levels, self.level_count, self.region.spacing, self.in_slice, self.settings)

    @cached_property
    def _pairs_and_runs(self) -> tuple[Ints, Ints]:
        longest = max(self.region.mask.shape)
        pairs, runs = counting.count_pairs_and_runs(
            self.levels, self.voxels, self.offsets, self.level_count, longest
        )
        return pairs, runs.copy()

    @cached_property
    def _neighbourhoods(self) -> tuple[Ints, Ints, Ints, Ints]:
        return counting.count_neighbourhoods(
            self.levels, self.voxels, self.offsets, self.level_count
        )

    @cached_property
    def _zones(self) -> tuple[Ints, Ints, Ints]:
        links, depth = self._neighbourhoods[3], self.region.depth(self.in_slice)
        return counting.find_zones(
            self.levels, self.voxels, self.offsets, links, counting.needed_links(), depth
        )

    def _directions_with_two_voxels(self) -> list[bool]:
        """For each direction, whether some line along it meets the region more than once."""
        paired: list[bool] = [bool(pairs.any()) for pairs in self._pairs_and_runs[0]]
        for number, step in enumerate(counting.DIRECTIONS[: len(paired)]):
            if not paired[number]:
                points = np.array(np.unravel_index(self.voxels, self.region.padded.shape)).T
                paired[number] = len(np.unique(np.cross(points, step), axis=0)) < len(points)
        return paired


def _has_quick_count(family: Family[Any], settings: FeatureSettings) -> bool:
    """The kernels of `counting` know only adjacent voxels, equal levels and equal weights."""
    if settings.distances != (1,) and family in (COOCCURRENCE, DEPENDENCE, GREY_TONE):
        return False
    if settings.direction_weights and family.scope == "directional":
        return False
    return not (settings.dependence_tolerance and family is DEPENDENCE)


def _merged(stack: Ints) -> Ints:
    merged: Ints = stack.sum(axis=0, keepdims=True, dtype=np.int32)
    return merged
