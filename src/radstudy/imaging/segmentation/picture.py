"""The picture by which a person first judges a draft."""

from collections.abc import Sequence

import numpy as np

from radstudy.imaging.images.grid import Image, bounding_box
from radstudy.imaging.preprocess.agreement import tissue_moments
from radstudy.imaging.preprocess.checks import outlines_on
from radstudy.imaging.preprocess.slices import VIEWS, plane, thickest_point
from radstudy.imaging.segmentation.labels import CORE, LABELS
from radstudy.runtime.arrays import Array

_PIXELS = 400


def picture_of(scans: Sequence[Image], labels: Image | None) -> Array:
    """Three views of each scan: the core in orange, its necrosis in blue, and oedema in green."""
    if labels is None:
        outlined, through = [], tissue_moments(scans[0])[0]
    else:
        drawn = labels.crop(bounding_box(labels.voxels) or ())
        parts = (CORE, LABELS["necrosis"], LABELS["oedema"])
        outlined = [Image(np.isin(drawn.voxels, part), drawn.grid) for part in parts]
        through = thickest_point(outlined[0] if outlined[0].voxels.any() else drawn)
    views = [plane(view, scans[0].grid, through, _PIXELS) for view in VIEWS]
    return np.vstack([outlines_on(scan, outlined, views) for scan in scans])
