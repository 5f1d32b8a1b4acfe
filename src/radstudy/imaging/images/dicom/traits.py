"""What a DICOM frame's header says was acquired, in the standard's elements and the makers' own."""

import re
from typing import Any, NamedTuple

from radstudy.imaging.images.dicom.header import Header, Private
from radstudy.imaging.images.sequence_kinds import names_an_agent

_COMPONENTS = ("magnitude", "phase", "real", "imaginary")  # in the order of GE's codes
_COMPONENT_WORDS = {
    word: name for name in _COMPONENTS for word in (name.upper(), name[0].upper())
} | {"PHASE MAP": "phase"}
_GE_COMPONENT = Private("GEMS_PARM_01", 0x43, 0x2F, b"SS")
_B_VALUES = (
    "DiffusionBValue",
    Private("SIEMENS MR HEADER", 0x19, 0x0C, b"IS"),
    Private("GEMS_PARM_01", 0x43, 0x39, b"IS"),
    Private("Philips Imaging DD 001", 0x2001, 0x03, b"FL"),
)
_GE_B_OFFSET = 1e9  # which some GE scanners add to the b-value
_DIRECTIONS = ("DiffusionGradientOrientation", Private("SIEMENS MR HEADER", 0x19, 0x0E, b"FD"))
_DIRECTIONS_BY_AXIS = (
    [Private("GEMS_ACQU_01", 0x19, offset, b"DS") for offset in (0xBB, 0xBC, 0xBD)],
    [Private("Philips MR Imaging DD 001", 0x2005, offset, b"FL") for offset in (0xB0, 0xB1, 0xB2)],
)
_PHILIPS_GRADIENT_NUMBER = Private("Philips MR Imaging DD 005", 0x2005, 0x13, b"IS")
_PLACE_IN_STACK = ((0x20, 0x9056), (0x20, 0x9057), (0x20, 0x32), (0x20, 0x9113))


class Traits(NamedTuple):
    """The slices of one volume share all of these. Volumes are numbered in this order."""

    time_point: float | None
    echo_number: float | None
    echo_time: float | None  # times are in ms
    inversion_time: float | None
    repetition_time: float | None
    flip_angle: float | None
    contrast_agent: bool | None
    b_value: float | None
    component: str  # of the complex signal
    is_derived: bool
    image_type: tuple[str, ...]
    gradient_direction: tuple[float, ...]
    sequence_name: str
    weighting: str
    unit: str


class Timing(NamedTuple):
    """These may change from slice to slice, but can still tell repeats of a volume apart."""

    acquisition_number: float | None
    gradient_number: float | None
    dimension_index: tuple[float, ...] | None
    trigger_time: float | None
    acquisition_time: tuple[str, float] | None


def read_traits(frame: Header) -> Traits:
    words = (frame.text("FrameType") or frame.text("ImageType")).upper().split("\\")
    image_type = tuple(word.strip() for word in words if word)
    sequence_name = frame.text("SequenceName")
    b_value = frame.number(*_B_VALUES)
    if b_value is None and (named := re.search(r"_b(\d+)", sequence_name)):  # Siemens' ep_b1000t
        b_value = float(named[1])
    b_value = b_value and b_value % _GE_B_OFFSET
    units = [
        code.text("CodeValue")
        for mapping in frame.items("RealWorldValueMappingSequence")
        for code in mapping.items("MeasurementUnitsCodeSequence")
    ]
    return Traits(
        frame.number("TemporalPositionIndex", "TemporalPositionIdentifier"),
        frame.number("EchoNumbers"),
        frame.number("EffectiveEchoTime", "EchoTime"),
        frame.number("InversionTimes", "InversionTime"),
        frame.number("RepetitionTime"),
        frame.number("FlipAngle"),
        _contrast_agent(frame),
        b_value,
        _component(frame, image_type),
        "DERIVED" in image_type,
        image_type,
        _direction(frame) if b_value else (),
        sequence_name,
        frame.text("AcquisitionContrast"),
        " ".join(units),
    )


def _contrast_agent(frame: Header) -> bool | None:
    """Whether an agent had been given. A header that is silent does not show that none was."""
    if administered := frame.text("ContrastBolusAgentAdministered"):
        return administered == "YES"
    coded = frame.items("ContrastBolusAgentSequence")
    agent = (coded[0].text("CodeMeaning") or "coded") if coded else frame.text("ContrastBolusAgent")
    return names_an_agent(agent or frame.text("ContrastBolusIngredient")) or None


def _component(frame: Header, image_type: tuple[str, ...]) -> str:
    if (code := frame.number(_GE_COMPONENT)) in (1, 2, 3):
        return _COMPONENTS[int(code)]
    words = (frame.text("ComplexImageComponent"), *image_type[2:])
    return next((_COMPONENT_WORDS[w] for w in words if w in _COMPONENT_WORDS), "magnitude")


def _direction(frame: Header) -> tuple[float, ...]:
    by_axis = ([frame.number(key) for key in keys] for keys in _DIRECTIONS_BY_AXIS)
    found: Any = frame.numbers(*_DIRECTIONS) or next((v for v in by_axis if None not in v), ())
    return tuple(round(part, 3) + 0.0 for part in found)


def volume_dimensions(header: Header) -> list[int]:
    """Which dimensions of an enhanced file count its volumes, and not the slices of one."""
    return [
        place
        for place, item in enumerate(header.items("DimensionIndexSequence"))
        if item.numbers("DimensionIndexPointer") not in _PLACE_IN_STACK
    ]


def read_timing(frame: Header, dimensions: list[int]) -> Timing:
    indices = frame.numbers("DimensionIndexValues") if dimensions else ()
    moment = frame.text("FrameAcquisitionDateTime") or frame.text("AcquisitionDateTime")
    date = moment[:8] or frame.text("AcquisitionDate")
    clock = re.match(r"\d{6}(\.\d+)?", moment[8:] or frame.text("AcquisitionTime").replace(":", ""))
    return Timing(
        frame.number("FrameAcquisitionNumber", "AcquisitionNumber"),
        frame.number(_PHILIPS_GRADIENT_NUMBER),
        tuple(index for place, index in enumerate(indices) if place in dimensions) or None,
        frame.number("NominalCardiacTriggerDelayTime", "TriggerTime"),
        (date, float(clock[0])) if clock else None,
    )
