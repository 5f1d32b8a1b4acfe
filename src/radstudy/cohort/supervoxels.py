"""A small summary of each case's region, from which habitats are clustered without its images."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from radstudy.runtime.arrays import Floats, Ints
from radstudy.runtime.storable import Storable


@dataclass(frozen=True, eq=False)
class Supervoxels(Storable, kind="supervoxels"):
    """Each case's voxels in a few groups of like values, which need not be connected.

    A case's groups depend on that case alone. One that is not used has a share of 0, and so have
    all those of a case whose region is empty.
    """

    region: str
    channels: tuple[str, ...]  # the sequences and voxel maps that describe a voxel
    means: Floats  # (case, supervoxel, channel)
    shares: Floats  # (case, supervoxel): of the region's volume
    borders: Floats  # (case, supervoxel, supervoxel): shares of the area between adjacent voxels

    def __getitem__(self, rows: Sequence[int] | Ints) -> "Supervoxels":
        return replace(
            self, means=self.means[rows], shares=self.shares[rows], borders=self.borders[rows]
        )

    @staticmethod
    def stacked(parts: Sequence["Supervoxels"]) -> "Supervoxels":
        """The cases of each part, one part after another."""
        return replace(
            parts[0],
            means=np.concatenate([part.means for part in parts]),
            shares=np.concatenate([part.shares for part in parts]),
            borders=np.concatenate([part.borders for part in parts]),
        )
