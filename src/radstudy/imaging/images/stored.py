"""An image file whose header has been read and judged, and whose voxels have not yet."""

from abc import ABC, abstractmethod
from functools import cached_property
from math import prod

import numpy as np

from radstudy.cohort.problems import ASIDE
from radstudy.imaging.images.acquisition import Acquisition
from radstudy.imaging.images.grid import DicomIdentity, Grid, Image
from radstudy.runtime.arrays import Array
from radstudy.runtime.cache import digest
from radstudy.runtime.errors import RadstudyError

MOST_VOXELS = 300_000_000  # in one volume
MOST_BYTES = 2_000_000_000  # of one file's voxels, once inflated
DAMAGED = "it is cut short or damaged. Copy it again."
_MOST_CHANNELS_LISTED = 20
_MOST_SHEAR = 0.02  # the cosine between two axes; lengths and volumes then hold to 0.02%


class StoredImage(ABC):
    """One or more volumes on one grid."""

    def __init__(self, grid: Grid, volume_count: int, voxel_bytes: int) -> None:
        require_within_limits(grid.shape, volume_count * voxel_bytes)
        axes = grid.affine[:3, :3] / grid.spacing
        if np.abs(axes.T @ axes - np.eye(3)).max() > _MOST_SHEAR:
            raise RadstudyError(
                "its axes are not at right angles, as after a gantry tilt or an affine "
                "registration. Resample it onto a regular grid."
            )
        self.grid = grid
        self.volume_count = volume_count
        self.notes: tuple[str, ...] = ()
        self._acquisition: Acquisition = {}
        self.identity: DicomIdentity | None = None
        self.qform: Grid | None = None  # a NIfTI header's second position, if it is not `grid`

    @abstractmethod
    def _load(self) -> Array:
        """The voxels, as (volume, slice, row, column)."""

    def digest(self) -> str:
        """A hash that changes whenever the voxels do. A format may know a quicker one."""
        return digest(self.volumes.dtype.str, self.volumes.tobytes())

    def acquisition(self, channel: int | None = None) -> Acquisition:
        return self._acquisition

    def channel_names(self) -> list[str]:
        """What each volume is, if the format says."""
        return []

    @cached_property
    def volumes(self) -> Array:
        return self._load()

    def require_channel(self, channel: int | None) -> None:
        if channel is None and self.volume_count > 1:
            names = list(enumerate(self.channel_names()))[:_MOST_CHANNELS_LISTED]
            listed = "".join(f"{ASIDE}channel {number}: {name}" for number, name in names)
            raise RadstudyError(
                f"it holds several volumes ({self.volume_count}). Give one 3D volume, or say "
                f"which channel to read, counting from 0.{listed}"
            )
        if channel is not None and not 0 <= channel < self.volume_count:
            raise RadstudyError(
                f"it has no channel {channel}; its channels are 0 to {self.volume_count - 1}"
            )

    def image(self, channel: int | None = None) -> Image:
        self.require_channel(channel)
        voxels = np.ascontiguousarray(self.volumes[channel or 0])
        return Image(voxels, self.grid, self.identity, self.qform)


def require_within_limits(shape: tuple[int, ...], voxel_bytes: int) -> None:
    """Refuse a size that no scan has, before any memory is taken for it."""
    voxels = prod(shape)
    if min(shape) < 1:
        raise RadstudyError("its header says that it has no voxels")
    if voxels > MOST_VOXELS:
        raise RadstudyError(
            f"it has {voxels:,} voxels ({' x '.join(map(str, shape[::-1]))}), and the limit is "
            f"{MOST_VOXELS:,}. Crop it."
        )
    if voxels * voxel_bytes > MOST_BYTES:
        raise RadstudyError(
            f"it would inflate to {voxels * voxel_bytes / 1e9:.1f} GB, and the limit is "
            f"{MOST_BYTES / 1e9:g} GB. Crop it, or save one volume to a file."
        )


def no_voxel_size(evidence: str) -> RadstudyError:
    """Libraries put 1 mm in its place, which would make every size and texture wrong."""
    return RadstudyError(
        f"its header gives no voxel size: {evidence}. Save it again with the scan's geometry."
    )


def require_real(dtype: np.dtype[np.generic]) -> None:
    if dtype.kind not in "biuf":
        raise RadstudyError("it holds colours or complex numbers. Give a magnitude image.")
