"""How steeply the intensity changes within a region: Molina-García's gradient features."""

import numpy as np

from radstudy.imaging.features.catalogue import Family
from radstudy.imaging.features.information import ratio
from radstudy.imaging.features.spatial import Placed
from radstudy.runtime.arrays import Floats


class Gradient:
    """The gradient's magnitude at each voxel, by central differences in mm."""

    def __init__(self, placed: Placed) -> None:
        region = placed.measured
        box = tuple(slice(max(part.start - 1, 0), part.stop + 1) for part in region.box)
        image = placed.image[box]
        squares: Floats = np.zeros(image.shape)
        for axis, step in enumerate(region.spacing):
            if image.shape[axis] > 1:
                squares += np.gradient(image, step, axis=axis) ** 2
        squares = region.values_in(squares, np.array([part.start for part in box]))
        known = squares[np.isfinite(squares)]
        self.magnitudes: Floats = np.sqrt(known) if len(known) else np.full(1, np.nan)
        self.volume = len(region.voxels) * region.voxel_volume
        self.mean_square_intensity = float(np.mean(placed.values**2))


GRADIENT = Family[Gradient](
    "gradient",
    "grad",
    "Intensity gradient",
    scope="unfiltered",
    intermediate=lambda sample: Gradient(sample.placed),
    place=7,
    on_request=True,
)


@GRADIENT.define("mean", "", "Mean gradient", "intensity/mm")
def mean(gradient: Gradient) -> float:
    return float(gradient.magnitudes.mean())


@GRADIENT.define("sd", "", "Standard deviation of the gradient", "intensity/mm")
def standard_deviation(gradient: Gradient) -> float:
    return float(gradient.magnitudes.std())


@GRADIENT.define("max", "", "Maximum gradient", "intensity/mm")
def maximum(gradient: Gradient) -> float:
    return float(gradient.magnitudes.max())


@GRADIENT.define("total_variation", "", "Total variation", "intensity mm²")
def total_variation(gradient: Gradient) -> float:
    """The integral of the gradient's magnitude over the region."""
    return mean(gradient) * gradient.volume


@GRADIENT.define("specific_energy", "", "Specific gradient energy", "1/mm²")
def specific_energy(gradient: Gradient) -> float:
    """The mean squared gradient over the mean squared intensity, so the scanner's gain cancels."""
    return ratio(float(np.mean(gradient.magnitudes**2)), gradient.mean_square_intensity)


@GRADIENT.define("total_energy", "", "Total gradient energy", "mm")
def total_energy(gradient: Gradient) -> float:
    """The specific energy times the volume."""
    return specific_energy(gradient) * gradient.volume
