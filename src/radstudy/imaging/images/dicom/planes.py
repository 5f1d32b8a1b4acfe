"""From parallel planes in patient space to a grid."""

from collections.abc import Sequence

import numpy as np

from radstudy.imaging.images.dicom.files import Frame
from radstudy.imaging.images.grid import Grid
from radstudy.runtime.arrays import Bools, Floats, Ints
from radstudy.runtime.errors import RadstudyError

SAME_PLANE = 0.05  # mm
ROUNDING = 0.1  # of a slice spacing: how far a plane may lie from its place
_USUAL_SLICE, _THICKEST_SLICE = 5.05, 10.05  # mm, the most that slices usually are, and ever


def frame_heights(frames: Sequence[Frame]) -> tuple[Floats, Floats]:
    """The frames' common normal, and how far along it each lies."""
    layouts = np.array([(*frame.orientation, *frame.pixel_spacing) for frame in frames])
    if np.ptp(layouts, axis=0).max() > 1e-3:
        raise RadstudyError("its slices differ in orientation or pixel size, as a localiser's do")
    normal = np.cross(layouts[0, :3], layouts[0, 3:6])
    if not np.linalg.norm(normal) > 0.5:
        raise RadstudyError("its header gives no usable orientation")
    normal /= np.linalg.norm(normal)
    return normal, np.array([frame.position for frame in frames]) @ normal


def distinct_planes(heights: Floats, within: float = SAME_PLANE) -> tuple[Floats, Ints]:
    """The different heights in rising order, and which of them each height is."""
    rising = np.sort(heights)
    planes = rising[np.diff(rising, prepend=-np.inf) > within]
    return planes, np.searchsorted(planes, heights, side="right") - 1


def frame_grid(first: Frame, step: Floats, count: int, shape: tuple[int, ...]) -> Grid:
    along_row, down_column = np.reshape(first.orientation, (2, 3))
    affine = np.eye(4)
    affine[:3, 0] = step
    affine[:3, 1] = down_column / np.linalg.norm(down_column) * first.pixel_spacing[0]
    affine[:3, 2] = along_row / np.linalg.norm(along_row) * first.pixel_spacing[1]
    affine[:3, 3] = first.position
    return Grid((count, *shape), affine)


def slice_step(image: Grid | None, normal: Floats, planes: Floats) -> float | None:
    """The image's slice spacing, if the planes are among its slices."""
    if image is None:
        return None
    rises = normal @ image.affine[:3, :3]
    axis = int(np.abs(rises / image.spacing).argmax())
    tilt = (np.abs(rises) * image.shape).sum() / abs(rises[axis]) - image.shape[axis]  # in slices
    on_slices = are_whole((planes - normal @ image.affine[:3, 3]) / rises[axis])
    return abs(float(rises[axis])) if tilt < 0.5 and on_slices else None


def thickness_of(planes: Floats, stacked: Bools, likely: float | None) -> float:
    """How thick a structure's planes are, which it may list with gaps.

    `stacked` says for each gap whether the planes on its two sides lie over each other. The
    `likely` thickness holds unless the planes fall between its steps, or none are one step apart
    and the nearest ones are stacked: then they were drawn on thicker slices.
    """
    gaps = np.diff(planes)
    nearest = gaps < (1 + ROUNDING) * gaps.min(initial=np.inf)
    spacing = float(gaps[nearest].mean()) if len(gaps) else np.inf
    repeats = np.count_nonzero(nearest & stacked)  # a single gap may be one between two lesions
    if likely and are_whole(gaps / likely):
        is_coarse = spacing > 1.5 * likely and repeats > (spacing > _USUAL_SLICE)
        return spacing if is_coarse else likely
    if spacing > _THICKEST_SLICE and repeats < 2:
        raise RadstudyError(
            "a structure has single planes only, and neither it nor the image says how thick they "
            "are. Give it with the scan that it was drawn on."
        )
    return spacing


def slabs_of(
    planes: Floats, stacked: Bools, step: float | None, stated: float | None
) -> tuple[Floats, Floats]:
    """The heights between which each plane of contours holds.

    `step` is the image's slice spacing if the planes are among its slices, and `stated` is the
    thickness that the structure gives itself.
    """
    gaps = np.diff(planes)
    if stated and are_whole(gaps / stated):
        return planes - stated / 2, planes + stated / 2
    thickness = thickness_of(planes, stacked, step)
    joined = gaps < 1.5 * thickness
    if thickness != step:  # another scan's slices, which may be thicker in one part
        as_before = np.isclose(gaps[1:], gaps[:-1], rtol=ROUNDING) & stacked[1:] & stacked[:-1]
        as_before &= gaps[1:] <= _THICKEST_SLICE
        joined[1:] |= as_before
        joined[:-1] |= as_before
    # A plane reaches halfway to a neighbour, and as far on a side where it has none.
    halves = np.where(joined, gaps / 2, 0)
    below, above = np.append(0, halves), np.append(halves, 0)
    alone = np.maximum(np.maximum(below, above), thickness / 2 * (below + above == 0))
    return planes - np.where(below, below, alone), planes + np.where(above, above, alone)


def are_whole(numbers: Floats) -> bool:
    return bool((np.abs(numbers - np.round(numbers)) < ROUNDING).all())
