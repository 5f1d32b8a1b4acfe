"""Paints rings and habitats on a case's close-up."""

import numpy as np
from PIL import ImageColor

from radstudy.imaging.extraction.cohort import MeasuredCase
from radstudy.runtime.arrays import Array
from radstudy.statistics.models.steps.habitats import HabitatCentres

HABITAT_COLOURS = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#f0e442"),
    *("#d55e00", "#56b4e9", "#882255", "#999933", "#bbbbbb"),
)


def painted(scan: Array, numbers: Array, opacity: float) -> Array:
    """A grey slice as (row, column, RGB), with each number from 1 in its own colour."""
    colours = np.array([ImageColor.getrgb(colour) for colour in ("black", *HABITAT_COLOURS)])
    cover = opacity * (numbers[..., None] > 0)
    return np.asarray((1 - cover) * scan[..., None] + cover * colours[numbers], dtype=np.uint8)


def habitat_views(case: MeasuredCase, habitats: HabitatCentres) -> tuple[Array, Array]:
    """The case's slice as it is, and with its habitats."""
    assert case.close_up is not None
    assert case.supervoxels is not None
    scan, supervoxels, _ = case.close_up.unpacked()
    numbers = np.append(0, habitats.nearest(case.supervoxels)[0] + 1)[supervoxels]
    return painted(scan, numbers, 0), painted(scan, numbers, 0.85)
