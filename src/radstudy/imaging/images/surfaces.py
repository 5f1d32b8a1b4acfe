"""Distances in millimetres from the surface of a region, on any grid."""

import numpy as np

from radstudy.imaging.images.grid import Grid, bounding_box
from radstudy.runtime.arrays import Bools, Floats, Ints

_SMOOTHING = 1.0  # voxels
_SMOOTHING_REACH = 8
_DISC_RADIUS = 0.4  # voxels: how far the points of a face lie from its centre, on average


class Surface:
    """A point between each voxel of a region and each neighbour outside, in mm from voxel 0.

    Each lies where the smoothed region passes one half: the staircase of the voxels' own faces
    would widen every ring by its protruding corners. The edge of the array is no surface.
    """

    def __init__(self, region: Bools, grid: Grid) -> None:
        from scipy.ndimage import gaussian_filter
        from scipy.spatial import KDTree

        once = gaussian_filter(region.astype(float), _SMOOTHING, mode="nearest")
        # Adding back what a second pass removes keeps a curved surface from shrinking.
        level = 2 * once - gaussian_filter(once, _SMOOTHING, mode="nearest") - 0.5
        units, last = np.eye(3, dtype=int), np.array(region.shape) - 1
        faces = [np.argwhere(np.diff(region, axis=axis)) for axis in range(3)]
        axes = np.repeat(range(3), [len(found) for found in faces])
        first = np.concatenate(faces)
        second = first + units[axes]

        def at(values: Floats, voxels: Ints) -> Floats:
            return np.asarray(values[tuple(voxels.clip(0, last).T)])

        before, after = at(level, first), at(level, second)
        # Where smoothing removes a detail, the surface still passes between these two voxels.
        fall = np.where(region[tuple(first.T)], 1, -1) * np.abs(before - after).clip(1e-9)
        along = (before / fall).clip(0, 1)
        slopes = np.column_stack(
            [
                sum(at(once, v + unit) - at(once, v - unit) for v in (first, second))
                for unit in units
            ]
        )
        steps = grid.affine[:3, :3]
        normals = slopes @ np.linalg.inv(steps)
        self.points: Floats = (first + along[:, None] * units[axes]) @ steps.T
        self.areas: Floats = grid.voxel_volume / grid.spacing[axes]
        self._normals = normals / np.linalg.norm(normals, axis=1, keepdims=True).clip(1e-12)
        self._radius = _DISC_RADIUS * float(grid.spacing.min())
        # With these options, points some way from the surface are found four times as fast.
        self._tree = KDTree(self.points, 32, compact_nodes=False, balanced_tree=False)

    def distances(self, points: Floats) -> Floats:
        """To the nearest point's own small disc of the surface, which spans the gap to the next."""
        apart, nearest = self._tree.query(points)
        height = np.einsum("pa,pa->p", points - self.points[nearest], self._normals[nearest])
        sideways = np.sqrt(np.maximum(apart**2 - height**2, 0))
        return np.asarray(np.hypot(height, np.maximum(sideways - self._radius, 0)))


def ring(region: Bools, grid: Grid, start: float, stop: float) -> Bools:
    """The voxels from `start` to `stop` mm outside the region's surface; negative is inside."""
    found = np.zeros(region.shape, bool)
    if (tight := bounding_box(region)) is None:
        return found
    margins = np.maximum(grid.voxels_within(max(stop, 0)) + 1, _SMOOTHING_REACH).tolist()
    box = tuple(slice(max(p.start - m, 0), p.stop + m) for p, m in zip(tight, margins, strict=True))
    if not (part := region[box]).all():
        surface = Surface(part, grid)
        found[box] = _grown(part, surface, grid, stop) & ~_grown(part, surface, grid, start)
    return found


def _grown(region: Bools, surface: Surface, grid: Grid, mm: float) -> Bools:
    """The region with all that lies within `mm` of it; shrunk, if that is negative."""
    from scipy.ndimage import distance_transform_edt

    if mm <= 0:
        return ~_grown(~region, surface, grid, -mm) if mm else region
    # Distances between voxel centres settle all but a thin layer. A sheared grid stretches them.
    rough, steps = distance_transform_edt(~region, grid.spacing), grid.affine[:3, :3]
    most, _, least = np.linalg.svd(steps / grid.spacing, compute_uv=False)
    grown: Bools = rough * most < mm
    layer = ~grown & (rough * least <= mm + grid.spacing.max())
    # A tie falls inside, however the header rounded the voxel size.
    grown[layer] = surface.distances(np.argwhere(layer) @ steps.T) < mm + 1e-4
    return grown
