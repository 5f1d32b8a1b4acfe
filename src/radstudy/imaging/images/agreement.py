"""How closely two outlines of one region agree."""

import numpy as np

from radstudy.imaging.images.grid import Image, millilitres
from radstudy.imaging.images.masks import covering
from radstudy.imaging.images.resample import resample_mask
from radstudy.imaging.images.structures import tight
from radstudy.imaging.images.surfaces import Surface

MEASURES = ("dice", "mean_distance_mm", "hausdorff95_mm", "first_ml", "second_ml")


def agreement(first: Image, second: Image) -> tuple[float, ...]:
    """The `MEASURES`, on the finer of the two grids.

    Distances run from each surface to the other, and are weighted by area: their mean, and the
    greater of the two directions' 95th percentiles. If one region is empty, Dice is 0 and there is
    no distance; if both are, there is no Dice either.
    """
    volumes = [millilitres(first), millilitres(second)]
    if not all(volumes):
        return (0.0 if any(volumes) else np.nan, np.nan, np.nan, *volumes)
    cropped = [tight(mask) or mask for mask in (first, second)]
    grid = covering([mask.grid for mask in cropped])
    one, other = (resample_mask(mask, grid) for mask in cropped)
    if not (one.any() and other.any()):  # a speck, lost in resampling
        return (0.0, np.nan, np.nan, *volumes)
    dice = 2 * np.count_nonzero(one & other) / (np.count_nonzero(one) + np.count_nonzero(other))
    surfaces = [Surface(one, grid), Surface(other, grid)]
    apart = [to.distances(of.points) for of, to in (surfaces, surfaces[::-1])]
    areas = [surface.areas for surface in surfaces]
    mean = np.average(np.concatenate(apart), weights=np.concatenate(areas))
    worst = max(
        np.quantile(distances, 0.95, weights=weights, method="inverted_cdf")
        for distances, weights in zip(apart, areas, strict=True)
    )
    return (dice, float(mean), float(worst), *volumes)
