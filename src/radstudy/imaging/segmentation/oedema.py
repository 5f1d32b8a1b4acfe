"""Oedema: what is bright on FLAIR and joined to the tumour core."""

import numpy as np

from radstudy.imaging.images.grid import Grid, Image
from radstudy.imaging.images.resample import respaced
from radstudy.imaging.preprocess.brain import carried
from radstudy.imaging.preprocess.slices import nearest
from radstudy.imaging.preprocess.stripped import foreground
from radstudy.runtime.arrays import Bools

_REACH = 40.0  # mm beyond the box
_RING = 3  # mm round the core, where oedema is surest
_SHARE = 0.45  # of the way from normal tissue to that ring's bright part
_LEAST_SD = 1.0  # above normal tissue
_THINNEST = 2  # mm of radius: thinner bridges lead into cortex and scalp


def oedema_round(core: Image, flair: Image, grid: Grid) -> Bools:
    """The bright region, with the core, on the scan's `grid`."""
    from scipy.ndimage import binary_dilation, binary_opening, gaussian_filter, label

    near = respaced(grid.crop(grid.box_around(core.grid, _REACH / grid.spacing)), np.ones(3))
    values = nearest(Image(np.where(foreground(flair), flair.voxels, np.nan), flair.grid), near)
    tissue, seed = np.isfinite(values), carried(core, near)
    ring = binary_dilation(seed, iterations=_RING) & ~seed & tissue
    if not ring.any():
        return np.zeros(grid.shape, bool)
    around = values[tissue & ~seed][::5]
    if around.min() >= 0:
        around = around[around >= around.mean() / 2]  # not air, bone or fluid
    low, normal = np.percentile(around, [16, 50])
    smooth = gaussian_filter(np.where(tissue, values - normal, 0).astype(np.float32), 1)
    threshold = max(_SHARE * np.percentile(smooth[ring], 80), _LEAST_SD * (normal - low))
    pieces = label(binary_opening((smooth > threshold) | seed, iterations=_THINNEST) | seed)[0]
    joined = np.zeros(pieces.max() + 1, bool)
    joined[pieces[seed]] = True
    return carried(Image(joined[pieces] & tissue, near), grid)
