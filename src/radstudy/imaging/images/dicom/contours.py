"""RTSTRUCT (DICOM PS3.3 C.8.8.6). A structure depends on its own contours alone."""

from collections.abc import Sequence
from functools import cache, partial

import numpy as np

from radstudy.imaging.images.dicom.files import DicomFile, parsing
from radstudy.imaging.images.dicom.header import Header, read_header
from radstudy.imaging.images.dicom.raster import Contours
from radstudy.imaging.images.dicom.references import require_belonging, require_frame
from radstudy.imaging.images.grid import Image
from radstudy.imaging.images.space import Space
from radstudy.imaging.images.structures import Mask, Structure
from radstudy.runtime.arrays import Floats
from radstudy.runtime.errors import RadstudyError

_XOR = "CLOSEDPLANAR_XOR"
_CLOSED = ("CLOSED_PLANAR", _XOR, "INTERPOLATED_PLANAR")  # the last is not the standard's
_ENDS_MEET = 0.01  # mm


def read_contours(file: DicomFile, space: Space) -> Mask:
    """The structures, to be drawn on the voxels of a scan."""
    with parsing():
        header = read_header(file.path)[0]
        items: dict[int, list[Header]] = {}
        for item in header.items("ROIContourSequence"):
            items.setdefault(int(item.text("ReferencedROINumber")), []).append(item)
        rois = [
            (
                int(roi.text("ROINumber")),
                roi.text("ROIName"),
                roi.text("ReferencedFrameOfReferenceUID"),
            )
            for roi in header.items("StructureSetROISequence")
        ]
        by_tracing = header.text("ManufacturerModelName") == "rt-utils"
    notes = require_belonging(file, header, space)

    def draw(number: int, frame: str) -> Image | None:
        with parsing():
            contours = _contours(items.get(number, ()), by_tracing)
        if not contours.polygons:
            return None
        if sum(other == number for other, *_ in rois) > 1:
            raise RadstudyError(f"several of its structures have the number {number}")
        if not space.scans:
            raise RadstudyError("its contours cannot be drawn without a readable image")
        require_frame({frame} - {""}, space)  # one file may hold structures of several scans
        return contours.draw(space.grids, notes)

    structures = [
        Structure(number, name, cache(partial(draw, number, frame))) for number, name, frame in rois
    ]
    return Mask(structures, notes, numbered_freely=True)


def _contours(items: Sequence[Header], by_tracing: bool) -> Contours:
    """The closed contours among one structure's items. Points are marks, and enclose nothing."""
    polygons, is_xor, thicknesses = [], set(), set()
    for item in items:
        for source in item.items("SourcePixelPlanesCharacteristicsSequence"):
            thicknesses.add(source.number("SpacingBetweenSlices"))
        for contour in item.items("ContourSequence"):
            kind = contour.text("ContourGeometricType").upper()
            if kind == "POINT" or not len(points := _points(contour)):
                continue
            if kind not in _CLOSED and np.linalg.norm(points[0] - points[-1]) > _ENDS_MEET:
                raise RadstudyError(
                    "a structure has an open contour, which encloses nothing. Close or delete it "
                    "in the program that drew it."
                )
            polygons.append(points)
            is_xor.add(kind == _XOR)
    if len(is_xor) > 1:
        raise RadstudyError(
            f"a structure mixes {_XOR} with other contours, so it is unclear which are holes. "
            "Export it again."
        )
    stated = [abs(thickness) for thickness in thicknesses if thickness]
    return Contours(polygons, any(is_xor), min(stated, default=None), by_tracing)


def _points(contour: Header) -> Floats:
    points = np.reshape(contour.numbers("ContourData"), (-1, 3))
    stated = contour.number("NumberOfContourPoints") or 0
    if len(points) < stated or not np.isfinite(points).all():
        raise EOFError
    return points
