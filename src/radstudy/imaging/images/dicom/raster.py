"""One structure's contours as voxels: a voxel is inside if its centre is, on the nearest plane."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from radstudy.imaging.images.dicom.outlines import Section, voxels_along
from radstudy.imaging.images.dicom.planes import distinct_planes, slabs_of, slice_step
from radstudy.imaging.images.grid import Grid, Image, mapped
from radstudy.imaging.images.stored import require_within_limits
from radstudy.imaging.images.structures import tight
from radstudy.runtime.arrays import Bools, Floats
from radstudy.runtime.errors import RadstudyError

_FLAT = 0.2  # mm, that a contour may stray from its plane
_ON_CENTRE = 0.05  # of a voxel
# A centre that lies on an outline goes to one side, however a header rounded its position.
_NUDGE = np.array([1.1e-4, 1.7e-4, 2.3e-4])


@dataclass(frozen=True, eq=False)
class Contours:
    """The closed contours of one structure."""

    polygons: Sequence[Floats]  # of corners in patient space
    xor: bool = False
    thickness: float | None = None  # of its planes, if the structure states it
    by_tracing: bool = False  # its writer is known to trace the outermost voxels of a mask

    def draw(self, grids: Sequence[Grid], notes: list[str]) -> Image | None:
        """On the grid that the contours fit best, or else on the first."""
        for grid in grids:
            if (traced := self._through_centres(grid)) is not None:
                return _filled(traced, grid, traced=True)
        if self.by_tracing and _follows_a_lattice(self.polygons):
            raise RadstudyError(
                "its contours were traced through the voxels of another scan, and would lose "
                "their rim on this one. Convert them together with that scan, and give that mask."
            )
        polygons = [p for p in self.polygons if _has_area(p)]
        if not polygons:
            return None
        stacks = [_Stack.of(replace(self, polygons=polygons), grid) for grid in grids]
        stack, grid = max(zip(stacks, grids, strict=True), key=lambda pair: bool(pair[0].step))
        if stack.step is None:
            notes.append("its contours are not on the image's slices, and were resampled")
        elif stack.is_coarse():
            notes.append("its contours skip the image's slices, and were taken for thicker ones")
        return _filled(stack, grid, traced=False)

    def _through_centres(self, grid: Grid) -> "_Stack | None":
        """If every corner is the centre of a voxel, the contours were traced round a mask.

        They then run through its outermost voxels, which belong to it.
        """
        to_index = np.linalg.inv(grid.affine)
        corners = [mapped(to_index, polygon) for polygon in self.polygons]
        if any(np.abs(one - one.round()).max() > _ON_CENTRE for one in corners):
            return None
        exact = replace(self, polygons=[mapped(grid.affine, one.round()) for one in corners])
        stack = _Stack.of(exact, grid)
        if self.by_tracing:
            return replace(stack, contours=replace(exact, thickness=stack.step))
        return None if stack.step is None or stack.is_coarse() else stack


@dataclass(frozen=True, eq=False)
class _Stack:
    """Contours sorted into parallel planes."""

    contours: Contours
    normal: Floats
    axes: Floats  # two columns, which span the planes
    planes: Floats  # their heights along the normal, rising
    outlines: list[list[Floats]]  # of each plane, along `axes`
    step: float | None  # the image's slice spacing, if the planes are among its slices

    @classmethod
    def of(cls, contours: Contours, grid: Grid) -> "_Stack":
        polygons = contours.polygons
        normal = _normal(polygons, grid)
        heights = np.array([(polygon @ normal).mean() for polygon in polygons])
        planes, plane_of = distinct_planes(heights, min(_FLAT, grid.spacing.min() / 2))
        across = np.cross(normal, np.eye(3)[np.abs(normal).argmin()])
        across /= np.linalg.norm(across)
        axes = np.array([across, np.cross(normal, across)]).T
        outlines: list[list[Floats]] = [[] for _ in planes]
        for polygon, plane in zip(polygons, plane_of, strict=True):
            outlines[plane].append(polygon @ axes)
        return cls(contours, normal, axes, planes, outlines, slice_step(grid, normal, planes))

    def slabs(self) -> tuple[Floats, Floats]:
        """The heights between which each plane holds."""
        corners = [np.concatenate(outlines) for outlines in self.outlines]
        stacked = [
            (below.min(axis=0) <= above.max(axis=0)).all()
            and (above.min(axis=0) <= below.max(axis=0)).all()
            for below, above in pairwise(corners)
        ]
        return slabs_of(self.planes, np.array(stacked, bool), self.step, self.contours.thickness)

    def is_coarse(self) -> bool:
        """Whether the planes lie on the image's slices, but stand for thicker ones."""
        bottoms, tops = self.slabs()
        return self.step is not None and bool((tops - bottoms).max() > 1.5 * self.step)


