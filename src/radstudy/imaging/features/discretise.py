"""From intensities to grey levels, numbered from 1."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from radstudy.imaging.features.binning import MOST_GREY_LEVELS
from radstudy.runtime.arrays import Floats, Ints, kernel
from radstudy.runtime.errors import RadstudyError

Limits: TypeAlias = tuple[float | None, float | None]  # of a re-segmentation range

# In bins. A value on an edge belongs above it, however rescaling happened to round it.
EDGE_ROUNDING = 1e-9


@dataclass(frozen=True)
class Binning:
    """`count` bins, unless `width` is given."""

    count: int
    width: float | None
    limits: Limits = (None, None)
    single_precision: bool = False  # whether the image is stored so


EdgeRule: TypeAlias = Callable[[float, float, Binning], Floats]
"""From a region's lowest and highest intensity to the lower edge of each grey level."""


def ibsi_edges(low: float, high: float, binning: Binning) -> Floats:
    """A fixed width counts from the re-segmentation's lower limit, or the lowest value."""
    if binning.width is None:
        count, width = binning.count if high > low else 1, (high - low) / binning.count
    else:
        low = low if binning.limits[0] is None else binning.limits[0]
        count, width = _level_count(low, high, binning.width), binning.width
    return low + (np.arange(count) - EDGE_ROUNDING) * width


def pyradiomics_edges(low: float, high: float, binning: Binning) -> Floats:
    """A fixed width has edges at its multiples. Edges round as PyRadiomics' do."""
    if binning.width is None:
        spread = 0.5 * (low == high)
        edges = np.linspace(low - spread, high + spread, binning.count + 1)[:-1]
        return edges.astype(np.float32).astype(float) if binning.single_precision else edges
    low -= low % binning.width
    _level_count(low, high, binning.width)
    return np.arange(low, high + binning.width, binning.width)


def _level_count(low: float, high: float, width: float) -> int:
    steps = (high - low) / width + EDGE_ROUNDING
    if steps >= MOST_GREY_LEVELS:
        raise too_many_bins("a bin width", width, low, high, MOST_GREY_LEVELS)
    return int(steps) + 1


def too_many_bins(what: str, width: float, low: float, high: float, most: int) -> RadstudyError:
    return RadstudyError(
        f"{what} of {width:g} gives {(high - low) / width + 1:,.0f} grey levels between {low:.4g} "
        f"and {high:.4g}; the limit is {most:,}. Try {(high - low) / 32:.2g}, or leave outliers "
        "out with preprocess.resegment_range."
    )


def require_enough_levels(levels: int, width: float, low: float, high: float) -> None:
    if levels < 3:
        raise RadstudyError(
            f"a bin width of {width:g} leaves {levels} grey level{'s' * (levels > 1)} between "
            f"{low:.4g} and {high:.4g}, too few for texture. Try {(high - low) / 32:.2g}."
        )


@kernel
def grey_levels(values: Floats, edges: Floats) -> tuple[Ints, Ints]:
    """The level of each value, and how many values each has, up to the highest that occurs."""
    count = len(edges)
    bounds = np.empty(count + 2)  # level k holds the values from bounds[k] to bounds[k + 1]
    bounds[1], bounds[count + 1] = -np.inf, np.inf
    for level in range(1, count):
        bounds[level + 1] = edges[level]
    start, scale = edges[0], (count - 1) / (edges[-1] - edges[0]) if count > 1 else 0.0
    levels, tally = np.empty(len(values), np.uint16), np.zeros(count + 1, np.int64)
    for place in range(len(values)):
        value = values[place]
        level = int(min(max((value - start) * scale, 0.0), count - 1.0)) + 1
        # Arithmetic comes within a level, and the edges settle it.
        level += (value >= bounds[np.uint64(level + 1)]) - (value < bounds[np.uint64(level)])
        levels[place] = level
        tally[np.uint64(level)] += 1
    while tally[count] == 0:
        count -= 1
    return levels, tally[1 : count + 1]
