"""Finds the brain in a scan."""

import numpy as np

from radstudy.imaging.images.grid import Image
from radstudy.runtime.arrays import Bools
from radstudy.runtime.errors import RadstudyError

_LARGEST_BRAIN_ML = 2300.0
_LARGEST_SHARE = 0.8  # of the image; a brain fills a little over half of its own bounding box


def stripped_brain(image: Image) -> Bools:
    """The voxels that differ from the flat background of a skull-stripped scan."""
    voxels = image.voxels
    corners = voxels[np.ix_([0, -1], [0, -1], [0, -1])]
    background = corners.flat[0] if (corners == corners.flat[0]).all() else 0
    brain: Bools = voxels != background
    if voxels.dtype.kind == "f":
        brain &= np.isfinite(voxels)
    count = np.count_nonzero(brain)
    millilitres = count * image.grid.voxel_volume / 1000
    if millilitres > _LARGEST_BRAIN_ML or count > _LARGEST_SHARE * brain.size:
        raise RadstudyError(
            f"it is not skull-stripped: {millilitres:,.0f} mL, {count / brain.size:.0%} of the "
            "image, differs from the background, so it cannot be normalised within the brain. "
            'Strip it first, or set preprocess.normalize = "none".'
        )
    return brain
