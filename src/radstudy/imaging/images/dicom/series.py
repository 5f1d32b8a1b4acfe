"""A DICOM series as one image."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from radstudy.cohort.problems import ASIDE
from radstudy.imaging.images.dicom.files import DicomFile, dicom_files
from radstudy.imaging.images.dicom.pixels import stored_pixels
from radstudy.imaging.images.dicom.planes import (
    ROUNDING,
    distinct_planes,
    frame_grid,
    frame_heights,
)
from radstudy.imaging.images.grid import DicomIdentity
from radstudy.imaging.images.stored import DAMAGED, StoredImage
from radstudy.imaging.images.structures import name_matches
from radstudy.runtime.arrays import Array, Floats, Ints
from radstudy.runtime.cache import digest
from radstudy.runtime.errors import RadstudyError, listing
from radstudy.runtime.files import read_bytes


class DicomSeries(StoredImage):
    """Slices in the order of their positions. Several at every position are several volumes."""

    def __init__(self, files: Sequence[DicomFile]) -> None:
        self.files = sorted(files, key=lambda file: (file.order, file.instance))
        first = self.files[0]
        if len({file.shape for file in files}) > 1:
            raise RadstudyError("its slices differ in size")
        frames = [frame for file in self.files for frame in file.frames]
        normal, heights = frame_heights(frames)
        planes, self._slices = distinct_planes(heights)
        copies = len({file.instance or file.path for file in files}) < len(files)
        volume_count = _volume_count(planes, self._slices, copies)
        _require_even(planes)
        positions = np.array([frame.position for frame in frames])
        lowest, highest = int(heights.argmin()), int(heights.argmax())
        step = normal * (first.slice_spacing or 1.0)
        if len(planes) > 1:
            step = (positions[highest] - positions[lowest]) / (len(planes) - 1)
        grid = frame_grid(frames[lowest], step, len(planes), first.shape)
        astray = positions - positions[lowest] - np.outer(self._slices, step)
        sideways = np.linalg.norm(astray - np.outer(astray @ normal, normal), axis=1)
        if sideways.max() > ROUNDING * grid.spacing[1:].min():
            raise RadstudyError(f"its slices are out of line, by up to {sideways.max():.1f} mm")
        self._is_scaled = any((frame.slope, frame.intercept) != (1, 0) for frame in frames)
        super().__init__(grid, volume_count, 2)
        self.acquisition = first.acquisition
        self.identity = DicomIdentity(
            first.patient,
            first.frame_of_reference,
            frozenset(file.series for file in files),
            frozenset(file.instance for file in files),
        )

    def digest(self) -> str:
        return digest(*(digest(read_bytes(file.path)) for file in self.files))

    def _load(self) -> Array:
        volumes: Array | None = None
        filled, slices = np.zeros(self.grid.shape[0], int), iter(self._slices)
        for file in self.files:
            try:
                pixels = stored_pixels(file)
            except RadstudyError as error:
                raise RadstudyError(
                    f"one of its files is unreadable: {error}{ASIDE}{file.path}"
                ) from error
            dtype = np.dtype(float) if self._is_scaled else pixels.dtype.newbyteorder("=")
            if volumes is None:
                volumes = np.empty((self.volume_count, *self.grid.shape), dtype)
            volumes = volumes.astype(np.promote_types(volumes.dtype, dtype), copy=False)
            for frame, plane in zip(file.frames, pixels, strict=True):
                place = next(slices)
                scaled = (
                    plane * np.float64(frame.slope) + frame.intercept if self._is_scaled else plane
                )
                volumes[filled[place], place] = scaled
                filled[place] += 1
        assert volumes is not None
        return volumes


def _volume_count(planes: Floats, slices: Ints, has_copies: bool) -> int:
    counts = np.bincount(slices)
    usual = 1 if has_copies and counts.min() > 1 else int(np.bincount(counts).argmax())
    if (counts > usual).any():
        doubled = listing(f"{height:.1f}" for height in planes[counts > usual])
        raise RadstudyError(
            f"a slice is doubled: there are duplicates at {doubled} mm. Remove them."
        )
    if (counts < usual).any():
        lacking = listing(f"{height:.1f}" for height in planes[counts < usual])
        raise RadstudyError(f"a slice is missing at {lacking} mm from one of its {usual} volumes")
    return usual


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


def by_series(files: Iterable[DicomFile]) -> list[list[DicomFile]]:
    """The files of each series, in the order of acquisition."""
    series: dict[str, list[DicomFile]] = {}
    for file in files:
        series.setdefault(file.series, []).append(file)
    return sorted(
        series.values(), key=lambda files: (files[0].when, files[0].number, files[0].series)
    )


def scan_of(series: Sequence[DicomFile], neighbours: Iterable[DicomFile]) -> DicomSeries:
    """The scan in a series, which may also hold a localiser. A damaged neighbour may be a slice."""
    files = [file for file in series if not file.no_scan]
    if not files:
        raise RadstudyError(series[0].no_scan)
    folders = {file.path.parent for file in files}
    for file in neighbours:
        if file.damaged and file.path.parent in folders:
            raise RadstudyError(f"one of its files is unreadable: {DAMAGED}{ASIDE}{file.path}")
    return DicomSeries(files)


def open_series(path: Path, wanted: Sequence[int | str] = ()) -> DicomSeries:
    """The only series in a folder, the one that is `wanted`, or the one that a file is part of."""
    files = found = dicom_files(path)
    if not found:
        raise RadstudyError("it holds no DICOM files")
    if path.is_file() and len(found[0].frames) == 1 and not found[0].no_scan:
        files = dicom_files(path.parent, below=False)
        found = [file for file in files if file.series == found[0].series]
    scans = by_series(file for file in found if not file.no_scan)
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


def _is_wanted(file: DicomFile, wanted: int | str) -> bool:
    return (
        file.number == wanted if isinstance(wanted, int) else name_matches(file.description, wanted)
    )
