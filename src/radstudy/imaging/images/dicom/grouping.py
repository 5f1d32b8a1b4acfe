"""Which DICOM files are one series, and which of its frames are one stack of slices."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from radstudy.cohort.problems import ASIDE
from radstudy.imaging.images.dicom.files import MASK_MODALITIES, NO_GEOMETRY, DicomFile, Frame
from radstudy.runtime.arrays import Floats, Ints
from radstudy.runtime.errors import RadstudyError

_SAME_LAYOUT = 1e-3  # in direction cosines, and in mm of pixel size
_OTHER_PLANE = np.cos(np.radians(10))
_MOST_PICTURES = 3  # in other planes: one for each direction


class Slice(NamedTuple):
    file: DicomFile
    frame: Frame


def by_series(files: Iterable[DicomFile]) -> list[list[DicomFile]]:
    """The files of each series, in the order of acquisition. Those of a scan come first in it.

    Some anonymisers blank the series UID, or give each slice its own. Such loose slices go with
    the others that have their series' number and description.
    """
    by_uid: dict[Hashable, list[DicomFile]] = {}
    for file in sorted(files, key=lambda file: bool(file.no_scan)):
        by_uid.setdefault((file.patient, file.person, file.series or file.path), []).append(file)
    uses = Counter(uid for own in by_uid.values() for uid in _shared_uids(own[0]))
    series: list[list[DicomFile]] = []
    alike: dict[Hashable, list[list[DicomFile]]] = {}
    for own in by_uid.values():
        first = own[0]
        if first.no_scan:
            series.append(own)
            continue
        uids = [uid for uid in _shared_uids(first) if uses[uid] > 1]  # else made up for the slice
        label = first.patient, first.person, first.when[:8], first.number, first.description
        alike.setdefault((*label, first.modality, first.shape, *uids), []).append(own)
    for parts in alike.values():
        whole = [own for own in parts if not _is_loose(own)]
        if len(whole) > 1:
            series += whole
            parts = [own for own in parts if _is_loose(own)]
        series += [[file for own in parts for file in own]] if parts else []
    return sorted(series, key=lambda own: (own[0].when, own[0].number, own[0].series))


def _shared_uids(file: DicomFile) -> tuple[str, str]:
    return f"study {file.study}", f"frame {file.frame_of_reference}"


def _is_loose(files: Sequence[DicomFile]) -> bool:
    positions = {frame.position for file in files for frame in file.frames}
    return len(positions) == 1 or not files[0].series


def main_stack(files: Sequence[DicomFile]) -> tuple[list[Slice], list[DicomFile]]:
    """The slices of a series, and the files of any pictures that came with them.

    A reformatted series often begins with a picture, in another plane, of where its slices lie.
    """
    stack, *others = _by_layout(
        [Slice(file, frame) for file in files if not file.no_scan for frame in file.frames]
    )
    first = stack[0].file
    for file in files:
        is_like_a_slice = (file.shape, file.image_type) == (first.shape, first.image_type)
        if file.no_scan == NO_GEOMETRY and is_like_a_slice:
            raise RadstudyError(
                f"one of its slices cannot be placed: {NO_GEOMETRY}{_named([file])}"
            )
    odd = list(dict.fromkeys(file for other in others for file, _ in other))
    are_pictures = len(others) <= _MOST_PICTURES and all(
        _position_count(other) == 1 < _position_count(stack) - 1
        and abs(_normal(other) @ _normal(stack)) < _OTHER_PLANE
        for other in others
    )
    if not are_pictures:
        raise RadstudyError(
            "its slices differ in size, orientation or pixel size, as a localiser's do. Remove "
            f"those that do not belong.{_named(odd)}"
        )
    images = [file for file in files if file.shape and file.modality not in MASK_MODALITIES]
    return stack, odd + [file for file in images if file.no_scan]


def _by_layout(slices: Sequence[Slice]) -> list[list[Slice]]:
    """Slices of one size, orientation and pixel size, the largest group first."""
    layouts = np.array(
        [(*s.file.shape, *s.frame.orientation, *s.frame.pixel_spacing) for s in slices]
    )
    groups: list[Ints] = []
    left = np.arange(len(slices))
    while len(left) and len(groups) <= 2 * _MOST_PICTURES:
        is_alike = ~(np.abs(layouts[left] - layouts[left[0]]).max(axis=1) > _SAME_LAYOUT)
        groups.append(left[is_alike])
        left = left[~is_alike]
    groups += [left] if len(left) else []
    return [[slices[n] for n in group] for group in sorted(groups, key=len, reverse=True)]


def _position_count(slices: Sequence[Slice]) -> int:
    return len({frame.position for _, frame in slices})


def _normal(slices: Sequence[Slice]) -> Floats:
    return np.cross(*np.reshape(slices[0].frame.orientation, (2, 3)))


def _named(files: Sequence[DicomFile]) -> str:
    return "".join(f"{ASIDE}{file.path}" for file in files[:10])
