"""Every feature of one region of one image. A value that is not defined is NaN."""

import numpy as np

from radstudy.imaging.features.discretise import grey_levels
from radstudy.imaging.features.intensity import HISTOGRAM, INTENSITY, Distribution, Histogram
from radstudy.imaging.features.region import Region
from radstudy.imaging.features.settings import FeatureSettings
from radstudy.imaging.features.shape import SHAPE
from radstudy.imaging.features.spatial import INTENSITY_SHAPE, PEAKS, Placed
from radstudy.imaging.features.texture import texture_names, texture_values
from radstudy.imaging.features.volume_histogram import VOLUME_HISTOGRAM, VolumeHistogram
from radstudy.runtime.arrays import Floats


def geometry_names(settings: FeatureSettings) -> list[str]:
    """The features that depend on the region alone."""
    return SHAPE.tags()


def intensity_names(settings: FeatureSettings) -> list[str]:
    """The features that depend on an image too."""
    families = (INTENSITY_SHAPE, PEAKS, INTENSITY, HISTOGRAM, VOLUME_HISTOGRAM)
    return [tag for family in families for tag in family.tags()] + texture_names(
        settings.aggregation
    )


@np.errstate(divide="ignore", invalid="ignore")
def geometry_values(region: Region, settings: FeatureSettings) -> Floats:
    return SHAPE.values(region)


@np.errstate(divide="ignore", invalid="ignore")
def intensity_values(image: Floats, region: Region, settings: FeatureSettings) -> Floats:
    """Voxels that are NaN or infinite are left out."""
    measured = region
    if not np.isfinite(image[region.box][region.mask]).all():
        finite = np.zeros(image.shape, dtype=bool)
        finite[region.box] = region.mask & np.isfinite(image[region.box])
        if not finite.any():
            return np.full(len(intensity_names(settings)), np.nan)
        measured = Region(finite, region.spacing)
    placed = Placed(image, region, measured)
    sample = Distribution.of(placed.values)
    levels, level_count = grey_levels(placed.values, settings)
    values = np.concatenate(
        [
            INTENSITY_SHAPE.values(placed),
            PEAKS.values(placed),
            INTENSITY.values(sample),
            HISTOGRAM.values(Histogram(levels, level_count)),
            VOLUME_HISTOGRAM.values(VolumeHistogram(sample)),
            texture_values(levels, level_count, region, measured, settings.aggregation),
        ]
    )
    return np.where(np.isinf(values), np.nan, values)
