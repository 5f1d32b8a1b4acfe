"""The data for a case's quality-control picture."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from radstudy.imaging.images.grid import Grid, Image, bounding_box
from radstudy.imaging.preprocess.slices import grey, nearest, plane, thickest_point
from radstudy.runtime.arrays import Array, Bools
from radstudy.runtime.storable import Storable

_SOLID = (40, 40, 40)
_SOLID_ROOM = 1.15  # the cube's side, against the region's longest extent


@dataclass(frozen=True, eq=False)
class Overlay(Storable, kind="overlay"):
    """An axial slice as radiologists view it: the front at the top, the patient's left at right."""

    grey: Array  # (sequence, row, column), from 0 to 255
    regions: Bools  # (region, row, column)
    solid: Array  # see `solid_mask`
    solid_side: float  # mm

    def solid_mask(self) -> Bools:
        """The first region in a cube round it, whose axes run up, back and to the left."""
        return np.unpackbits(self.solid).view(bool).reshape(_SOLID)


def overlay_of(images: Sequence[Image], regions: Sequence[Image]) -> Overlay:
    """The slice through the most of the first region that has any voxel."""
    shown = next(region.crop(box) for region in regions if (box := bounding_box(region.voxels)))
    view = plane("axial", images[0].grid, thickest_point(shown))
    side = _SOLID_ROOM * float((np.abs(shown.grid.affine[:3, :3]) @ shown.grid.shape).max())
    cube = Grid.upright(_SOLID, side / _SOLID[0])
    cube.affine[:3, 3] = shown.grid.centre - cube.centre
    return Overlay(
        np.array([grey(nearest(image, view)[0]) for image in images]),
        np.array([nearest(region, view)[0] > 0 for region in regions]),
        np.packbits(nearest(shown, cube) > 0),
        side,
    )
