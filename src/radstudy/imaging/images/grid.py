"""Voxel grids in patient space.

Arrays are indexed (slice, row, column), which is a file's axis order reversed. Patient space is
DICOM's: millimetres towards the left, posterior and superior.
"""

from dataclasses import dataclass
from itertools import product
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from radstudy.runtime.arrays import Array, Floats
from radstudy.runtime.errors import RadstudyError

Box: TypeAlias = tuple[slice, ...]


@dataclass(frozen=True, eq=False)
class Grid:
    """Where voxels lie: `affine` takes an array index to a point in patient space."""

    shape: tuple[int, ...]
    affine: Floats

    def __post_init__(self) -> None:
        if not np.isfinite(self.affine).all() or np.linalg.det(self.affine) == 0:
            raise RadstudyError("the header gives no usable voxel size and orientation")

    @classmethod
    def upright(cls, shape: tuple[int, ...], spacing: ArrayLike) -> "Grid":
        """Axial slices at the origin, with `spacing` in the order of the array's axes."""
        affine = np.eye(4)
        affine[:3, :3] = np.eye(3)[::-1] * np.asarray(spacing, dtype=float)
        return cls(shape, affine)

    @property
    def spacing(self) -> Floats:
        """Millimetres between voxels along each array axis."""
        spacing: Floats = np.sqrt((self.affine[:3, :3] ** 2).sum(axis=0))
        return spacing

    @property
    def voxel_volume(self) -> float:
        return float(self.spacing.prod())

    @property
    def patient_axes(self) -> tuple[int, ...]:
        """For each array axis, the patient axis (0 left, 1 posterior, 2 superior) nearest to it."""
        closeness = np.abs(self.affine[:3, :3]) / self.spacing
        axes = [0, 0, 0]
        for _ in range(3):
            patient_axis, array_axis = divmod(int(closeness.argmax()), 3)
            axes[array_axis] = patient_axis
            closeness[patient_axis, :] = closeness[:, array_axis] = -1
        return tuple(axes)

    def index_map_to(self, other: "Grid") -> Floats:
        """The affine that takes this grid's indices to `other`'s."""
        return np.linalg.solve(other.affine, self.affine)

    def corners_in(self, other: "Grid") -> Floats:
        """The centres of this grid's eight corner voxels, as indices of `other`."""
        corners = np.array(list(product(*((0, size - 1) for size in self.shape))))
        return mapped(self.index_map_to(other), corners)

    def crop(self, box: Box) -> "Grid":
        affine = self.affine.copy()
        affine[:3, 3] = mapped(self.affine, np.array([part.start for part in box]))
        return Grid(tuple(part.stop - part.start for part in box), affine)

    def box_around(self, other: "Grid", margin: ArrayLike = 0) -> Box:
        """The part of this grid that covers `other`, with a margin in voxels if there is room."""
        corners = other.corners_in(self).round(3)
        starts = np.clip(np.floor(corners.min(axis=0) - margin), 0, self.shape)
        stops = np.clip(np.ceil(corners.max(axis=0) + margin) + 1, 0, self.shape)
        return tuple(slice(int(a), int(b)) for a, b in zip(starts, stops, strict=True))


@dataclass(frozen=True, eq=False)
class Image:
    """A 3D scan or label map."""

    voxels: Array
    grid: Grid

    def crop(self, box: Box) -> "Image":
        return Image(self.voxels[box], self.grid.crop(box))


def mapped(affine: Floats, points: Array) -> Floats:
    """Apply an affine to points, one in each row."""
    moved: Floats = points @ affine[:3, :3].T + affine[:3, 3]
    return moved


def bounding_box(mask: Array) -> Box | None:
    """The smallest box that holds every non-zero voxel, if there is one."""
    box: list[slice] = []
    for axis in range(3):
        others = tuple(other for other in range(3) if other != axis)
        filled = np.flatnonzero(mask[tuple(box)].any(axis=others))
        if not len(filled):
            return None
        box.append(slice(int(filled[0]), int(filled[-1]) + 1))
    return tuple(box)
