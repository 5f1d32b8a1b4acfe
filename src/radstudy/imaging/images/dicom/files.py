"""What the headers of DICOM files say. File names and their order mean nothing."""

import re
import struct
import warnings
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from radstudy.imaging.images.dicom.header import (
    Header,
    PixelPlace,
    read_header,
    require_small_enough,
)
from radstudy.imaging.images.dicom.traits import (
    Timing,
    Traits,
    read_timing,
    read_traits,
    volume_dimensions,
)
from radstudy.imaging.images.dicom.values import ValueMap, value_maps
from radstudy.imaging.images.sequence_kinds import Stated, Verdict, judge_sequence
from radstudy.imaging.images.stored import DAMAGED
from radstudy.runtime.errors import RadstudyError

MASK_MODALITIES = ("RTSTRUCT", "SEG")
NO_GEOMETRY = "it has no geometry: no position, orientation or pixel size"

_SCAN_CLASSES = [  # MR, CT and parametric maps
    f"1.2.840.10008.5.1.4.1.1.{kind}" for kind in ("4", "4.1", "4.4", "2", "2.1", "2.2", "30")
]
_DIRECTORY = "1.2.840.10008.1.3.10"
_SECONDARY_CAPTURE = "1.2.840.10008.5.1.4.1.1.7"
_ALWAYS_LOSSY = [f"1.2.840.10008.1.2.4.{kind}" for kind in (50, 51)]  # JPEG
_MAYBE_LOSSY = [f"1.2.840.10008.1.2.4.{kind}" for kind in (81, 91, 203)]  # JPEG-LS, JPEG 2000


@dataclass(frozen=True, eq=False)
class Frame:
    """One plane of pixels."""

    index: int  # within its file
    position: tuple[float, ...]  # of its first pixel
    orientation: tuple[float, ...]  # along a row, and then down a column
    pixel_spacing: tuple[float, ...]  # between rows, and then between columns
    value_maps: tuple[ValueMap, ...]
    traits: Traits
    timing: Timing
    place_in_stack: int  # from 1, or 0 if it is not stated


class Person(NamedTuple):
    """What tells two people with one patient id apart, as lower-case words."""

    issuer: tuple[str, ...] = ()
    name: tuple[str, ...] = ()
    birth_date: tuple[str, ...] = ()
    sex: tuple[str, ...] = ()


_NOBODY = Person()


class Encoding(NamedTuple):
    """How a file stores its pixels."""

    syntax: str
    bits_allocated: int
    bits_stored: int
    is_signed: bool
    place: PixelPlace | None


@dataclass(frozen=True, eq=False)
class DicomFile:
    """Much of this may identify a patient."""

    path: Path
    series: str = ""
    instance: str = ""
    modality: str = ""
    number: int = 0  # of the series
    description: str = ""
    image_type: str = ""
    patient: str = ""
    person: Person = _NOBODY
    study: str = ""
    frame_of_reference: str = ""
    when: str = ""
    concatenation: str = ""  # shared by the files over which one enhanced image is spread
    shape: tuple[int, ...] = ()  # rows and columns
    frames: tuple[Frame, ...] = ()
    slice_spacing: float = 0.0  # as declared, or else the thickness
    encoding: Encoding | None = None
    is_lossy: bool = False
    no_scan: str = ""  # why it is not part of a scan
    damaged: bool = False

    def judge(self, traits: Traits) -> Verdict:
        """Which sequence its frames with these traits are."""
        if self.modality not in ("MR", "OT", ""):
            return Verdict()
        stated = Stated(*(getattr(traits, name) for name in Stated._fields))
        return judge_sequence(self.description, stated)


@contextmanager
def parsing() -> Iterator[None]:
    """Values are parsed on first use, and pydicom warns of harmless slips by quoting them."""
    from pydicom.errors import BytesLengthException, InvalidDicomError

    malformed = (ValueError, TypeError, LookupError, AttributeError, NotImplementedError)
    cut_short = (
        BytesLengthException,
        InvalidDicomError,
        EOFError,
        OSError,
        struct.error,
        zlib.error,
        RecursionError,
    )
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except (*malformed, *cut_short) as error:
        raise RadstudyError(DAMAGED) from error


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
    require_small_enough(size)
    try:
        with parsing():
            return _from_header(path, *read_header(path))
    except RadstudyError as error:
        if str(error) != DAMAGED:
            raise
        return DicomFile(path, no_scan="it is damaged", damaged=True)


