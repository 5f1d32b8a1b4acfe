"""Label maps, and the named regions within them."""

from collections.abc import Mapping, Sequence

import numpy as np

from radstudy.imaging.images.grid import Grid, Image, bounding_box, mapped
from radstudy.runtime.errors import RadstudyError, listing

_LABEL_ROUNDING = 1e-3
_MOST_LABELS = 255
DEFAULT_REGION = "tumour"


def regions_of(mask: Image, labels: Mapping[str, Sequence[int]]) -> dict[str, Image]:
    """A yes/no image of each region, cropped alike. Without `labels`, the mask is one region."""
    box = bounding_box(mask.voxels)
    if box is None:
        raise RadstudyError("the mask is empty")
    mask = mask.crop(mask.grid.box_around(mask.grid.crop(box), margin=1))
    voxels = mask.voxels
    if voxels.dtype.kind == "f":
        voxels = np.nan_to_num(voxels)
    present = np.unique(voxels[voxels != 0])
    if not labels and len(present) == 1:
        return {DEFAULT_REGION: Image(voxels != 0, mask.grid)}
    if voxels.dtype.kind == "f":
        if np.abs(present - present.round()).max(initial=0) > _LABEL_ROUNDING:
            raise RadstudyError(
                "the mask holds fractions, so it looks like a probability map or a scan. "
                "Threshold it, or check that image and mask are not swapped."
            )
        voxels = voxels.round()
    found = sorted({round(float(label)) for label in present} - {0})
    if len(found) > _MOST_LABELS:
        raise RadstudyError(
            f"the mask holds {len(found)} values, like a scan. Are image and mask swapped?"
        )
    if not labels:
        if len(found) != 1:
            raise RadstudyError(
                f"the mask holds the labels {listing(found)}. Say which to measure."
            )
        labels = {DEFAULT_REGION: found}
    wanted = sorted({label for values in labels.values() for label in values})
    if not set(wanted) & set(found):
        raise RadstudyError(
            f"the mask is empty for the labels {listing(wanted)}; it holds {listing(found)}"
        )
    return {
        name: Image(np.logical_or.reduce([voxels == label for label in values]), mask.grid)
        for name, values in labels.items()
    }


def require_inside(region: Image, grid: Grid, sequence: str) -> None:
    """Refuse a region with any voxel outside the image."""
    last = np.array(grid.shape) - 0.5
    corners = region.grid.corners_in(grid)
    if ((corners >= -0.5) & (corners <= last)).all():
        return
    points = mapped(region.grid.index_map_to(grid), np.argwhere(region.voxels))
    beyond = np.linalg.norm((points - np.clip(points, -0.5, last)) * grid.spacing, axis=1)
    if (outside := beyond > 0.01).any():
        raise RadstudyError(
            f"{outside.mean():.0%} of the mask lies outside {sequence}, by up to "
            f"{beyond.max():.1f} mm. Is it drawn on another scan, or has it lost its header?"
        )
