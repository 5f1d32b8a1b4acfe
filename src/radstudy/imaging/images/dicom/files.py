"""What the headers of DICOM files say. File names and their order mean nothing."""

import re
import struct
import warnings
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import Any

from radstudy.imaging.images.acquisition import Acquisition, from_dicom
from radstudy.imaging.images.stored import DAMAGED, MOST_BYTES
from radstudy.runtime.errors import RadstudyError

MASK_MODALITIES = ("RTSTRUCT", "SEG")

_SCAN_CLASSES = [f"1.2.840.10008.5.1.4.1.1.{kind}" for kind in ("4", "4.1", "2", "2.1")]  # MR, CT
_DIRECTORY = "1.2.840.10008.1.3.10"
_SECONDARY_CAPTURE = "1.2.840.10008.5.1.4.1.1.7"
_DEFLATED = b"1.2.840.10008.1.2.1.99"
# Where an enhanced file keeps what a single slice has at the top of its header.
_GROUPS = {
    "ImagePositionPatient": ("PlanePositionSequence", None),
    "ImageOrientationPatient": ("PlaneOrientationSequence", None),
    "PixelSpacing": ("PixelMeasuresSequence", None),
    "SliceThickness": ("PixelMeasuresSequence", None),
    "SpacingBetweenSlices": ("PixelMeasuresSequence", None),
    "RescaleSlope": ("PixelValueTransformationSequence", None),
    "RescaleIntercept": ("PixelValueTransformationSequence", None),
    "ReferencedSegmentNumber": ("SegmentIdentificationSequence", None),
    "RepetitionTime": ("MRTimingAndRelatedParametersSequence", None),
    "FlipAngle": ("MRTimingAndRelatedParametersSequence", None),
    "EchoTrainLength": ("MRTimingAndRelatedParametersSequence", None),
    "EchoTime": ("MREchoSequence", "EffectiveEchoTime"),
    "InversionTime": ("MRModifierSequence", "InversionTimes"),
}


@dataclass(frozen=True, eq=False)
class Frame:
    """One plane of pixels."""

    index: int  # within its file
    position: tuple[float, ...]  # of its first pixel
    orientation: tuple[float, ...]  # along a row, and then down a column
    pixel_spacing: tuple[float, ...]  # between rows, and then between columns
    slope: float
    intercept: float


@dataclass(frozen=True, eq=False)
class DicomFile:
    """Much of this may identify a patient."""

    path: Path
    series: str = ""
    instance: str = ""
    modality: str = ""
    number: int = 0  # of the series
    description: str = ""
    patient: str = ""
    study: str = ""
    frame_of_reference: str = ""
    when: str = ""
    order: tuple[float, ...] = ()  # among files at one position
    shape: tuple[int, ...] = ()  # rows and columns
    frames: tuple[Frame, ...] = ()
    slice_spacing: float = 0.0  # as declared, or else the thickness
    has_contrast: bool = False
    no_scan: str = ""  # why it is not part of a scan
    damaged: bool = False

    @cached_property
    def acquisition(self) -> Acquisition:
        with parsing():
            return from_dicom(partial(value_in, read_dataset(self.path, with_pixels=False), 0))


@contextmanager
def parsing() -> Iterator[None]:
    """pydicom parses values on first use, and warns of harmless slips in words that quote them."""
    from pydicom.errors import BytesLengthException, InvalidDicomError

    malformed = (ValueError, TypeError, KeyError, IndexError, AttributeError, NotImplementedError)
    cut_short = (
        BytesLengthException,
        InvalidDicomError,
        EOFError,
        OSError,
        struct.error,
        zlib.error,
    )
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except (*malformed, *cut_short) as error:
        raise RadstudyError(DAMAGED) from error


def read_dataset(path: Path, with_pixels: bool = True) -> Any:
    from pydicom import dcmread
    from pydicom.uid import ExplicitVRLittleEndian, ImplicitVRLittleEndian

    dataset = dcmread(path, stop_before_pixels=not with_pixels, force=True)
    if "TransferSyntaxUID" not in dataset.file_meta:  # an old file without a preamble
        implicit = dataset.original_encoding[0]
        syntax = ImplicitVRLittleEndian if implicit else ExplicitVRLittleEndian
        dataset.file_meta.TransferSyntaxUID = syntax
    return dataset


