"""Moves voxels from one grid to another: losslessly where the grids allow it."""

from typing import Literal, TypeAlias

import numpy as np

from radstudy.imaging.images.grid import Grid, Image, mapped
from radstudy.runtime.arrays import Array, Bools, Floats

Interpolation: TypeAlias = Literal["nearest", "linear", "cubic"]

_ORDER = {"nearest": 0, "linear": 1, "cubic": 3}
_SPLINE_REACH = 24  # voxels, past which a cubic spline feels less than 1e-13 of a value
_HEADER_ROUNDING = 0.02  # voxels: grids that agree this closely are the same grid


def respaced(grid: Grid, spacing: Floats) -> Grid:
    """IBSI's grid at a new spacing: it covers the old one and shares its centre."""
    step = spacing / grid.spacing
    old = np.array(grid.shape)
    step = np.where(np.abs(step - 1) * old < _HEADER_ROUNDING, 1.0, step)
    new = np.ceil(old / step - _HEADER_ROUNDING).astype(int)
    to_old = np.diag([*step, 1.0])
    to_old[:3, 3] = ((old - 1) - step * (new - 1)) / 2
    return Grid(tuple(new.tolist()), grid.affine @ to_old)


def coincide(first: Grid, second: Grid) -> bool:
    """Whether the grids share their voxels, apart from flips, axis order and extent."""
    return _whole_index_map(first, second) is not None


def resample(image: Image, target: Grid, interpolation: Interpolation) -> Floats:
    """The image's values on `target`. Beyond the image, the nearest value repeats."""
    if (moved := _rearranged(image, target, "edge")) is not None:
        return moved.astype(np.float64, order="C")
    reach = _SPLINE_REACH if interpolation == "cubic" else 1
    source = image.crop(image.grid.box_around(target, reach))
    voxels = source.voxels.astype(np.float64)
    unknown = ~np.isfinite(voxels)
    if not unknown.any():
        return _interpolate(voxels, source.grid, target, _ORDER[interpolation], "nearest")
    # A spline would spread one NaN over the whole image, so only its neighbours are given up.
    from scipy.ndimage import distance_transform_edt

    nearest = distance_transform_edt(unknown, return_distances=False, return_indices=True)
    known = Image(
        np.where(unknown, 0.0, voxels) if unknown.all() else voxels[tuple(nearest)], source.grid
    )
    values = resample(known, target, interpolation)
    values[_interpolate(unknown * 1.0, source.grid, target, 1, "nearest") > 1e-9] = np.nan
    return values


def resample_mask(mask: Image, target: Grid, interpolation: Interpolation = "linear") -> Bools:
    """The voxels of `target` that are at least half inside the mask."""
    if (moved := _rearranged(mask, target, "constant")) is not None:
        return np.ascontiguousarray(moved, dtype=bool)
    share = _interpolate(mask.voxels * 1.0, mask.grid, target, _ORDER[interpolation], "nearest")
    within = _interpolate(np.ones(mask.grid.shape), mask.grid, target, 0, "grid-constant") > 0
    return (share >= 0.5 - 1e-9) & within


def _interpolate(voxels: Floats, source: Grid, target: Grid, order: int, mode: str) -> Floats:
    from scipy.ndimage import affine_transform

    values: Floats = affine_transform(
        voxels, target.index_map_to(source), output_shape=target.shape, order=order, mode=mode
    )
    return values


def _whole_index_map(source: Grid, target: Grid) -> Floats | None:
    """The map from `target`'s indices to `source`'s, if it only flips, permutes and shifts."""
    exact = target.index_map_to(source)
    whole = exact.round()
    turn = np.abs(whole[:3, :3])
    if not ((turn.sum(axis=0) == 1).all() and (turn.sum(axis=1) == 1).all()):
        return None
    drift = mapped(np.abs(exact - whole), np.array(target.shape))
    return whole if drift.max() < _HEADER_ROUNDING else None


def _rearranged(image: Image, target: Grid, beyond: Literal["edge", "constant"]) -> Array | None:
    """The image on `target` with no value changed, or None if the grids do not coincide."""
    whole = _whole_index_map(image.grid, target)
    if whole is None:
        return None
    order = np.abs(whole[:3, :3]).argmax(axis=0)
    voxels = image.voxels.transpose(order)
    box, padding = [], []
    for axis, source_axis in enumerate(order):
        start, size = int(whole[source_axis, 3]), voxels.shape[axis]
        if whole[source_axis, axis] < 0:
            voxels, start = np.flip(voxels, axis), size - 1 - start
        stop = start + target.shape[axis]
        if stop <= 0 or start >= size:
            return np.zeros(target.shape, voxels.dtype)
        box.append(slice(max(start, 0), stop))
        padding.append((max(-start, 0), max(stop - size, 0)))
    voxels = voxels[tuple(box)]
    return voxels if voxels.shape == target.shape else np.pad(voxels, padding, mode=beyond)
