"""Counts texture in many small boxes at once, for any distances, tolerance and weights.

A map has a box, or window, round each voxel. The windows lie along the last axis of one array, so
that comparing two places is one operation for all of them. A region whose settings the quicker
kernels of `counting` do not know is counted here too, as a single window.
"""

from collections.abc import Iterable, Iterator
from functools import cache, cached_property, lru_cache
from itertools import product
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy import uint64

from radstudy.imaging.features.catalogue import Family
from radstudy.imaging.features.cells import Cells
from radstudy.imaging.features.conventions import CONVENTIONS
from radstudy.imaging.features.cooccurrence import COOCCURRENCE, Cooccurrence
from radstudy.imaging.features.counting import depth_map
from radstudy.imaging.features.grey_tone import GREY_TONE, GreyTone
from radstudy.imaging.features.intensity import HISTOGRAM, Histogram
from radstudy.imaging.features.settings import FeatureSettings
from radstudy.imaging.features.size_matrices import DEPENDENCE, RUNS, ZONES, SizeMatrix
from radstudy.imaging.images.grid import Box
from radstudy.runtime.arrays import Array, Floats, Ints, kernel

Step: TypeAlias = tuple[int, ...]

_NORMS = {"manhattan": 1, "euclidean": 2, "infinity": np.inf}
_LEAST_WEIGHT = 1e-200  # below this, a cell's share could round to 0


class Counted(NamedTuple):
    intermediate: Any  # what a family's formulas take
    windows: Ints  # which window each member of that stack is of


class _Matrices(NamedTuple):
    cells: Cells
    windows: Ints


@cache
def steps_at(distances: tuple[int, ...], in_slice: bool) -> list[Step]:
    """One of each pair of opposite neighbours, at these Chebyshev distances."""
    span = range(-max(distances), max(distances) + 1)
    steps = product((0,) if in_slice else span, span, span)
    return [step for step in steps if step > (0, 0, 0) and max(map(abs, step)) in distances]


@lru_cache(maxsize=256)
def _ends(step: Step, shape: tuple[int, ...]) -> tuple[Box, Box]:
    """The places from which the step stays within the shape, and those that it leads to."""

    def box(sign: int) -> Box:
        sides = zip(step, shape, strict=False)
        return tuple(slice(max(sign * by, 0), max(size + sign * by, 0)) for by, size in sides)

    return box(-1), box(1)