def is_dicom(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(132)
    without_preamble = re.match(rb"\x08\x00[\x00-\x1f]\x00", start) is not None
    cut_in_preamble = 0 < len(start) < 132 and not any(start[:128])
    named_so = path.suffix.lower() in (".dcm", ".ima")
    return start[128:] == b"DICM" or without_preamble or cut_in_preamble or named_so


def dicom_files(path: Path, below: bool = True) -> list[DicomFile]:
    """The DICOM files in a folder and `below` it, or the one file."""
    paths = sorted(path.rglob("*") if below else path.iterdir()) if path.is_dir() else [path]
    stats = {path: path.stat() for path in paths if path.is_file() and path.name[0] != "."}
    found = [_describe(path, stat.st_size, stat.st_mtime_ns) for path, stat in stats.items()]
    return [file for file in found if file is not None]


@lru_cache(maxsize=20_000)  # the sequences of a case often share a folder
def _describe(path: Path, size: int, _modified: int) -> DicomFile | None:
    if not is_dicom(path):
        return None
    _require_small_enough(path, size)
    try:
        with parsing():
            return _from_header(path, read_dataset(path, with_pixels=False))
    except RadstudyError:
        return DicomFile(path, no_scan="it is damaged", damaged=True)


def _require_small_enough(path: Path, size: int) -> None:
    """A deflated file is inflated whole before its header can be read."""
    with path.open("rb") as file:
        start = file.read(1024)
        if _DEFLATED in start:
            file.seek(144 + int.from_bytes(start[140:144], "little"))
            inflater, size = zlib.decompressobj(-zlib.MAX_WBITS), 0
            with parsing():
                while size <= MOST_BYTES and (block := file.read(1 << 14)):
                    size += len(inflater.decompress(block))
    if size > MOST_BYTES:
        raise RadstudyError(f"a DICOM file is larger than the limit of {MOST_BYTES / 1e9:g} GB")


def _from_header(path: Path, header: Any) -> DicomFile:
    def text(*keywords: str) -> str:
        return " ".join(str(header.get(keyword) or "") for keyword in keywords).strip()

    kind = str(header.file_meta.get("MediaStorageSOPClassUID", "")) or text("SOPClassUID")
    has_pixels = bool(header.get("Rows") and header.get("Columns") and header.get("BitsAllocated"))
    is_whole = has_pixels if kind in _SCAN_CLASSES else "SeriesInstanceUID" in header
    if not is_whole and kind != _DIRECTORY:
        raise EOFError
    frames = _frames(header) if has_pixels else ()
    spacing = value_in(header, 0, "SpacingBetweenSlices") or value_in(header, 0, "SliceThickness")
    order = ("TemporalPositionIdentifier", "EchoNumbers", "InstanceNumber")
    return DicomFile(
        path,
        series=text("SeriesInstanceUID"),
        instance=text("SOPInstanceUID"),
        modality=text("Modality"),
        number=int(header.get("SeriesNumber") or 0),
        description=text("SeriesDescription") or text("ProtocolName"),
        patient=text("PatientID") or text("PatientName", "PatientBirthDate"),
        study=text("StudyInstanceUID"),
        frame_of_reference=text("FrameOfReferenceUID"),
        when=text("StudyDate", "StudyTime"),
        order=tuple(float(text(keyword).strip("[").split(",")[0] or 0) for keyword in order),
        shape=(int(header.Rows), int(header.Columns)) if has_pixels else (),
        frames=frames,
        slice_spacing=abs(float(spacing or 0)),
        has_contrast=text("ContrastBolusAgent").casefold() not in ("", "none", "no"),
        no_scan=_why_no_scan(header, kind, has_pixels, bool(frames)),
    )


def _why_no_scan(header: Any, kind: str, has_pixels: bool, has_geometry: bool) -> str:
    image_type = str(header.get("ImageType", ""))
    reasons = {
        "it is a mask": header.get("Modality") in MASK_MODALITIES,
        "it is no image": not has_pixels or header.get("Modality") == "RTDOSE",
        "it is a picture in colour": header.get("SamplesPerPixel", 1) != 1,
        "it has no geometry: no position, orientation or pixel size": not has_geometry,
        "it is a localiser": "LOCALIZER" in image_type,
        "it is a mosaic; convert it with dcm2niix": "MOSAIC" in image_type,
        "it is a screen capture": kind.startswith(_SECONDARY_CAPTURE) and "SCREEN" in image_type,
        "it has text burned into its pixels": header.get("BurnedInAnnotation") == "YES",
    }
    return next((reason for reason, holds in reasons.items() if holds), "")


def value_in(header: Any, frame: int, keyword: str) -> Any:
    """A frame's value: its own, else the one that all frames share, else the header's."""
    if keyword in _GROUPS:
        group, inner = _GROUPS[keyword]
        for holder, index in ((0x52009230, frame), (0x52009229, 0)):  # per frame, and shared
            items = header[holder].value if holder in header else ()
            found = items[index].get(group) if items else None
            if found and (value := found[0].get(inner or keyword)) is not None:
                return value
    return header.get(keyword)


def _frames(header: Any) -> tuple[Frame, ...]:
    """The planes of a file, or none if it does not say where every one of them lies."""
    count = int(header.get("NumberOfFrames") or 1)
    if count > 1 and len(header.get("PerFrameFunctionalGroupsSequence", ())) != count:
        return ()
    frames = []
    for index in range(count):
        position, orientation, spacing = (
            tuple(map(float, value_in(header, index, keyword) or ()))
            for keyword in ("ImagePositionPatient", "ImageOrientationPatient", "PixelSpacing")
        )
        if (len(position), len(orientation), len(spacing)) != (3, 6, 2):
            return ()
        slope = float(value_in(header, index, "RescaleSlope") or 1)
        intercept = float(value_in(header, index, "RescaleIntercept") or 0)
        frames.append(Frame(index, position, orientation, spacing, slope, intercept))
    return tuple(frames)


def referenced_series(mask: DicomFile) -> list[str]:
    """The series that a mask says it was drawn on."""
    with parsing():
        header = read_dataset(mask.path, with_pixels=False)
        items = list(header.get("ReferencedSeriesSequence", ()))
        for frame in header.get("ReferencedFrameOfReferenceSequence", ()):
            for study in frame.get("RTReferencedStudySequence", ()):
                items += study.get("RTReferencedSeriesSequence", ())
        return [str(item.get("SeriesInstanceUID")) for item in items]
