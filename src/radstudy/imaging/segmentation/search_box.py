"""The box round a tumour, resampled and on a scale that is the same for every scanner."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from radstudy.imaging.images.grid import Box, Grid, Image
from radstudy.imaging.images.resample import resample, resample_mask, respaced
from radstudy.imaging.preprocess.stripped import foreground
from radstudy.runtime.arrays import Bools, Floats
from radstudy.runtime.errors import RadstudyError

_MOST_VOXELS = 128  # along a side; a larger box gets voxels of more than 1 mm
_SURROUNDINGS = 6  # voxels outside the box
_SLACK = 3  # voxels by which a box is expected to be too wide on each side
_SD_PER_IQR = 1 / 1.35
_RIM_WITHIN, _BEYOND_RIM = 5, 9  # voxels from a dark centre
_LEAST_RIM = 0.1  # in contrast, over the tissue beyond it


@dataclass(frozen=True, eq=False)
class Scene:
    """The box and its surroundings. The arrays are on `grid`, whose voxels are cubes."""

    grid: Grid
    box: Box
    tissue: Bools  # not the blank background
    contrast: Floats  # 0 is the normal tissue round the tumour, and 1 its brightest enhancement
    normal: float  # the grey levels at a contrast of 0...
    unit: float  # ...and from there to 1
    ellipsoid: Floats  # 0 at the box's centre, and 1 on the ellipsoid that would fill a tight box
    depth: Floats  # voxels from the box's nearest face; negative outside
    likely: Bools  # tissue that is more likely tumour than not
    unlikely: Bools

    @property
    def enhancement(self) -> Floats:
        """From 0 for no enhancement to 1 for a certain one."""
        return np.clip((self.contrast - 0.15) / 0.45, 0, 1)

    @cached_property
    def darkness(self) -> Floats:
        """From 0 for normal tissue to 1 for the darkest part of the tumour."""
        darkest = min(float(np.percentile(self.contrast[self.likely], 10)), -0.1)
        return (self.contrast / darkest).clip(0, 1)

    @property
    def enhances(self) -> bool:
        """Whether the tumour is brighter than its surroundings, in bulk or as a rim."""
        return self._enhances_in_bulk or self.cyst is not None

    @cached_property
    def _enhances_in_bulk(self) -> bool:
        enhancement = self.enhancement
        return bool(enhancement[self.likely].mean() > enhancement[self.unlikely].mean())

    @cached_property
    def cyst(self) -> Bools | None:
        """Of a tumour that is mostly fluid, the dark centre up to the crest of its thin rim.

        A rim shows in the shells round the centre: their signal overshoots the brain's beyond.
        """
        from scipy.ndimage import binary_opening, distance_transform_edt, label

        if self._enhances_in_bulk:
            return None
        pieces = label(binary_opening((self.darkness > 0.7) & (self.depth > 0), iterations=2))[0]
        sizes = np.bincount(pieces[self.likely], minlength=2)[1:]
        if not sizes.any():
            return None
        away = np.ceil(distance_transform_edt(pieces != sizes.argmax() + 1))
        shells = [self.contrast[self.tissue & (away == step + 1)] for step in range(_BEYOND_RIM)]
        if not all(map(len, shells)):
            return None
        near, far = np.split([np.median(shell) for shell in shells], [_RIM_WITHIN])
        return away <= near.argmax() + 1 if near.max() - far.min() > _LEAST_RIM else None


def scene_of(image: Image, box: Box) -> Scene:
    from scipy.ndimage import gaussian_filter

    drawn = image.grid.crop(box)
    size = max(1.0, float((drawn.shape * drawn.spacing).max()) / _MOST_VOXELS)
    part, filled = surroundings(image, drawn, _SURROUNDINGS * size)
    grid = respaced(part.grid, np.full(3, size))
    tissue = resample_mask(filled, grid)
    values = resample(part, grid, "linear")
    tissue &= np.isfinite(values)

    middle = drawn.corners_in(grid).mean(axis=0)
    half = drawn.shape * drawn.spacing / size / 2
    offsets = np.ix_(*(np.abs(np.arange(n) - m) for n, m in zip(grid.shape, middle, strict=True)))
    tight = np.maximum(half - _SLACK, 0.6 * half)
    ellipsoid = np.sqrt(sum((o / t) ** 2 for o, t in zip(offsets, tight, strict=True)))
    within = [side - offset for side, offset in zip(half, offsets, strict=True)]
    likely, unlikely = tissue & (ellipsoid < 0.9), tissue & (ellipsoid > 1.15)
    if not likely.any() or not unlikely.any():
        raise RadstudyError(
            "the box holds no tissue, or none lies round it. Its corners are voxel indices from 0, "
            "as X0,Y0,Z0,X1,Y1,Z1."
        )

    normal = float(np.median(values[unlikely]))
    smooth = gaussian_filter(np.where(tissue, values - normal, 0).astype(np.float32), 0.6)
    noise = _SD_PER_IQR * np.ptp(np.percentile(smooth[unlikely], [25, 75]))
    darkest, brightest = np.percentile(smooth[likely], [5, 95])
    unit = float(max(brightest, 2 * noise) or -darkest)
    if unit <= 0:
        raise RadstudyError("the box has a single intensity, so there is nothing to outline")
    return Scene(
        grid,
        grid.box_around(drawn),
        tissue,
        smooth / unit,
        normal,
        unit,
        ellipsoid.astype(np.float32),
        np.minimum(np.minimum(within[0], within[1]), within[2]).astype(np.float32),
        likely,
        unlikely,
    )


def surroundings(image: Image, grid: Grid, millimetres: float) -> tuple[Image, Image]:
    """The part of a scan within a margin of `grid`, and which of its voxels are not background."""
    box = image.grid.box_around(grid, np.ceil(millimetres / image.grid.spacing - 0.01))
    part = image.crop(box)
    return part, Image(foreground(image)[box], part.grid)