class Windows:
    """Grey levels by (slice, row, column, window), with 0 for a voxel that does not count."""

    def __init__(
        self,
        levels: Ints,
        level_count: int,
        spacing: Floats,
        in_slice: bool,
        settings: FeatureSettings,
        varies_elsewhere: bool = False,
    ) -> None:
        self.levels, self.level_count, self.spacing = levels, level_count, spacing
        self.in_slice, self.settings, self.varies_elsewhere = in_slice, settings, varies_elsewhere
        self.rules = CONVENTIONS[settings.convention]
        self.inside, self.number = levels > 0, levels.shape[-1]
        self.voxels = self.inside.reshape(-1, self.number).sum(axis=0)

    def count(self, family: Family[Any], merged: bool) -> Counted | None:
        """None if there is nothing to count in any window."""
        if family is HISTOGRAM:
            return Counted(Histogram(self._by_level(self.levels)), np.arange(self.number))
        if family is GREY_TONE:
            return self._grey_tone()
        if family is COOCCURRENCE:
            return self._cooccurrence(merged)
        if family is RUNS:
            return self._runs(merged)
        if family is DEPENDENCE:
            cells, windows = self._by_level_and(self._dependent() + 1)
        else:
            starts, levels, sizes = self._zones(by_size=family is ZONES)
            cells, windows = _tallied(starts, levels, sizes)
        return Counted(SizeMatrix(cells, self.voxels[windows]), windows)

    def _neighbours(self) -> Iterator[tuple[Step, Box, Box]]:
        for step in steps_at(self.settings.distances, self.in_slice):
            here, there = _ends(step, self.levels.shape)
            if self.levels[here].size:
                yield step, here, there

    def _length(self, step: Step) -> float | None:
        """In mm, if directions are weighted by it."""
        norm = self.settings.direction_weights
        return float(np.linalg.norm(step * self.spacing, _NORMS[norm])) if norm else None

    def _cooccurrence(self, merged: bool) -> Counted | None:
        directions, weights = [], []
        for step, here, there in self._neighbours():
            weight = np.exp(-((self._length(step) or 0.0) ** 2))
            if weight > _LEAST_WEIGHT:
                first, second = self.levels[here], self.levels[there]
                higher, lower = np.maximum(first, second), np.minimum(first, second)
                directions.append(_matrix_of_each(_by_window(higher), _by_window(lower)))
                weights.append(weight)
        if not any(len(windows) for _, windows in directions):
            return None
        cells, windows = _merged(directions, weights) if merged else _joined(directions)
        return Counted(Cooccurrence(cells, self.level_count, self.varies_elsewhere), windows)

    def _runs(self, merged: bool) -> Counted | None:
        steps = steps_at((1,), self.in_slice)
        directions = [self._by_level_and(self._run_lengths(step)) for step in steps]
        if not any(len(windows) for _, windows in directions):
            return None
        weights = [self._length(step) or 1.0 for step in steps]
        cells, windows = _merged(directions, weights) if merged else _joined(directions)
        voxels = np.add.reduceat(cells.counts * cells.places[1], cells.starts[:-1])
        return Counted(SizeMatrix(cells, voxels), windows)

    def _run_lengths(self, step: Step) -> Ints:
        """The length of each run at its last voxel, and 0 elsewhere."""
        axis = step.index(1)  # the first along which it moves; take one layer after the other
        order = (axis, *(other for other in range(4) if other != axis))
        levels, inside = self.levels.transpose(order), self.inside.transpose(order)
        here, there = _ends(step[:axis] + step[axis + 1 :], levels.shape[1:])
        found = self.inside.astype(np.uint16)
        lengths, met = found.transpose(order), inside.copy()  # met: its line met a voxel so far
        met_twice = np.zeros(self.number, bool)
        for layer in range(1, len(levels)):
            before = layer - 1
            carried = lengths[before][here] * (levels[before][here] == levels[layer][there])
            lengths[layer][there] += carried
            lengths[before][here] -= carried
            met_twice |= (met[before][here] & inside[layer][there]).any(axis=(0, 1))
            met[layer][there] |= met[before][here]
        if not self.rules.runs_in_every_direction:
            found[..., ~met_twice] = 0
        return found

    def _dependent(self) -> Ints:
        """How many neighbours of each voxel are within the tolerance of its level."""
        found, levels = np.zeros(self.levels.shape, np.uint16), self.levels.view(np.int16)
        tolerance = min(self.settings.dependence_tolerance, self.level_count)
        for _, here, there in self._neighbours():
            close = np.abs(levels[here] - levels[there]) <= tolerance
            close &= self.inside[here] & self.inside[there]
            found[here] += close
            found[there] += close
        return found

    def _grey_tone(self) -> Counted | None:
        total, present = np.zeros((2, *self.levels.shape), np.int32)
        levels, inside = self.levels.astype(np.int32), self.inside.astype(np.int32)
        for _, here, there in self._neighbours():
            for own, other in ((here, there), (there, here)):
                total[own] += levels[other]
                present[own] += inside[other]
        difference = np.abs(levels * present - total) / np.maximum(present, 1)
        if not self.rules.lone_voxels_have_a_tone:
            levels *= present > 0
        counted = self._by_level(levels)
        if not len(windows := np.flatnonzero(counted.any(axis=1))):
            return None
        differences = self._by_level(levels, difference.ravel())
        return Counted(GreyTone(counted[windows], differences[windows]), windows)

    def _by_level(self, levels: Ints, weights: Floats | None = None) -> Floats:
        """The voxels, or the sum of their weights, by (window, level)."""
        width = self.level_count + 1
        places = (levels + width * np.arange(self.number)).ravel()
        sums = np.bincount(places, weights, width * self.number)
        return sums.reshape(-1, width)[:, 1:].astype(float)

    @cached_property
    def _zone_of_each_voxel(self) -> tuple[Ints, Ints]:
        """Zones are numbered from 0, window by window. Also the place of a voxel of each."""
        from skimage.measure import label

        by_window = self._levels_by_window
        apart = np.pad(by_window, ((0, 0), (0, 1), (0, 0), (0, 0)))  # by an empty slice
        labels = label(apart.reshape(-1, *apart.shape[2:]), connectivity=3).reshape(apart.shape)
        places = np.flatnonzero(by_window)
        zones = labels[:, :-1].ravel()[places] - 1
        member = np.empty(zones.max() + 1, int)
        member[zones] = places
        return zones, member

    def _zones(self, by_size: bool) -> tuple[Ints, Ints, Ints]:
        """Where each window's zones start, their levels, and their sizes or least depths."""
        assert len(self.levels) == 1 or not self.in_slice
        (zones, member), by_window = self._zone_of_each_voxel, self._levels_by_window
        if by_size:
            sizes = np.bincount(zones)
        else:
            padded = np.pad(by_window, ((0, 0), (1, 1), (1, 1), (1, 1)))
            voxels, (rows, columns) = np.flatnonzero(padded).view(uint64), padded.shape[2:]
            row, plane = uint64(columns), uint64(columns * (1 if self.in_slice else rows))
            sizes = np.full(len(member), np.iinfo(np.uint16).max, np.uint16)
            np.minimum.at(sizes, zones, depth_map(padded.size, voxels, row, plane)[voxels])
        starts = (member // by_window[0].size).searchsorted(np.arange(self.number + 1))
        return starts, by_window.ravel()[member], sizes

    def _by_level_and(self, sizes: Ints) -> _Matrices:
        return _matrix_of_each(self._levels_by_window, _by_window(sizes))

    @cached_property
    def _levels_by_window(self) -> Ints:
        return _by_window(self.levels)


def _by_window(array: Ints) -> Ints:
    """With the windows along the first axis."""
    return np.ascontiguousarray(array.transpose(3, 0, 1, 2))


def _matrix_of_each(rows: Ints, columns: Ints) -> _Matrices:
    """From the cell that each place of each window counts towards."""
    return _tallied(np.arange(len(rows) + 1) * rows[0].size, rows, columns)


def _tallied(starts: Ints, rows: Array, columns: Array, weights: Floats | None = None) -> _Matrices:
    """Entries in row or column 0 do not count."""
    rows, columns = (np.ascontiguousarray(part, np.uint16).ravel() for part in (rows, columns))
    weights = np.empty(0) if weights is None else weights
    own_starts, places, counts = _tally(starts, rows, columns, weights)
    windows = np.flatnonzero(np.diff(own_starts))
    own_starts = np.append(own_starts[windows], own_starts[-1])
    return _Matrices(Cells(own_starts, places, counts), windows)


@kernel
def _tally(starts: Ints, rows: Ints, columns: Ints, weights: Floats) -> tuple[Ints, Ints, Floats]:
    """Without `weights`, each entry counts once."""
    height, width = uint64(1), uint64(1)
    for entry in range(len(rows)):
        height, width = max(height, uint64(rows[entry])), max(width, uint64(columns[entry]))
    tally, first_entry = np.zeros((height + 1, width + 1)), np.empty(len(rows) + 1, np.uint32)
    own_starts, counts = np.zeros(len(starts), np.int64), np.empty(len(rows))
    found = uint64(0)
    for matrix in range(len(starts) - 1):
        begun = found
        for entry in range(uint64(starts[matrix]), uint64(starts[matrix + 1])):
            row, column = rows[entry], columns[entry]
            first_entry[found] = entry  # kept only for a new cell: a branch would stall
            found += uint64((tally[row, column] == 0) & (row > 0) & (column > 0))
            tally[row, column] += weights[entry] if len(weights) else 1.0
        for cell in range(begun, found):
            row, column = rows[first_entry[cell]], columns[first_entry[cell]]
            counts[cell], tally[row, column] = tally[row, column], 0.0
        own_starts[matrix + 1] = found
    places = np.empty((2, np.int64(found)), np.uint32)
    for cell in range(found):
        places[0, cell], places[1, cell] = rows[first_entry[cell]], columns[first_entry[cell]]
    return own_starts, places, counts[:found].copy()


def _joined(directions: list[_Matrices]) -> _Matrices:
    """One stack of them all."""
    sizes = np.concatenate([[0], *(np.diff(cells.starts) for cells, _ in directions)])
    places = np.concatenate([cells.places for cells, _ in directions], axis=1)
    counts = np.concatenate([cells.counts for cells, _ in directions])
    windows = np.concatenate([windows for _, windows in directions])
    return _Matrices(Cells(sizes.cumsum(), np.ascontiguousarray(places), counts), windows)


def _merged(directions: list[_Matrices], weights: Iterable[float]) -> _Matrices:
    """The weighted sum of each window's matrices."""
    cells, windows = _joined(directions)
    counts = cells.counts * np.repeat(list(weights), [len(one.cells.counts) for one in directions])
    window_of_cell = windows.repeat(np.diff(cells.starts))
    order = window_of_cell.argsort(kind="stable")
    starts = window_of_cell[order].searchsorted(np.arange(windows.max() + 2))
    rows, columns = cells.places[:, order]
    return _tallied(starts, rows, columns, counts[order])
