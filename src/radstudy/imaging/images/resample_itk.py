"""Interpolation by ITK, for values that must round as PyRadiomics' do."""

from typing import Any

import numpy as np

from radstudy.imaging.images.grid import Grid, Image
from radstudy.runtime.arrays import Array

INTERPOLATORS = {"nearest": "sitkNearestNeighbor", "linear": "sitkLinear", "cubic": "sitkBSpline"}


def to_itk(image: Image) -> Any:
    """A SimpleITK image of the same number type."""
    import SimpleITK

    voxels = image.voxels
    converted = SimpleITK.GetImageFromArray(
        voxels.view(np.uint8) if voxels.dtype == bool else voxels
    )
    origin, spacing, direction = _placement(image.grid)
    converted.SetOrigin(origin)
    converted.SetSpacing(spacing)
    converted.SetDirection(direction)
    return converted


def interpolate_with_itk(image: Image, target: Grid, interpolation: str) -> Array:
    import SimpleITK

    interpolator = getattr(SimpleITK, INTERPOLATORS[interpolation])
    size, unmoved = [int(side) for side in target.shape[::-1]], SimpleITK.Transform()
    moved = SimpleITK.Resample(to_itk(image), size, unmoved, interpolator, *_placement(target))
    return np.asarray(SimpleITK.GetArrayFromImage(moved))


def _placement(grid: Grid) -> tuple[list[float], list[float], list[float]]:
    direction = (grid.affine[:3, :3] / grid.spacing)[:, ::-1]
    return grid.affine[:3, 3].tolist(), grid.spacing[::-1].tolist(), direction.ravel().tolist()
