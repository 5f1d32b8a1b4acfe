"""Kernels that count texture.

Grey levels lie in a flat array with a border of zeros, and 0 means outside the region. A
neighbour is then a fixed offset away, and no loop needs a bounds test.
"""

from itertools import product

import numpy as np

from radstudy.runtime.arrays import Floats, Ints, kernel

_DIRECTIONS = np.array([step for step in product((-1, 0, 1), repeat=3) if step > (0, 0, 0)])


def direction_offsets(shape: tuple[int, ...]) -> Ints:
    """The flat offset of one of each pair of opposite neighbours."""
    return np.asarray(_DIRECTIONS @ [shape[1] * shape[2], shape[2], 1])


@kernel
def count_pairs_and_runs(
    levels: Ints, voxels: Ints, offsets: Ints, level_count: int, longest: int
) -> tuple[Ints, Ints]:
    """For each direction, counts by (level, next level) and by (level, run length)."""
    pairs = np.zeros((len(offsets), level_count + 1, level_count + 1), np.int32)
    runs = np.zeros((len(offsets), level_count + 1, longest + 1), np.int32)
    run_so_far = np.zeros(len(levels), np.int32)
    for direction in range(len(offsets)):
        offset = offsets[direction]
        for voxel in voxels:
            level = levels[voxel]
            following = levels[voxel + offset]
            length = 1 + run_so_far[voxel - offset] * (levels[voxel - offset] == level)
            run_so_far[voxel] = length
            pairs[direction, level, following] += 1
            runs[direction, level, length] += following != level
    return pairs, runs


@kernel
def count_neighbourhoods(
    levels: Ints, voxels: Ints, offsets: Ints, level_count: int
) -> tuple[Ints, Floats, Floats]:
    """By level: counts of equal neighbours; voxels with a neighbour; their tone difference."""
    dependence = np.zeros((level_count + 1, 2 * len(offsets) + 1), np.int32)
    counted = np.zeros(level_count + 1)
    difference = np.zeros(level_count + 1)
    for voxel in voxels:
        level = levels[voxel]
        equal, present, total = 0, 0, 0
        for offset in offsets:
            ahead, behind = levels[voxel + offset], levels[voxel - offset]
            equal += (ahead == level) + (behind == level)
            present += (ahead > 0) + (behind > 0)
            total += ahead
            total += behind
        dependence[level, equal] += 1
        if present:
            counted[level] += 1
            difference[level] += abs(level - total / present)
    return dependence, counted, difference


@kernel
def find_zones(levels: Ints, voxels: Ints, offsets: Ints, depth: Ints) -> tuple[Ints, Ints, Ints]:
    """The level, size and least depth of each connected zone of one level."""
    unvisited = levels.copy()
    waiting = np.empty(len(voxels), np.int64)
    zones = np.empty((3, len(voxels)), np.int64)
    found = 0
    for start in voxels:
        level = unvisited[start]
        if level == 0:
            continue
        unvisited[start] = 0
        waiting[0] = start
        size, visited, least_depth = 1, 0, depth[start]
        while visited < size:
            voxel = waiting[visited]
            visited += 1
            least_depth = min(least_depth, depth[voxel])
            for offset in offsets:
                for neighbour in (voxel + offset, voxel - offset):
                    if unvisited[neighbour] == level:
                        unvisited[neighbour] = 0
                        waiting[size] = neighbour
                        size += 1
        zones[0, found], zones[1, found], zones[2, found] = level, size, least_depth
        found += 1
    return zones[0, :found], zones[1, :found], zones[2, :found]


@kernel
def depth_map(size: int, voxels: Ints, face_offsets: Ints) -> Ints:
    """The fewest steps across faces that lead from each voxel out of the region."""
    depth = np.zeros(size, np.int32)
    for voxel in voxels:
        least = size
        for offset in face_offsets:
            least = min(least, depth[voxel - offset])
        depth[voxel] = least + 1
    for voxel in voxels[::-1]:
        for offset in face_offsets:
            depth[voxel] = min(depth[voxel], depth[voxel + offset] + 1)
    return depth
