"""Groups one case's voxels by their values, for habitats that are clustered across patients."""

import warnings

import numpy as np

from radstudy.cohort.supervoxels import Supervoxels
from radstudy.imaging.extraction.channels import Channels, split_channel
from radstudy.imaging.extraction.derived import Derivation
from radstudy.imaging.images.grid import Grid, Image, bounding_box
from radstudy.runtime.arrays import Array, Floats, Ints

_ROUNDS = 10
_MOST_FITTED = 30_000  # voxels; of a larger region, an even sample places the centres


def supervoxels_of(derivation: Derivation) -> tuple[Supervoxels, Image]:
    """The summary of one case, and an image of its supervoxels' numbers, from 1.

    A voxel that is unknown in any channel is left out, as all are if the case lacks a channel.
    """
    settings = derivation.recipe.habitats
    assert settings is not None
    assert settings.region is not None
    frame, count = derivation.frame, settings.supervoxels
    region, numbers = frame.masks[settings.region].copy(), np.zeros(frame.grid.shape, np.uint8)
    means, shares = np.zeros((count, len(settings.channels))), np.zeros(count)
    sequences = derivation.recipe.sequences
    region &= all(split_channel(one, sequences)[0] in derivation.scans for one in settings.channels)
    if region.any():
        channels = Channels(derivation.scans, frame, derivation.recipe.features)
        values = np.column_stack([channels.values(name, region) for name in settings.channels])
        known = np.isfinite(values).all(axis=1)
        region[region.copy()], values = known, values[known]
    if region.any():
        groups = _grouped(values, count)
        numbers[region], sizes = groups + 1, np.bincount(groups, minlength=count)
        sums = np.column_stack([np.bincount(groups, channel, count) for channel in values.T])
        means, shares = sums / np.maximum(sizes, 1)[:, None], sizes / len(groups)
    borders = _borders(numbers, frame.grid, count)
    summary = Supervoxels(
        settings.region, settings.channels, means[None], shares[None], borders[None]
    )
    return summary, Image(numbers, frame.grid)


def _grouped(values: Floats, count: int) -> Ints:
    """k-means with no random start: it begins by halving the most varied group, again and again."""
    from scipy.cluster.vq import kmeans2, vq

    varies = np.ptp(values, axis=0) > 1e-9 * np.abs(values).max(axis=0)
    scaled = (values - values.mean(axis=0)) / np.where(varies, values.std(axis=0), np.inf)
    # Sorted first, so that the order in which the voxels are stored cannot matter.
    sample = scaled[np.lexsort(scaled.T.round(6))][:: 1 + len(scaled) // _MOST_FITTED]
    groups, spreads = [sample], [len(sample) * sample.var(axis=0)]
    while len(groups) < count and np.max(spreads) > 1e-5:
        place, channel = divmod(int(np.round(spreads, 6).argmax()), sample.shape[1])
        group, _ = groups.pop(place), spreads.pop(place)
        upper = group[:, channel] > group[:, channel].mean()
        for half in (group[~upper], group[upper]):
            groups.append(half)
            spreads.append(len(half) * half.var(axis=0))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "One of the clusters is empty")  # its share is then 0
        starts = np.array([group.mean(axis=0) for group in groups])
        centres, _ = kmeans2(sample, starts, _ROUNDS, minit="matrix")
    return np.asarray(vq(scaled, centres)[0], dtype=np.intp)


def _borders(numbers: Array, grid: Grid, count: int) -> Floats:
    """The share of the area between adjacent voxels that each pair of supervoxels has."""
    area, side = np.zeros((count + 1) ** 2), count + 1
    if (box := bounding_box(numbers)) is not None:
        for axis, spacing in enumerate(grid.spacing):
            along = np.moveaxis(numbers[box], axis, 0).astype(np.intp)
            area += np.bincount((along[:-1] * side + along[1:]).ravel(), None, side**2) / spacing
    inner = area.reshape(side, side)[1:, 1:]
    return np.asarray((inner + inner.T) / (2 * inner.sum() or 1))
