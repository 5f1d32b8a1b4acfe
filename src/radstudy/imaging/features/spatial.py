"""Features of where the intensities lie: the peaks, and morphology that weighs by intensity."""

from functools import cached_property

import numpy as np

from radstudy.imaging.features.catalogue import Family
from radstudy.imaging.features.region import Region
from radstudy.runtime.arrays import Floats, Ints, kernel

PEAK_RADIUS = (3000 / (4 * np.pi)) ** (1 / 3)  # mm: a sphere of 1 cm³


class Placed:
    """An image with its region, and the part of the region whose intensities count."""

    def __init__(self, image: Floats, region: Region, measured: Region) -> None:
        self.image, self.region, self.measured = image, region, measured
        self.values: Floats = image[measured.box][measured.mask]

    @cached_property
    def local_means(self) -> Floats:
        """The mean of the sphere round each voxel, over all finite voxels of the image."""
        spacing = self.measured.spacing
        reach = (PEAK_RADIUS / spacing).astype(int)
        steps = np.argwhere(np.ones(2 * reach[:2] + 1)) - reach[:2]
        left_over = PEAK_RADIUS**2 - ((steps * spacing[:2]) ** 2).sum(axis=1)
        half_widths = (np.sqrt(left_over[left_over >= 0]) / spacing[2]).astype(int)
        chords = np.column_stack([steps[left_over >= 0], half_widths])
        box = tuple(
            slice(max(part.start - margin, 0), part.stop + margin)
            for part, margin in zip(self.measured.box, reach, strict=True)
        )
        voxels = self.measured.indices - np.array([part.start for part in box]) + reach + 1
        finite = np.isfinite(self.image[box])
        total, count = (
            _sum_chords(np.pad(layer, (reach + 1)[:, None]).cumsum(axis=2), voxels, chords)
            for layer in (np.where(finite, self.image[box], 0.0), finite * 1.0)
        )
        return total / count

    @cached_property
    def autocorrelation(self) -> tuple[float, float]:
        """Moran's I and Geary's C. Both are undefined for a constant region."""
        if self.values.min() == self.values.max():
            return np.nan, np.nan
        closeness = self.measured.closeness
        centred = self.values - self.values.mean()
        cross = closeness.pair_sum(centred)
        scale = closeness.totals.sum() * (centred @ centred)
        moran = len(centred) * cross / scale
        geary = (len(centred) - 1) * (closeness.totals @ centred**2 - cross) / scale
        return float(moran), float(geary)


@kernel
def _sum_chords(running: Floats, voxels: Ints, chords: Ints) -> Floats:
    """A sphere is a bundle of row segments, and each is a difference of two running sums."""
    totals = np.zeros(len(voxels))
    for voxel in range(len(voxels)):
        z, y, x = voxels[voxel]
        for chord in range(len(chords)):
            row, half_width = running[z + chords[chord, 0], y + chords[chord, 1]], chords[chord, 2]
            totals[voxel] += row[x + half_width] - row[x - half_width - 1]
    return totals


INTENSITY_SHAPE = Family[Placed]("morph", "Morphology with intensity")
PEAKS = Family[Placed]("loc", "Local intensity")


@INTENSITY_SHAPE.define("com", "KLMA", "Centre of mass shift", "mm")
def centre_of_mass_shift(placed: Placed) -> float:
    weighted = placed.values @ placed.measured.indices / placed.values.sum()
    return float(np.linalg.norm(weighted * placed.region.spacing - placed.region.centre))


@INTENSITY_SHAPE.define("integ_int", "99N0", "Integrated intensity", "intensity mm³")
def integrated_intensity(placed: Placed) -> float:
    return placed.region.volume * float(placed.values.mean())


@INTENSITY_SHAPE.define("moran_i", "N365", "Moran's I index")
def morans_i(placed: Placed) -> float:
    return placed.autocorrelation[0]


@INTENSITY_SHAPE.define("geary_c", "NPT7", "Geary's C measure")
def gearys_c(placed: Placed) -> float:
    return placed.autocorrelation[1]


@PEAKS.define("peak_loc", "VJGA", "Local intensity peak", "intensity")
def local_peak(placed: Placed) -> float:
    """Round the brightest voxel; of several, the highest."""
    return float(placed.local_means[placed.values == placed.values.max()].max())


@PEAKS.define("peak_glob", "0F91", "Global intensity peak", "intensity")
def global_peak(placed: Placed) -> float:
    return float(placed.local_means.max())
