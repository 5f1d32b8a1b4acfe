"""Counts the texture matrices of a region, in the volume or slice by slice."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from radstudy.imaging.features import counting
from radstudy.imaging.features.catalogue import Family
from radstudy.imaging.features.conventions import Convention
from radstudy.imaging.features.cooccurrence import COOCCURRENCE, Cooccurrence
from radstudy.imaging.features.grey_tone import GREY_TONE, GreyTone
from radstudy.imaging.features.information import expected
from radstudy.imaging.features.region import Region
from radstudy.imaging.features.size_matrices import (
    DEPENDENCE,
    DISTANCE_ZONES,
    RUNS,
    ZONES,
    SizeMatrix,
)
from radstudy.runtime.arrays import Ints

DIRECTIONAL: tuple[Family[Any], ...] = (COOCCURRENCE, RUNS)
UNDIRECTED: tuple[Family[Any], ...] = (ZONES, DISTANCE_ZONES, DEPENDENCE, GREY_TONE)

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
        rules: Convention,
    ) -> None:
        self.levels, self.level_count, self.voxels = levels, level_count, voxels
        self.region, self.in_slice, self.rules = region, in_slice, rules
        offsets = counting.direction_offsets(region.padded.shape)
        self.offsets = offsets[: counting.IN_SLICE] if in_slice else offsets

    def slices(self) -> Iterator["Lattice"]:
        """The same lattice for each slice that holds a voxel."""
        plane = self.voxels // np.uint64(self.region.padded[0].size)
        for voxels in np.split(self.voxels, np.flatnonzero(np.diff(plane)) + 1):
            yield Lattice(self.levels, self.level_count, voxels, self.region, True, self.rules)

    def intermediate(self, family: Family[Any], merged: bool) -> Any:
        """What the family's formulas take, or None if there is nothing to count."""
        voxels = len(self.voxels)
        if family is COOCCURRENCE:
            pairs = _merged(self._pairs_and_runs[0]) if merged else self._pairs_and_runs[0]
            filled = pairs.any(axis=(1, 2))
            return Cooccurrence(pairs if filled.all() else pairs[filled]) if filled.any() else None
        if family is RUNS:
            runs = self._pairs_and_runs[1]
            if not self.rules.runs_in_every_direction:
                runs = runs[self._directions_with_two_voxels()]
            if not len(runs):
                return None
            return (
                SizeMatrix(_merged(runs), voxels * len(runs))
                if merged
                else SizeMatrix(runs, voxels)
            )
        if family is DEPENDENCE:
            return SizeMatrix(self._neighbourhoods[0][None], voxels)
        if family is GREY_TONE:
            _, counted, difference, _ = self._neighbourhoods
            counts = counted[:, 0 if self.rules.lone_voxels_have_a_tone else 1 :].sum(axis=1)
            differences = expected(difference[:, 1:] * 1.0, _SHARES[: counted.shape[1] - 1])
            return GreyTone(counts, differences) if counts.any() else None
        levels, sizes, depths = self._zones
        counts, found = counting.tabulate(
            levels, sizes if family is ZONES else depths, self.level_count
        )
        return SizeMatrix(counts, voxels, found)

    @cached_property
    def _pairs_and_runs(self) -> tuple[Ints, Ints]:
        longest = max(self.region.mask.shape)
        return counting.count_pairs_and_runs(
            self.levels, self.voxels, self.offsets, self.level_count, longest
        )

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


def _merged(stack: Ints) -> Ints:
    merged: Ints = stack.sum(axis=0, keepdims=True, dtype=np.int32)
    return merged
