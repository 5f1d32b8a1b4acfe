"""Recognises a mask that was saved without its place in the patient."""

import numpy as np

from radstudy.imaging.images.grid import Grid, mapped
from radstudy.imaging.images.resample import coincide
from radstudy.runtime.errors import RadstudyError


def require_header(mask: Grid, image: Grid, sequence: str) -> None:
    """Refuse a mask that a program saved without its position, even if it falls in the image."""
    if not _has_default_header(mask):
        return
    same_size = sorted(mask.shape) == sorted(image.shape)
    unit_voxels = (mask.spacing == 1).all() and not _has_default_header(image)
    if not (same_size or (unit_voxels and not coincide(mask, image))):
        return
    ours, theirs = mask.corners_in(image), image.corners_in(image)
    apart = np.linalg.norm((ours[:, None] - theirs) * image.spacing, axis=2).min(axis=1)
    if apart.max() > 0.05:
        offset = np.linalg.norm((ours.mean(axis=0) - theirs.mean(axis=0)) * image.spacing)
        raise RadstudyError(
            f"the mask has lost its header: it has a default position, which puts it "
            f"{offset:.1f} mm from {sequence}. Save it again with the image's geometry."
        )


def _has_default_header(grid: Grid) -> bool:
    """Whether the grid is one that ITK or nibabel makes up when it is given none."""
    steps, origin = grid.affine[:3, 2::-1], grid.affine[:3, 3]
    if np.count_nonzero(steps - np.diag(steps.diagonal())):
        return False
    signs = np.sign(steps.diagonal()).tolist()
    if signs == [1, -1, 1]:  # no qform and no sform: centred on the origin
        return bool(np.allclose(mapped(grid.affine, (np.array(grid.shape) - 1) / 2), 0))
    return signs in ([1, 1, 1], [-1, -1, 1]) and not origin.any()
