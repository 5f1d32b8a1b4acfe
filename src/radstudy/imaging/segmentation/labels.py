"""A draft label map from a box, with the labels of BraTS."""

from typing import Literal, TypeAlias

import numpy as np

from radstudy.imaging.images.grid import Box, Image
from radstudy.imaging.images.resample import resample
from radstudy.imaging.preprocess.stripped import foreground
from radstudy.imaging.segmentation.oedema import oedema_round
from radstudy.imaging.segmentation.search_box import scene_of
from radstudy.imaging.segmentation.surface import graph_core
from radstudy.runtime.arrays import Bools
from radstudy.runtime.errors import RadstudyError

BoxMethod: TypeAlias = Literal["graph", "threshold"]

LABELS = {"necrosis": 1, "oedema": 2, "enhancing": 4}
CORE = (LABELS["necrosis"], LABELS["enhancing"])
_ENHANCING_IN_CORE = 0.1  # on the scene's scale of contrast
_DEFAULT_THRESHOLD = 0.25  # likewise
_SMALLEST_PIECE = 0.1  # of the largest; smaller ones are mostly vessels


def draft_labels(
    image: Image, box: Box, method: BoxMethod, threshold: float | None, flair: Image | None
) -> Image:
    """Labels on the scan's own grid. `flair` must be registered to the scan."""
    if method == "graph":
        core, enhancing = _by_graph(image, box)
    else:
        core, enhancing = _by_threshold(image, box, threshold)
    if not core.any():
        raise RadstudyError("nothing in the box looks like a tumour. Does it lie round one?")
    labels = np.zeros(image.grid.shape, np.uint8)
    if flair is not None:
        labels[oedema_round(Image(core, image.grid.crop(box)), flair, image.grid)] = LABELS[
            "oedema"
        ]
    labels[box][core] = np.where(enhancing[core], LABELS["enhancing"], LABELS["necrosis"])
    return Image(labels, image.grid)


def _by_graph(image: Image, box: Box) -> tuple[Bools, Bools]:
    """The core within the box, and where it enhances."""
    from scipy.ndimage import binary_erosion

    scene, grid = scene_of(image, box), image.grid.crop(box)
    score = graph_core(scene)
    core = (resample(Image(score, scene.grid), grid, "linear") > 0.5) & foreground(image)[box]
    if not scene.enhances:
        return core, np.zeros_like(core)
    # The outermost voxels are dim because they are part brain, not because they are necrotic.
    dim = binary_erosion(score > 0.5) & (scene.contrast < _ENHANCING_IN_CORE)
    return core, resample(Image(dim, scene.grid), grid, "linear") < 0.5


def _by_threshold(image: Image, box: Box, threshold: float | None) -> tuple[Bools, Bools]:
    """What reaches the grey level enhances, and what it encloses is necrotic (Molina-García)."""
    from scipy.ndimage import binary_fill_holes, generate_binary_structure, label

    if threshold is None:
        scene = scene_of(image, box)
        threshold = scene.normal + _DEFAULT_THRESHOLD * scene.unit
    voxels = image.voxels[box]
    bright = (voxels >= threshold) & foreground(image)[box]
    if not bright.any():
        raise RadstudyError(
            f"no voxel in the box reaches {threshold:g}; its grey levels run from "
            f"{np.nanmin(voxels):g} to {np.nanmax(voxels):g}"
        )
    # A rim with a gap encloses nothing in 3D, so being enclosed in two of three planes will do.
    enclosed = np.zeros(bright.shape, np.uint8)
    for axis in range(3):
        in_plane = generate_binary_structure(3, 1)
        np.moveaxis(in_plane, axis, 0)[[0, 2]] = False
        enclosed += binary_fill_holes(bright, in_plane)
    pieces = label(binary_fill_holes(enclosed >= 2))[0]
    sizes = np.bincount(pieces.ravel())
    sizes[0] = 0
    return (sizes >= _SMALLEST_PIECE * sizes.max())[pieces], bright
