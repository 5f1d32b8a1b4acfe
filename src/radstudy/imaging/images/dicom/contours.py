"""RTSTRUCT: a voxel is inside if its centre is, by the even-odd rule, on the nearest plane."""

from collections.abc import Sequence
from functools import cache, partial
from typing import Any

import numpy as np

from radstudy.imaging.images.dicom.files import DicomFile, parsing, read_dataset
from radstudy.imaging.images.dicom.planes import distinct_planes, slice_step, thickness_of
from radstudy.imaging.images.grid import Grid, Image, mapped
from radstudy.imaging.images.stored import require_within_limits
from radstudy.imaging.images.structures import Mask, Structure, tight
from radstudy.runtime.arrays import Bools, Floats
from radstudy.runtime.errors import RadstudyError

_CONTOUR_DATA = 0x30060050
_FLAT = 0.2  # mm, that a contour may stray from its plane
# A centre that lies on an outline goes to one side, however a header rounded its position.
_NUDGE = np.array([1.1e-4, 1.7e-4, 2.3e-4])


def read_contours(file: DicomFile, image: Grid | None) -> Mask:
    """The structures, to be drawn on the voxels of `image`."""
    with parsing():
        header = read_dataset(file.path)
        names = {
            int(roi.ROINumber): str(roi.get("ROIName", ""))
            for roi in header.StructureSetROISequence
        }
        outlines = {
            int(roi.ReferencedROINumber): _closed_contours(roi) for roi in header.ROIContourSequence
        }
    everything = [polygon for polygons in outlines.values() for polygon in polygons]
    structures = [
        Structure(number, name, cache(partial(_drawn, outlines.get(number, []), everything, image)))
        for number, name in names.items()
    ]
    if not everything or image is None:
        return Mask(structures)
    normal = _normal(everything)
    if slice_step(image, normal, _planes(everything, normal)) is not None:
        return Mask(structures)
    return Mask(structures, ("its contours are not on the image's slices, and were resampled",))


def _closed_contours(roi: Any) -> list[Floats]:
    polygons = []
    for contour in roi.get("ContourSequence", ()):
        if str(contour.ContourGeometricType).startswith("CLOSED"):
            written = contour.get_item(_CONTOUR_DATA).value  # pydicom is slow to parse numbers
            numbers = written.strip(b"\0 ").split(b"\\") if isinstance(written, bytes) else written
            points = np.array(numbers, dtype=float).reshape(-1, 3)
            if (
                len(points) < int(contour.get("NumberOfContourPoints") or 0)
                or not np.isfinite(points).all()
            ):
                raise EOFError
            if len(points) > 2 and np.linalg.norm(_area(points)) > 1e-6:
                polygons.append(points)
    return polygons


def _area(polygon: Floats) -> Floats:
    """A vector at right angles to the polygon, as long as twice its area (Newell's method)."""
    centred = polygon - polygon.mean(axis=0)
    return np.asarray(np.cross(centred, np.roll(centred, -1, axis=0)).sum(axis=0))


def _normal(polygons: Sequence[Floats]) -> Floats:
    widest = _area(max(polygons, key=lambda polygon: float(np.ptp(polygon, axis=0).sum())))
    return np.asarray(widest / np.linalg.norm(widest) * np.sign(widest[np.abs(widest).argmax()]))


def _planes(polygons: Sequence[Floats], normal: Floats) -> Floats:
    """The heights of the planes of those polygons that lie at right angles to `normal`."""
    heights = [polygon @ normal for polygon in polygons]
    return distinct_planes(np.array([h.mean() for h in heights if np.ptp(h) < _FLAT]))[0]


def _drawn(
    polygons: Sequence[Floats], everything: Sequence[Floats], image: Grid | None
) -> Image | None:
    if not polygons:
        return None
    if image is None:
        raise RadstudyError("its contours cannot be drawn without a readable image")
    normal = _normal(polygons)
    if any(np.ptp(polygon @ normal) >= _FLAT for polygon in polygons):
        raise RadstudyError("the contours of a structure do not lie in parallel planes")
    all_planes = _planes(everything, normal)
    thickness = thickness_of(all_planes, slice_step(image, normal, all_planes))
    planes, plane_of = distinct_planes(np.array([(p @ normal).mean() for p in polygons]))
    across = np.cross(normal, np.eye(3)[np.abs(normal).argmin()])
    across /= np.linalg.norm(across)
    axes = np.array([across, np.cross(normal, across)]).T
    outlines = [
        [p @ axes for p, own in zip(polygons, plane_of, strict=True) if own == n]
        for n in range(len(planes))
    ]

    # The grid may reach beyond the image, so that a contour which does is refused, not clipped.
    corners = mapped(np.linalg.inv(image.affine), np.concatenate(polygons))
    reach = thickness / 2 / image.spacing
    starts, stops = np.floor(corners.min(axis=0) - reach), np.ceil(corners.max(axis=0) + reach) + 1
    grid = image.crop(tuple(slice(int(a), int(b)) for a, b in zip(starts, stops, strict=True)))
    require_within_limits(grid.shape, 1)
    voxels = np.zeros(grid.shape, dtype=bool)
    axis = int(np.abs(normal @ grid.affine[:3, :3] / grid.spacing).argmax())
    one_slice = tuple(1 if other == axis else size for other, size in enumerate(grid.shape))
    first_centres = mapped(grid.affine, np.indices(one_slice).reshape(3, -1).T) + _NUDGE
    for place, layer in enumerate(np.moveaxis(voxels, axis, 0)):
        centres = first_centres + place * grid.affine[:3, axis]
        heights = centres @ normal
        nearest = np.searchsorted((planes[1:] + planes[:-1]) / 2, heights)
        nearest[np.abs(heights - planes[nearest]) > thickness / 2 + 1e-6] = -1
        inside = np.zeros(len(centres), dtype=bool)
        for plane in np.flatnonzero(np.bincount(nearest + 1)[1:]):
            near = nearest == plane
            inside[near] = _within(centres[near] @ axes, outlines[plane])
        layer[:] = inside.reshape(layer.shape)
    return tight(Image(voxels, grid))


def _within(points: Floats, polygons: Sequence[Floats]) -> Bools:
    """Whether a ray from each point crosses the outlines an odd number of times."""
    starts = np.concatenate(polygons)
    ends = np.concatenate([np.roll(polygon, -1, axis=0) for polygon in polygons])
    rising = np.argsort(points[:, 1])
    # An edge can be crossed only by the run of sorted points that are level with it.
    first, last = np.searchsorted(points[rising, 1], np.sort([starts[:, 1], ends[:, 1]], axis=0))
    counts = last - first
    edge = np.repeat(np.arange(len(starts)), counts)
    point = rising[np.arange(counts.sum()) + np.repeat(first - counts.cumsum() + counts, counts)]
    run, rise = (ends - starts)[edge].T
    crossing = starts[edge, 0] + (points[point, 1] - starts[edge, 1]) * run / rise
    return np.asarray(
        np.bincount(point[crossing > points[point, 0]], minlength=len(points)) % 2 == 1
    )
