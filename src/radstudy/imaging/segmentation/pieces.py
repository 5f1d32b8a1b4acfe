"""Which of the pieces that the network marks are lesions.

The network normalises by the scan in hand, so it marks something even in a healthy brain. A piece
is judged by itself and not against the largest, which would lose small metastases.
"""

import numpy as np

from radstudy.imaging.images.grid import Box
from radstudy.imaging.segmentation.labels import CORE
from radstudy.imaging.segmentation.network_input import NetworkInput
from radstudy.runtime.arrays import Array, Bools, Floats

_SURE = 0.9  # a probability
_LEAST_SURE = 50  # cubic mm of a piece, which must also stand out
_STANDS_OUT = 2.0  # SD above normal brain, on FLAIR or T1ce
_SD_PER_IQR = 1 / 1.35


def lesions_among(probability: Floats, given: NetworkInput) -> Bools:
    """The pieces over 0.5, holes filled, of which a part is both sure and unlike normal brain."""
    from scipy.ndimage import binary_fill_holes, label

    marked = probability > 0.5
    bright = np.zeros(marked.shape, bool)
    for scan in (given.scans["flair"], given.scans["t1ce"]):
        low, middle, high = np.nanpercentile(scan[::2, ::2, ::2], [25, 50, 75])
        bright |= scan > middle + _STANDS_OUT * _SD_PER_IQR * (high - low)
    pieces, count = label(marked)
    kept = np.bincount(pieces[bright & (probability > _SURE)], minlength=count + 1) >= _LEAST_SURE
    lesions: Bools = binary_fill_holes(kept[pieces])
    return lesions


def lesion_in(box: Box, labels: Array) -> Array:
    """The cores that lie mostly in a box, whole, and the oedema that is joined to them.

    Where the box holds no core, the pieces of oedema that lie mostly in it.
    """
    from scipy.ndimage import binary_propagation

    core = np.isin(labels, CORE)
    chosen = _mostly_in(box, core)
    if not chosen.any():
        chosen = _mostly_in(box, labels > 0)
    return np.where(binary_propagation(chosen, mask=chosen | ((labels > 0) & ~core)), labels, 0)


def _mostly_in(box: Box, region: Bools) -> Bools:
    from scipy.ndimage import label

    pieces, count = label(region)
    inside, whole = (
        np.bincount(part[part > 0], minlength=count + 1) for part in (pieces[box], pieces)
    )
    chosen: Bools = (2 * inside > whole)[pieces]
    return chosen
