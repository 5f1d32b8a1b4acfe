"""From intensities to grey levels, numbered from 1."""

import numpy as np

from radstudy.imaging.features.settings import MOST_GREY_LEVELS, FeatureSettings
from radstudy.runtime.arrays import Floats, Ints
from radstudy.runtime.errors import RadstudyError

# In bins. A value on an edge belongs above it, however rescaling happened to round it.
_EDGE_ROUNDING = 1e-9


def grey_levels(values: Floats, settings: FeatureSettings) -> tuple[Ints, int]:
    """The level of each value, and how many levels there are."""
    low, high = float(values.min()), float(values.max())
    if low == high:
        return np.ones(len(values), np.uint16), 1
    if settings.bin_width is None:
        count, width = settings.bin_count, (high - low) / settings.bin_count
    else:
        width = settings.bin_width
        count = int((high - low) / width + _EDGE_ROUNDING) + 1
        if not 2 < count <= MOST_GREY_LEVELS:
            raise RadstudyError(
                f"a bin width of {width:g} gives {count:,} grey levels between {low:.4g} and "
                f"{high:.4g}; 3 to {MOST_GREY_LEVELS:,} are usable. Try {(high - low) / 32:.2g}."
            )
    levels = ((values - low) / width + (1 + _EDGE_ROUNDING)).astype(np.uint16)
    return np.minimum(levels, count, out=levels), count
