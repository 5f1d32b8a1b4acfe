"""Counts the texture matrices of a region, and aggregates their features."""

from collections.abc import Sequence

import numpy as np

from radstudy.imaging.features import counting
from radstudy.imaging.features.cooccurrence import COOCCURRENCE, Cooccurrence
from radstudy.imaging.features.grey_tone import GREY_TONE, GreyTone
from radstudy.imaging.features.region import Region
from radstudy.imaging.features.settings import Aggregation
from radstudy.imaging.features.sizes import DEPENDENCE, DISTANCE_ZONES, RUNS, ZONES, SizeMatrix
from radstudy.runtime.arrays import Floats, Ints


def texture_names(aggregations: Sequence[Aggregation]) -> list[str]:
    directional = [
        tag
        for how in aggregations
        for family in (COOCCURRENCE, RUNS)
        for tag in family.tags(f"_{how}")
    ]
    others = (ZONES, DISTANCE_ZONES, DEPENDENCE, GREY_TONE)
    return directional + [tag for family in others for tag in family.tags("_3D")]


def texture_values(
    levels: Ints,
    level_count: int,
    region: Region,
    measured: Region,
    aggregations: Sequence[Aggregation],
) -> Floats:
    """In the order of `texture_names`. `levels` holds the grey level of each measured voxel."""
    voxels = region.voxels
    if measured is not region:
        inside = measured.indices - np.array([part.start - 1 for part in region.box])
        voxels = np.ravel_multi_index(tuple(inside.T), region.padded.shape)
    flat = np.zeros(region.padded.size, np.uint16)
    flat[voxels] = levels
    offsets = counting.direction_offsets(region.padded.shape)

    pairs, runs = counting.count_pairs_and_runs(
        flat, voxels, offsets, level_count, max(region.mask.shape)
    )
    pairs, runs = pairs[:, 1:, 1:], runs[:, 1:, 1 : np.flatnonzero(runs.any(axis=(0, 1)))[-1] + 1]
    parts = []
    for how in aggregations:
        merged = how == "3D_comb"
        parts.append(_cooccurrence(pairs.sum(axis=0, keepdims=True) if merged else pairs))
        if merged:
            matrix = SizeMatrix(runs.sum(axis=0, keepdims=True), len(voxels) * len(offsets))
        else:
            matrix = SizeMatrix(runs, len(voxels))
        parts.append(np.mean(RUNS.values(matrix), axis=1))

    zone_levels, zone_sizes, zone_depths = counting.find_zones(flat, voxels, offsets, region.depth)
    for family, measure in ((ZONES, zone_sizes), (DISTANCE_ZONES, zone_depths)):
        sizes, column = np.unique(measure, return_inverse=True)
        counts = np.bincount(
            (zone_levels - 1) * len(sizes) + column, minlength=level_count * len(sizes)
        )
        parts.append(
            np.ravel(
                family.values(SizeMatrix(counts.reshape(1, level_count, -1), len(voxels), sizes))
            )
        )

    dependence, counted, difference = counting.count_neighbourhoods(
        flat, voxels, offsets, level_count
    )
    parts.append(np.ravel(DEPENDENCE.values(SizeMatrix(dependence[None, 1:], len(voxels)))))
    if counted.any():
        parts.append(np.ravel(GREY_TONE.values(GreyTone(counted[1:], difference[1:]))))
    else:
        parts.append(np.full(len(GREY_TONE.features), np.nan))
    return np.concatenate(parts)


def _cooccurrence(pairs: Ints) -> Floats:
    """The mean over the directions in which the region has any pair of voxels."""
    pairs = pairs[pairs.any(axis=(1, 2))].astype(np.int64)
    if not len(pairs):
        return np.full(len(COOCCURRENCE.features), np.nan)
    means: Floats = np.mean(COOCCURRENCE.values(Cooccurrence(pairs)), axis=1)
    return means
