"""Molina-García's geometry of a tumour: an enhancing rim round a necrotic centre."""

from collections.abc import Collection, Mapping
from functools import cached_property
from math import cbrt, pi, sqrt

import numpy as np

from radstudy.imaging.features import shape
from radstudy.imaging.features.catalogue import Family
from radstudy.imaging.features.information import ratio
from radstudy.imaging.features.region import Region
from radstudy.runtime.arrays import Bools, Floats

_PARTS = ("core", "enhancing", "necrosis")


def has_rim(regions: Collection[str]) -> bool:
    """Any two of the core and its two parts give the third."""
    return sum(part in regions for part in _PARTS) >= 2


def tumour_name(regions: Collection[str]) -> str:
    return "core" if "core" in regions or has_rim(regions) else next(iter(regions))


def parts_used(regions: Collection[str]) -> Collection[str]:
    """The names of the regions that the geometry is read from."""
    return _PARTS if has_rim(regions) else (tumour_name(regions),)


def tumour_and_necrosis(masks: Mapping[str, Bools]) -> tuple[Bools, Bools]:
    if not has_rim(masks):
        whole = masks[tumour_name(masks)]
        return whole, np.zeros_like(whole)
    whole = np.logical_or.reduce([masks[part] for part in _PARTS if part in masks])
    return whole, masks["necrosis"] if "necrosis" in masks else whole & ~masks["enhancing"]


class Tumour:
    def __init__(self, whole: Region, necrosis: Region | None) -> None:
        self.whole, self.necrosis = whole, necrosis

    @cached_property
    def rim_widths(self) -> Floats:
        """From each point of the outer surface to the inner one, and the other way round.

        Without necrosis, the inner surface is the tumour's centre.
        """
        from scipy.spatial import KDTree

        outer = _surface(self.whole)
        if self.necrosis is None:
            centre = self.whole.corner * self.whole.spacing + self.whole.moments[0]
            return np.asarray(np.linalg.norm(outer - centre, axis=1))
        inner = _surface(self.necrosis)
        return np.concatenate([KDTree(inner).query(outer)[0], KDTree(outer).query(inner)[0]])


def _surface(region: Region) -> Floats:
    points: Floats = (region.mesh_vertices / 2 - 1 + region.corner) * region.spacing
    return points


TUMOUR = Family[Tumour](
    "geometry", "geo", "Tumour geometry", scope="tumour", place=3, on_request=True
)
RIM = Family[Tumour]("geometry", "geo", "Rim geometry", scope="tumour", place=4, on_request=True)


@TUMOUR.define("total_volume", "", "Total volume (voxel counting)", "mm³")
def total_volume(tumour: Tumour) -> float:
    return shape.voxel_volume(tumour.whole)


@TUMOUR.define("mesh_volume", "", "Total volume (mesh)", "mm³")
def mesh_volume(tumour: Tumour) -> float:
    return shape.volume(tumour.whole)


@TUMOUR.define("surface", "", "Surface area (mesh)", "mm²")
def surface(tumour: Tumour) -> float:
    return shape.area(tumour.whole)


@TUMOUR.define("surface_regularity", "", "Surface regularity")
def surface_regularity(tumour: Tumour) -> float:
    """6 √π V / S^(3/2), of the mesh: 1 for a sphere."""
    return sqrt(shape.compactness_2(tumour.whole))


@TUMOUR.define("diameter", "", "Maximum 3D diameter", "mm")
def diameter(tumour: Tumour) -> float:
    return shape.diameter(tumour.whole)


@RIM.define("enhancing_volume", "", "Enhancing volume", "mm³")
def enhancing_volume(tumour: Tumour) -> float:
    return total_volume(tumour) - necrotic_volume(tumour)


@RIM.define("necrotic_volume", "", "Necrotic volume", "mm³")
def necrotic_volume(tumour: Tumour) -> float:
    return 0.0 if tumour.necrosis is None else shape.voxel_volume(tumour.necrosis)


@RIM.define("rim_width", "", "Spherical rim width", "mm")
def rim_width(tumour: Tumour) -> float:
    """The difference in radius between spheres of the total and the necrotic volume."""
    return cbrt(3 / (4 * pi)) * (cbrt(total_volume(tumour)) - cbrt(necrotic_volume(tumour)))


@RIM.define("rim_mean", "", "Mean local rim width", "mm")
def mean_rim(tumour: Tumour) -> float:
    """Local widths run from each vertex of the outer or inner mesh to the nearest of the other."""
    return float(tumour.rim_widths.mean())


@RIM.define("rim_sd", "", "Standard deviation of the local rim width", "mm")
def rim_spread(tumour: Tumour) -> float:
    return float(tumour.rim_widths.std())


@RIM.define("rim_p25", "", "First quartile of the local rim width", "mm")
def narrow_rim(tumour: Tumour) -> float:
    return float(np.percentile(tumour.rim_widths, 25))


@RIM.define("rim_median", "", "Median local rim width", "mm")
def median_rim(tumour: Tumour) -> float:
    return float(np.median(tumour.rim_widths))


@RIM.define("rim_p75", "", "Third quartile of the local rim width", "mm")
def wide_rim(tumour: Tumour) -> float:
    return float(np.percentile(tumour.rim_widths, 75))


@RIM.define("rim_max", "", "Maximum local rim width", "mm")
def widest_rim(tumour: Tumour) -> float:
    return float(tumour.rim_widths.max())


@RIM.define("rim_heterogeneity", "", "Geometric heterogeneity of the rim")
def rim_heterogeneity(tumour: Tumour) -> float:
    """(maximum - third quartile) / maximum."""
    return ratio(widest_rim(tumour) - wide_rim(tumour), widest_rim(tumour))
