"""RTSTRUCT (DICOM PS3.3 C.8.8.6). A structure depends on its own contours alone."""

from collections.abc import Sequence
from functools import cache, partial
from typing import Any

import numpy as np

from radstudy.imaging.images.dicom.files import DicomFile, parsing, read_dataset
from radstudy.imaging.images.dicom.raster import Contours
from radstudy.imaging.images.dicom.references import require_belonging, require_frame
from radstudy.imaging.images.grid import Image
from radstudy.imaging.images.space import Space
from radstudy.imaging.images.structures import Mask, Structure
from radstudy.runtime.arrays import Floats
from radstudy.runtime.errors import RadstudyError

_CONTOUR_DATA = 0x30060050
_XOR = "CLOSEDPLANAR_XOR"
_CLOSED = ("CLOSED_PLANAR", _XOR, "INTERPOLATED_PLANAR")  # the last is not the standard's
_ENDS_MEET = 0.01  # mm


def read_contours(file: DicomFile, space: Space) -> Mask:
    """The structures, to be drawn on the voxels of a scan."""
    with parsing():
        header = read_dataset(file.path)
        items: dict[int, list[Any]] = {}
        for item in header.ROIContourSequence:
            items.setdefault(int(item.ReferencedROINumber), []).append(item)
        rois = [
            (
                int(roi.ROINumber),
                str(roi.get("ROIName") or ""),
                str(roi.get("ReferencedFrameOfReferenceUID") or ""),
            )
            for roi in header.StructureSetROISequence
        ]
        by_tracing = header.get("ManufacturerModelName") == "rt-utils"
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


def _contours(items: Sequence[Any], by_tracing: bool) -> Contours:
    """The closed contours among one structure's items. Points are marks, and enclose nothing."""
    polygons, is_xor, thicknesses = [], set(), set()
    for item in items:
        for source in item.get("SourcePixelPlanesCharacteristicsSequence") or ():
            thicknesses.add(source.get("SpacingBetweenSlices"))
        for contour in item.get("ContourSequence") or ():
            kind = str(contour.get("ContourGeometricType") or "").strip().upper()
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
    stated = [abs(float(thickness)) for thickness in thicknesses if thickness]
    return Contours(polygons, any(is_xor), min(stated, default=None), by_tracing)


def _points(contour: Any) -> Floats:
    element = contour.get_item(_CONTOUR_DATA)  # as it was written: pydicom is slow to parse numbers
    written = () if element is None else element.value or ()
    numbers = written.strip(b"\0 ").split(b"\\") if isinstance(written, bytes) else written
    points = np.array(numbers, dtype=float).reshape(-1, 3)
    stated = int(contour.get("NumberOfContourPoints") or 0)
    if len(points) < stated or not np.isfinite(points).all():
        raise EOFError
    return points
