"""Morphological features that depend on the region alone."""

from math import pi, sqrt

import numpy as np

from radstudy.imaging.features.catalogue import Family
from radstudy.imaging.features.region import Region
from radstudy.runtime.arrays import Floats

SHAPE = Family[Region]("morph", "Morphology")


def _box_area(sides: Floats) -> float:
    return float(2 * sides @ np.roll(sides, 1))


def _ellipsoid_volume(semi_axes: Floats) -> float:
    """Undefined for a flat ellipsoid, such as that of a single slice."""
    return 4 / 3 * pi * float(semi_axes.prod()) if semi_axes.all() else np.nan


def _ellipsoid_area(semi_axes: Floats) -> float:
    """The limit of IBSI's series, by Carlson's integral. It is not quite the true area."""
    from scipy.special import elliprg

    return (
        float(4 * pi * np.median(semi_axes) * elliprg(*semi_axes**2)) if semi_axes.all() else np.nan
    )


@SHAPE.define("volume", "RNU0", "Volume (mesh)", "mm³")
def volume(region: Region) -> float:
    return region.volume


@SHAPE.define("vol_approx", "YEKZ", "Volume (voxel counting)", "mm³")
def voxel_volume(region: Region) -> float:
    return len(region.voxels) * float(region.spacing.prod())


@SHAPE.define("area_mesh", "C0JK", "Surface area (mesh)", "mm²")
def area(region: Region) -> float:
    return region.area


@SHAPE.define("av", "2PR5", "Surface to volume ratio", "1/mm")
def area_to_volume(region: Region) -> float:
    return region.area / region.volume


@SHAPE.define("comp_1", "SKGS", "Compactness 1")
def compactness_1(region: Region) -> float:
    return region.volume / sqrt(pi * region.area**3)


@SHAPE.define("comp_2", "BQWJ", "Compactness 2")
def compactness_2(region: Region) -> float:
    return 36 * pi * region.volume**2 / region.area**3


@SHAPE.define("sph_dispr", "KRCK", "Spherical disproportion")
def spherical_disproportion(region: Region) -> float:
    return 1 / sphericity(region)


@SHAPE.define("sphericity", "QCFX", "Sphericity")
def sphericity(region: Region) -> float:
    return float(np.cbrt(compactness_2(region)))


@SHAPE.define("asphericity", "25C7", "Asphericity")
def asphericity(region: Region) -> float:
    return 1 / sphericity(region) - 1


@SHAPE.define("diam", "L0JK", "Maximum 3D diameter", "mm")
def diameter(region: Region) -> float:
    from scipy.spatial.distance import pdist

    return float(pdist(region.hull_vertices).max())


@SHAPE.define("pca_maj_axis", "TDIC", "Major axis length", "mm")
def major_axis(region: Region) -> float:
    return float(2 * region.semi_axes[0])


@SHAPE.define("pca_min_axis", "P9VJ", "Minor axis length", "mm")
def minor_axis(region: Region) -> float:
    return float(2 * region.semi_axes[1])


@SHAPE.define("pca_least_axis", "7J51", "Least axis length", "mm")
def least_axis(region: Region) -> float:
    return float(2 * region.semi_axes[2])


@SHAPE.define("pca_elongation", "Q3CK", "Elongation")
def elongation(region: Region) -> float:
    return float(region.semi_axes[1] / region.semi_axes[0])


@SHAPE.define("pca_flatness", "N17B", "Flatness")
def flatness(region: Region) -> float:
    return float(region.semi_axes[2] / region.semi_axes[0])


@SHAPE.define("vol_dens_aabb", "PBX1", "Volume density (AABB)")
def aligned_box_volume_density(region: Region) -> float:
    return region.volume / float((region.mask.shape * region.spacing).prod())


@SHAPE.define("area_dens_aabb", "R59B", "Area density (AABB)")
def aligned_box_area_density(region: Region) -> float:
    return region.area / _box_area(region.mask.shape * region.spacing)


@SHAPE.define("vol_dens_ombb", "ZH1A", "Volume density (OMBB)")
def oriented_box_volume_density(region: Region) -> float:
    return region.volume / float(region.smallest_box.prod())


@SHAPE.define("area_dens_ombb", "IQYR", "Area density (OMBB)")
def oriented_box_area_density(region: Region) -> float:
    return region.area / _box_area(region.smallest_box)


@SHAPE.define("vol_dens_aee", "6BDE", "Volume density (AEE)")
def approximate_ellipsoid_volume_density(region: Region) -> float:
    return region.volume / _ellipsoid_volume(region.semi_axes)


@SHAPE.define("area_dens_aee", "RDD2", "Area density (AEE)")
def approximate_ellipsoid_area_density(region: Region) -> float:
    return region.area / _ellipsoid_area(region.semi_axes)


@SHAPE.define("vol_dens_mvee", "SWZ1", "Volume density (MVEE)")
def smallest_ellipsoid_volume_density(region: Region) -> float:
    return region.volume / _ellipsoid_volume(region.smallest_ellipsoid)


@SHAPE.define("area_dens_mvee", "BRI8", "Area density (MVEE)")
def smallest_ellipsoid_area_density(region: Region) -> float:
    return region.area / _ellipsoid_area(region.smallest_ellipsoid)


@SHAPE.define("vol_dens_conv_hull", "R3ER", "Volume density (convex hull)")
def solidity(region: Region) -> float:
    return region.volume / float(region.hull.volume)


@SHAPE.define("area_dens_conv_hull", "7T7F", "Area density (convex hull)")
def hull_area_density(region: Region) -> float:
    return region.area / float(region.hull.area)
