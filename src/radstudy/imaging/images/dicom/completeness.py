"""Notices slices lost from the end of a series, which leave no gap, by the counts in its header."""

import re
from collections.abc import Sequence

from radstudy.imaging.images.dicom.files import Frame
from radstudy.imaging.images.dicom.header import Header, Private
from radstudy.runtime.errors import RadstudyError

_SLICE_COUNTS = (
    "NumberOfSlices",
    Private("GEMS_RELA_01", 0x21, 0x4F, b"SS"),  # locations in acquisition
    Private("Philips Imaging DD 001", 0x2001, 0x18, b"SL"),  # number of slices
)
_SIEMENS_PROTOCOLS = (
    Private("SIEMENS CSA HEADER", 0x29, 0x20, b"OB"),
    Private("SIEMENS MR SDS 01", 0x21, 0x19, b"OB"),
)
_RESLICED = re.compile(r"REFORMAT|RESAMPLED|MPR|MIP|MNIP|PROJECTION")


def require_all_slices(
    header: Header, frames: Sequence[Frame], slices: int, file_count: int
) -> None:
    """Refuse a series that has fewer slices than its header counts.

    Makers count differently (GE's locations leave out interpolated slices), so one count that is
    met exactly settles it. A resliced series inherits the counts of its source, which say nothing.
    """
    traits, volumes = frames[0].traits, len(frames) // slices
    if file_count < (parts := header.number("InConcatenationTotalNumber") or 0):
        raise slices_missing(f"it has {file_count} of the {parts:.0f} files that its header counts")
    if _RESLICED.search(" ".join(traits.image_type)):
        return
    if len(frames) < (last := max(frame.place_in_stack for frame in frames)):
        raise slices_missing(
            f"it has {slices} slices, but one of them is number {last} of its stack"
        )
    counts = [header.number(key) or 0 for key in _SLICE_COUNTS]
    if not traits.is_derived:
        counts.append(_siemens_slices(header))
    images = header.number("ImagesInAcquisition") or 0  # of all volumes together
    has_other_volumes = (
        volumes > 1
        or traits.is_derived
        or traits.b_value
        or traits.component != "magnitude"
        or max(traits.echo_number or 0, header.number("NumberOfTemporalPositions") or 0) > 1
    )
    counts.append(slices if images and has_other_volumes and not images % slices else 0)
    counts.append(images / volumes)
    if slices not in counts and (fewest := min((n for n in counts if n > slices), default=0)):
        raise slices_missing(f"it has {slices} slices, but its header counts {fewest:.0f}")


def _siemens_slices(header: Header) -> int:
    """From the protocol, which Siemens embeds as text: slices, or slabs times their slices."""
    protocol = b"".join(header.raw(key) for key in _SIEMENS_PROTOCOLS)
    names = [rb"sSliceArray\.lSize"]
    names += [rb"sKSpace\.lImagesPerSlab"] if header.text("MRAcquisitionType") == "3D" else []
    count = 1
    for name in names:
        found = re.search(name + rb"\s*=\s*(\d{1,5})\b", protocol)
        count *= int(found[1]) if found else 0
    return count


def slices_missing(evidence: str) -> RadstudyError:
    return RadstudyError(
        f"slices are missing: {evidence}. Export the series again, whole. If they were left out "
        "on purpose, convert it to NIfTI with dcm2niix."
    )
