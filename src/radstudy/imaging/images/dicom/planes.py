"""From parallel planes in patient space to a grid."""

from collections.abc import Sequence

import numpy as np

from radstudy.imaging.images.dicom.files import Frame
from radstudy.imaging.images.grid import Grid
from radstudy.runtime.arrays import Floats, Ints
from radstudy.runtime.errors import RadstudyError

SAME_PLANE = 0.05  # mm
ROUNDING = 0.1  # of a slice spacing: how far a plane may lie from its place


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


def distinct_planes(heights: Floats) -> tuple[Floats, Ints]:
    """The different heights in rising order, and which of them each height is."""
    rising = np.sort(heights)
    planes = rising[np.diff(rising, prepend=-np.inf) > SAME_PLANE]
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


def thickness_of(planes: Floats, likely: float | None) -> float:
    """How thick the planes of a mask are, which it may list with gaps.

    The `likely` thickness holds unless the planes fall between its steps, or skip steps so
    regularly that they were surely drawn on thicker slices.
    """
    gaps = np.diff(planes)
    if likely and are_whole(gaps / likely):
        regular = len(gaps) > 2 and gaps.min() > 1.5 * likely and np.ptp(gaps) < likely / 2
        if not regular:
            return likely
    if not len(gaps):
        raise RadstudyError("it has a single plane, and neither it nor the image says how thick")
    return float(np.mean(gaps[gaps < (1 + ROUNDING) * gaps.min()]))


def are_whole(numbers: Floats) -> bool:
    return bool((np.abs(numbers - np.round(numbers)) < ROUNDING).all())