def _area(polygon: Floats) -> Floats:
    """A vector at right angles to the polygon, as long as twice its area (Newell's method)."""
    centred = polygon - polygon.mean(axis=0)
    return np.asarray(np.cross(centred, np.roll(centred, -1, axis=0)).sum(axis=0))


def _follows_a_lattice(polygons: Sequence[Floats]) -> bool:
    """Whether the edges run only along the rows, columns and diagonals of some grid."""
    edges = np.concatenate([np.roll(polygon, -1, axis=0) - polygon for polygon in polygons])
    lengths = np.linalg.norm(edges, axis=1)
    directions = edges[lengths > 0] / lengths[lengths > 0, None]
    cosines = np.sort(np.abs(directions @ directions[:1].T).ravel())
    jumps = np.diff(cosines)
    return np.count_nonzero(jumps > 0.02) in (2, 3) and bool(jumps[jumps <= 0.02].sum() < 0.1)


def _has_area(polygon: Floats) -> bool:
    """Not by its signed area, in which the two loops of a figure of eight cancel."""
    return len(polygon) > 2 and np.linalg.matrix_rank(polygon - polygon[0], tol=1e-6) > 1


def _normal(polygons: Sequence[Floats], grid: Grid) -> Floats:
    """The grid's own if it fits, because small contours give their direction only roughly."""

    def warp(normal: Floats) -> float:
        return max(float(np.ptp(polygon @ normal)) for polygon in polygons)

    across_slices = np.linalg.inv(grid.affine)[:3, :3] * grid.spacing[:, None]
    normal = min(across_slices, key=lambda normal: round(warp(normal), 6))
    if warp(normal) >= _FLAT / 2:
        areas = np.array([_area(polygon) for polygon in polygons])
        normal = np.linalg.eigh(areas.T @ areas)[1][:, -1]  # their mean, whatever their signs
    if warp(normal) >= _FLAT:
        raise RadstudyError("the contours of a structure do not lie in parallel planes")
    return np.asarray(normal / np.linalg.norm(normal) * np.sign(normal[np.abs(normal).argmax()]))


def _filled(stack: _Stack, image: Grid, traced: bool) -> Image | None:
    bottoms, tops = stack.slabs()
    polygons, normal = stack.contours.polygons, stack.normal
    # The grid may reach beyond the image, so that a contour which does is refused, not clipped.
    corners = mapped(np.linalg.inv(image.affine), np.concatenate(polygons))
    reach = (tops - bottoms).max() / image.spacing
    starts, stops = np.floor(corners.min(axis=0) - reach), np.ceil(corners.max(axis=0) + reach) + 1
    grid = image.crop(tuple(slice(int(a), int(b)) for a, b in zip(starts, stops, strict=True)))
    require_within_limits(grid.shape, 1)
    voxels = np.zeros(grid.shape, dtype=bool)
    sections = [Section(outlines, stack.contours.xor, traced) for outlines in stack.outlines]
    axis = int(np.abs(normal @ grid.affine[:3, :3] / grid.spacing).argmax())
    one_slice = tuple(1 if other == axis else size for other, size in enumerate(grid.shape))
    first_centres = mapped(grid.affine, np.indices(one_slice).reshape(3, -1).T) + _NUDGE
    for place, layer in enumerate(np.moveaxis(voxels, axis, 0)):
        centres = first_centres + place * grid.affine[:3, axis]
        heights = centres @ normal
        slab = np.searchsorted(bottoms, heights) - 1
        slab[heights > tops[slab] + 1e-6] = -1
        inside: Bools = np.zeros(len(centres), dtype=bool)
        for plane in np.flatnonzero(np.bincount(slab + 1)[1:]):
            near = slab == plane
            inside[near] = sections[plane].holds(centres[near] @ stack.axes)
        layer[:] = inside.reshape(layer.shape)
    to_index = np.linalg.inv(grid.affine)
    for polygon in polygons if traced else ():
        voxels[tuple(voxels_along(mapped(to_index, polygon).round().astype(int)).T)] = True
    return tight(Image(voxels, grid))