def _from_header(path: Path, header: Header, pixels: PixelPlace | None) -> DicomFile:
    text = header.text
    kind = text("MediaStorageSOPClassUID") or text("SOPClassUID")
    rows, columns, bits = (int(header.number(k) or 0) for k in ("Rows", "Columns", "BitsAllocated"))
    has_pixels = bool(rows and columns and bits)
    is_whole = has_pixels or (kind not in _SCAN_CLASSES and text("SeriesInstanceUID"))
    if not is_whole and kind != _DIRECTORY:
        raise EOFError
    views = header.frames()
    frames = _frames(header, views) if has_pixels else ()
    spacing = views[0].number("SpacingBetweenSlices") or views[0].number("SliceThickness")
    syntax, lossy = text("TransferSyntaxUID"), text("LossyImageCompression")
    name, born = text("PatientName"), text("PatientBirthDate")
    return DicomFile(
        path,
        series=text("SeriesInstanceUID"),
        instance=text("SOPInstanceUID"),
        modality=text("Modality"),
        number=int(header.number("SeriesNumber") or 0),
        description=text("SeriesDescription") or text("ProtocolName"),
        image_type=text("ImageType"),
        patient=text("PatientID") or f"{name} {born}".strip(),
        person=_person(text("IssuerOfPatientID"), name, born, text("PatientSex").strip("OU")),
        study=text("StudyInstanceUID"),
        frame_of_reference=text("FrameOfReferenceUID"),
        when=f"{text('StudyDate')} {text('StudyTime')}".strip(),
        concatenation=text("ConcatenationUID"),
        shape=(rows, columns) if has_pixels else (),
        frames=frames,
        slice_spacing=abs(spacing or 0.0),
        encoding=Encoding(
            syntax,
            bits,
            int(header.number("BitsStored") or bits),
            bool(header.number("PixelRepresentation")),
            pixels,
        ),
        is_lossy=lossy == "01" or syntax in _ALWAYS_LOSSY or (syntax in _MAYBE_LOSSY and not lossy),
        no_scan=_why_no_scan(header, kind, has_pixels, frames),
    )


@lru_cache(maxsize=64)
def _person(*fields: str) -> Person:
    return Person(*(tuple(re.findall(r"[^\W_]+", field.casefold())) for field in fields))


def _why_no_scan(header: Header, kind: str, has_pixels: bool, frames: tuple[Frame, ...]) -> str:
    image_type, modality = header.text("ImageType"), header.text("Modality")
    shades = header.text("PhotometricInterpretation")
    in_colour = header.number("SamplesPerPixel") not in (None, 1) or "COLOR" in shades
    has_real_values = modality == "CT" or all(f.value_maps[0].is_real_world for f in frames)
    reasons = {
        "it is a mask": modality in MASK_MODALITIES,
        "it is no image": not has_pixels or modality == "RTDOSE",
        "it is a picture in colour": in_colour,
        NO_GEOMETRY: not frames,
        "it is a localiser": "LOCALIZER" in image_type,
        "it is a mosaic; convert it with dcm2niix": "MOSAIC" in image_type,
        "it is a screen capture": kind.startswith(_SECONDARY_CAPTURE) and "SCREEN" in image_type,
        "it has text burned into its pixels": header.text("BurnedInAnnotation") == "YES",
        "it is shown inverted (MONOCHROME1), so high values may mean low signal; export it as "
        "MONOCHROME2": shades == "MONOCHROME1" and not has_real_values,
    }
    return next((reason for reason, holds in reasons.items() if holds), "")


def _frames(header: Header, views: list[Header]) -> tuple[Frame, ...]:
    """The planes of a file, or none if it does not say where every one of them lies."""
    if len(views) != (header.number("NumberOfFrames") or 1):
        return ()
    frames, dimensions = [], volume_dimensions(header)
    for index, view in enumerate(views):
        position, orientation, spacing = map(
            view.numbers, ("ImagePositionPatient", "ImageOrientationPatient", "PixelSpacing")
        )
        if (len(position), len(orientation), len(spacing)) != (3, 6, 2) or not min(spacing) > 0:
            return ()
        acquired = read_traits(view), read_timing(view, dimensions)
        place = int(view.number("InStackPositionNumber") or 0)
        frames.append(
            Frame(index, position, orientation, spacing, value_maps(view), *acquired, place)
        )
    return tuple(frames)


def frame_headers(file: DicomFile) -> list[Header]:
    """The header as each frame sees it. Headers are large, so they are read again, not kept."""
    with parsing():
        return read_header(file.path)[0].frames()
