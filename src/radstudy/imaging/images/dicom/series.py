"""A DICOM series as one image."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from radstudy.cohort.problems import ASIDE
from radstudy.imaging.images.acquisition import Acquisition, from_dicom
from radstudy.imaging.images.dicom.completeness import require_all_slices
from radstudy.imaging.images.dicom.files import DicomFile, dicom_files, frame_headers
from radstudy.imaging.images.dicom.grouping import Slice, by_series, main_stack
from radstudy.imaging.images.dicom.header import Header
from radstudy.imaging.images.dicom.pixels import stored_pixels
from radstudy.imaging.images.dicom.planes import (
    ROUNDING,
    distinct_planes,
    frame_grid,
    frame_heights,
)
from radstudy.imaging.images.dicom.values import AS_STORED, real_values
from radstudy.imaging.images.dicom.volumes import deal_volumes, described
from radstudy.imaging.images.grid import DicomIdentity
from radstudy.imaging.images.stored import DAMAGED, StoredImage, no_voxel_size
from radstudy.imaging.images.structures import name_matches
from radstudy.runtime.arrays import Array, Floats
from radstudy.runtime.cache import digest
from radstudy.runtime.errors import RadstudyError, listing
from radstudy.runtime.files import read_bytes


class DicomSeries(StoredImage):
    """Slices in the order of their positions. Several at every position are several volumes."""

    def __init__(self, files: Sequence[DicomFile]) -> None:
        stack, self.left_out = main_stack(files)
        frames, first = [frame for _, frame in stack], stack[0].file
        normal, heights = frame_heights(frames)
        planes, slices = distinct_planes(heights)
        volumes = deal_volumes(frames, slices, planes)
        _require_even(planes)
        order = np.lexsort((slices, volumes))  # in which nothing depends on the files' own
        self._places = {stack[n].frame: (volumes[n], slices[n]) for n in order}
        self.firsts: list[Slice] = [stack[n] for n in order[:: len(planes)]]  # of each volume
        self._files = list(dict.fromkeys(stack[n].file for n in order))

        positions = np.array([frame.position for frame in frames])
        lowest, highest = order[0], order[len(planes) - 1]
        if len(planes) > 1:
            step = (positions[highest] - positions[lowest]) / (len(planes) - 1)
        elif first.slice_spacing:
            step = normal * first.slice_spacing
        else:
            raise no_voxel_size("its only slice has no thickness")
        grid = frame_grid(frames[lowest], step, len(planes), first.shape)
        astray = positions - positions[lowest] - np.outer(slices, step)
        sideways = np.linalg.norm(astray - np.outer(astray @ normal, normal), axis=1)
        if sideways.max() > ROUNDING * grid.spacing[1:].min():
            raise RadstudyError(f"its slices are out of line, by up to {sideways.max():.1f} mm")
        super().__init__(grid, len(self.firsts), 2)
        require_all_slices(
            self._headers[0], [frames[n] for n in order], len(planes), len(self._files)
        )

        self._is_lossy = any(file.is_lossy for file in self._files)
        if self._is_lossy:
            self.notes += ("it was compressed with loss, which alters its texture",)
        if self.left_out:
            names = "".join(f"{ASIDE}{file.path.name}" for file in self.left_out)
            self.notes += (f"pictures that are not among its slices were left out{names}",)
        self.identity = DicomIdentity(
            first.patient,
            first.frame_of_reference,
            frozenset(file.series for file in files),
            frozenset(file.instance for file in files),
        )

    @cached_property
    def _headers(self) -> list[Header]:
        """Of the first slice of each volume."""
        by_file = {file: frame_headers(file) for file in {file for file, _ in self.firsts}}
        return [by_file[file][frame.index] for file, frame in self.firsts]

    def acquisition(self, channel: int | None = None) -> Acquisition:
        return from_dicom(self._headers[channel or 0], self._is_lossy)

    def channel_names(self) -> list[str]:
        return described([frame.traits for _, frame in self.firsts])

    def digest(self) -> str:
        return digest(*(digest(read_bytes(file.path)) for file in self._files))

    def _load(self) -> Array:
        is_scaled = any(frame.value_maps != AS_STORED for frame in self._places)
        volumes: Array | None = None
        for file in self._files:
            try:
                pixels = stored_pixels(file)
            except RadstudyError as error:
                raise RadstudyError(
                    f"one of its files is unreadable: {error}{ASIDE}{file.path}"
                ) from error
            dtype = np.dtype(float) if is_scaled else pixels.dtype.newbyteorder("=")
            if volumes is None:
                volumes = np.empty((self.volume_count, *self.grid.shape), dtype)
            volumes = volumes.astype(np.promote_types(volumes.dtype, dtype), copy=False)
            for frame, plane in zip(file.frames, pixels, strict=True):
                if frame in self._places:
                    values = real_values(plane, frame.value_maps) if is_scaled else plane
                    volumes[self._places[frame]] = values
        assert volumes is not None
        return volumes


def _require_even(planes: Floats) -> None:
    gaps = np.diff(planes)
    if len(gaps) < 2:
        return
    usual = np.sort(gaps)[(len(gaps) - 1) // 2]
    if len(wide := np.flatnonzero(gaps > 1.5 * usual)):
        found = listing(
            f"{gaps[n]:.1f} mm between {planes[n]:.1f} and {planes[n + 1]:.1f} mm" for n in wide
        )
        raise RadstudyError(
            f"a slice is missing: slices are {usual:.3g} mm apart, but there is a gap of {found}. "
            "Export the series again."
        )
    if np.abs(planes - np.linspace(planes[0], planes[-1], len(planes))).max() > ROUNDING * usual:
        raise RadstudyError(
            f"its slices are unevenly spaced, from {gaps.min():.2f} to {gaps.max():.2f} mm"
        )


def scan_of(series: Sequence[DicomFile], neighbours: Sequence[DicomFile]) -> DicomSeries:
    """The scan in a series, which may also hold a localiser. A damaged neighbour may be a slice."""
    folders = {file.path.parent for file in series if not file.no_scan}
    if not folders:
        raise RadstudyError(series[0].no_scan)
    for file in neighbours:
        if file.damaged and file.path.parent in folders:
            raise RadstudyError(f"one of its files is unreadable: {DAMAGED}{ASIDE}{file.path}")
    return DicomSeries(series)


def open_series(path: Path, wanted: Sequence[int | str] = ()) -> DicomSeries:
    """The only series in a folder, the one that is `wanted`, or the one that a file is part of."""
    files = found = dicom_files(path)
    if not found:
        raise RadstudyError("it holds no DICOM files")
    given = found[0]
    if path.is_file() and not given.no_scan and (len(given.frames) == 1 or given.concatenation):
        files = dicom_files(path.parent, below=False)
        found = next(s for s in by_series(files) if any(file.path == path for file in s))
    scans = [series for series in by_series(found) if not series[0].no_scan]
    if not scans:
        raise RadstudyError(
            "it holds no scan that can be measured: "
            f"{listing(dict.fromkeys(f.no_scan for f in found))}"
        )
    chosen = [scan for scan in scans if not wanted or any(_is_wanted(scan[0], w) for w in wanted)]
    if len(chosen) == 1:
        return scan_of(chosen[0], files)
    listed = "".join(
        f"{ASIDE}series {scan[0].number} '{scan[0].description}', "
        f"{sum(len(f.frames) for f in scan)} slices"
        for scan in chosen or scans
    )
    if not wanted:
        raise RadstudyError(
            f"it holds several series ({len(scans)}). Choose one with 'series', by its number or "
            f"description.{listed}"
        )
    raise RadstudyError(
        f"{len(chosen)} of its series match 'series', but exactly one must.{listed}"
    )


def lacks_series(path: Path, wanted: Sequence[int | str]) -> bool:
    """Whether a sound DICOM folder has no such series. Any fault is left for `open_series`."""
    try:
        files = dicom_files(path) if path.is_dir() else []
    except (RadstudyError, OSError):
        return False
    may_be_it = (file.damaged or _is_wanted(file, one) for file in files for one in wanted)
    return bool(files) and not any(may_be_it)


def _is_wanted(file: DicomFile, wanted: int | str) -> bool:
    return (
        file.number == wanted if isinstance(wanted, int) else name_matches(file.description, wanted)
    )
