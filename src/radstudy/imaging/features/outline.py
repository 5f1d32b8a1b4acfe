"""The shape of a region that lies in one slice. Its outline runs as in marching squares."""

from collections.abc import Callable
from functools import wraps
from math import hypot, nan, pi, sqrt

import numpy as np

from radstudy.imaging.features import shape
from radstudy.imaging.features.catalogue import Family
from radstudy.imaging.features.region import Region

OUTLINE = Family[Region](
    "outline",
    "outline",
    "Outline in one slice",
    "shape2D",
    scope="region",
    place=2,
    on_request=True,
)


class Outline:
    def __init__(self, region: Region) -> None:
        across = region.mask.shape.index(1)
        self.region, self.axes = region, (across, *(axis for axis in range(3) if axis != across))
        height, width = np.delete(region.spacing, across).tolist()
        self.pixel_area = height * width
        # Each square between four pixel centres, by which of its corners are inside.
        inside = region.padded.take(1, across).view(np.uint8)
        codes = inside[:-1, :-1] + 2 * inside[:-1, 1:] + 4 * inside[1:, :-1] + 8 * inside[1:, 1:]
        squares = np.bincount(codes.ravel(), minlength=16)
        corners = squares[[1, 2, 4, 8]].sum() + 2 * squares[[6, 9]].sum()  # diagonals stay apart
        notches = squares[[7, 11, 13, 14]].sum()
        level, upright = squares[[3, 12]].sum(), squares[[5, 10]].sum()
        pixels = corners / 8 + (level + upright) / 2 + notches * 7 / 8 + squares[15]
        self.area = float(pixels * self.pixel_area)
        slanted = (corners + notches) * hypot(height, width) / 2
        self.perimeter = float(slanted + level * width + upright * height)


def _in_one_slice(formula: Callable[[Outline], float]) -> Callable[[Region], float]:
    """Undefined for a region in several slices."""

    @wraps(formula)
    def of_region(region: Region) -> float:
        return formula(Outline(region)) if 1 in region.mask.shape else nan

    return of_region


@OUTLINE.define("area", "", "Area (mesh)", "mm²", pyradiomics="MeshSurface")
@_in_one_slice
def area(outline: Outline) -> float:
    return outline.area


@OUTLINE.define("area_approx", "", "Area (pixel counting)", "mm²", pyradiomics="PixelSurface")
@_in_one_slice
def pixel_area(outline: Outline) -> float:
    return len(outline.region.voxels) * outline.pixel_area


@OUTLINE.define("perimeter", "", "Perimeter", "mm", pyradiomics="Perimeter")
@_in_one_slice
def perimeter(outline: Outline) -> float:
    return outline.perimeter


@OUTLINE.define("pa", "", "Perimeter to area ratio", "1/mm", pyradiomics="PerimeterSurfaceRatio")
@_in_one_slice
def perimeter_to_area(outline: Outline) -> float:
    return outline.perimeter / outline.area


@OUTLINE.define("circularity", "", "Circularity", pyradiomics="Sphericity")
@_in_one_slice
def circularity(outline: Outline) -> float:
    """The perimeter of a circle of the same area, over its own."""
    return 2 * sqrt(pi * outline.area) / outline.perimeter


@OUTLINE.for_pyradiomics("SphericalDisproportion", "1 / circularity", deprecated=True)
def disproportion(region: Region) -> float:
    return 1 / circularity(region)


@OUTLINE.define("diam", "", "Maximum diameter", "mm", pyradiomics="MaximumDiameter")
@_in_one_slice
def diameter(outline: Outline) -> float:
    return shape.planar_diameter(outline.region, *outline.axes)


@OUTLINE.define("maj_axis", "", "Major axis length", "mm", pyradiomics="MajorAxisLength")
@_in_one_slice
def major_axis(outline: Outline) -> float:
    """With N in the variance's denominator."""
    return shape.population_major_axis(outline.region)


@OUTLINE.define("min_axis", "", "Minor axis length", "mm", pyradiomics="MinorAxisLength")
@_in_one_slice
def minor_axis(outline: Outline) -> float:
    return shape.population_minor_axis(outline.region)


@OUTLINE.define("elongation", "", "Elongation", pyradiomics="Elongation")
@_in_one_slice
def elongation(outline: Outline) -> float:
    return shape.elongation(outline.region)
