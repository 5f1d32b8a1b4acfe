"""The data for a case's quality-control picture."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from radstudy.imaging.images.grid import Grid, Image, mapped
from radstudy.runtime.arrays import Array, Bools, Floats
from radstudy.runtime.plain import Plain

_PIXELS = 160
_FIELD_OF_VIEW = 200.0  # mm


@dataclass(frozen=True, eq=False)
class Overlay(Plain, kind="overlay"):
    """An axial slice as radiologists view it: the front at the top, the patient's left at right."""

    grey: Array  # (sequence, row, column), from 0 to 255
    regions: Bools  # (region, row, column)


def overlay_of(images: Sequence[Image], regions: Sequence[Image]) -> Overlay:
    """The slice through the most of the first region that has any voxel."""
    shown = next(region for region in regions if region.voxels.any())
    heights = mapped(shown.grid.affine, np.argwhere(shown.voxels)[::7])[:, 2]
    counts, edges = np.histogram(heights, bins=1 + int(np.ptp(heights) / 3))
    height = heights[np.abs(heights - edges[counts.argmax() :][:2].mean()).argmin()]
    grid = images[0].grid
    centre = mapped(grid.affine, (np.array(grid.shape) - 1) / 2)
    side = min(float((grid.shape * grid.spacing).max()), _FIELD_OF_VIEW)
    plane = Grid.upright((1, _PIXELS, _PIXELS), side / _PIXELS)
    plane.affine[:3, 3] = (centre[0] - side / 2, centre[1] - side / 2, height)
    grey = [_windowed(_nearest(image, plane)) for image in images]
    return Overlay(np.array(grey), np.array([_nearest(region, plane) > 0 for region in regions]))


def _nearest(image: Image, plane: Grid) -> Floats:
    pixels = np.indices(plane.shape).reshape(3, -1).T
    indices = np.rint(mapped(plane.index_map_to(image.grid), pixels)).astype(int)
    inside = ((indices >= 0) & (indices < image.grid.shape)).all(axis=1)
    values = np.full(len(pixels), np.nan)
    values[inside] = image.voxels[tuple(indices[inside].T)]
    return values.reshape(plane.shape[1:])


def _windowed(values: Floats) -> Array:
    finite = np.isfinite(values)
    low, high = np.percentile(values[finite], [0.5, 99.8]) if finite.any() else (0.0, 0.0)
    scaled = (np.where(finite, values, low) - low) / (high - low or 1.0)
    return np.asarray(scaled.clip(0, 1) * 255, dtype=np.uint8)
