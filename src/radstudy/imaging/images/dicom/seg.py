"""DICOM SEG (PS3.3 C.8.20): frames in any order, and only where a segment has voxels."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from radstudy.imaging.images.dicom.files import (
    DicomFile,
    Frame,
    parsing,
)
from radstudy.imaging.images.dicom.header import Header, read_header
from radstudy.imaging.images.dicom.pixels import stored_pixels
from radstudy.imaging.images.dicom.planes import (
    are_whole,
    distinct_planes,
    frame_grid,
    frame_heights,
    slice_step,
    thickness_of,
)
from radstudy.imaging.images.dicom.references import require_belonging
from radstudy.imaging.images.grid import Grid, Image, mapped
from radstudy.imaging.images.space import Space
from radstudy.imaging.images.stored import require_within_limits
from radstudy.imaging.images.structures import PROBABILITY_MAP, Mask, Structure, tight
from radstudy.runtime.arrays import Array, Floats, Ints
from radstudy.runtime.errors import RadstudyError

_BACKGROUND_CODE = "125040"  # of the scheme DCM


def read_seg(file: DicomFile, space: Space) -> Mask:
    if not file.frames:
        raise RadstudyError("it does not say where its frames lie")
    require_within_limits((1, *file.shape), len(file.frames))
    with parsing():
        header = read_header(file.path)[0]
        kind, frames = header.text("SegmentationType"), header.frames()
        names = {
            int(segment.numbers("SegmentNumber")[0]): segment.text("SegmentLabel")
            for segment in header.items("SegmentSequence")
            if kind != "LABELMAP" or not _is_background(segment, header)
        }
        owners = [frame.number("ReferencedSegmentNumber") for frame in frames]
        certain = header.number("MaximumFractionalValue")
        reader = _Segments(
            file,
            space.grids,
            cache(partial(stored_pixels, file)),
            is_label_map=kind == "LABELMAP",
            certain=None if kind != "FRACTIONAL" else (int(certain),) if certain else (1, 255),
            states_spacing=bool(frames[0].number("SpacingBetweenSlices")),
        )
    notes = require_belonging(file, header, space)
    if not reader.is_label_map and len(names) > 1 and None in owners:
        raise RadstudyError("it does not say which segment each frame belongs to")
    structures = []
    for number, name in names.items():
        own = [
            frame
            for frame, owner in zip(file.frames, owners, strict=True)
            if reader.is_label_map or owner in (number, None)
        ]
        structures.append(Structure(number, name, cache(partial(reader.draw, number, own))))
    return Mask(structures, notes, numbered_freely=not reader.is_label_map)


def _is_background(segment: Header, header: Header) -> bool:
    """A label map's background is the Pixel Padding Value, or else a segment described as such."""
    if (padding := header.number("PixelPaddingValue")) is not None:
        return segment.number("SegmentNumber") == padding
    codes = [code.text("CodeValue") for code in segment.items("SegmentedPropertyTypeCodeSequence")]
    return _BACKGROUND_CODE in codes or segment.text("SegmentLabel").casefold() == "background"


@dataclass(frozen=True, eq=False)
class _Segments:
    """Draws each segment of a file from its own frames."""

    file: DicomFile
    images: Sequence[Grid]
    pixels: Callable[[], Array]
    is_label_map: bool
    certain: tuple[int, ...] | None  # of a fractional SEG, the values that mean a whole voxel
    states_spacing: bool  # and not only a thickness, which may differ from it

    def draw(self, number: int, frames: Sequence[Frame]) -> Image | None:
        if not frames:
            return None
        grid, slices = self._placed(frames)
        voxels, levels = np.zeros(grid.shape, dtype=bool), set()
        for frame, place in zip(frames, slices, strict=True):
            values = self.pixels()[frame.index]
            inside = values == number if self.is_label_map else values != 0
            voxels[place] |= inside
            levels.update(np.unique(values[inside]).tolist())
        if len(levels) > 1 or (self.certain and not levels <= set(self.certain)):
            raise RadstudyError(PROBABILITY_MAP)
        return tight(Image(voxels, grid))

    def _placed(self, frames: Sequence[Frame]) -> tuple[Grid, Ints]:
        """A grid for the frames, and the slice of each."""
        normal, heights = frame_heights(frames)
        planes = distinct_planes(heights)[0]
        thickness = self._thickness(normal, planes)
        if steps := round(float(planes[-1] - planes[0]) / thickness):
            thickness = float(planes[-1] - planes[0]) / steps  # finer than a rounded figure
        first = frames[int(heights.argmin())]
        grid = frame_grid(first, normal * thickness, steps + 1, self.file.shape)
        require_within_limits(grid.shape, 1)
        places = mapped(np.linalg.inv(grid.affine), np.array([frame.position for frame in frames]))
        if not are_whole(places) or places[:, 1:].round().any():
            raise RadstudyError("its frames do not lie on one regular grid")
        return grid, places[:, 0].round().astype(int)

    def _thickness(self, normal: Floats, planes: Floats) -> float:
        """The spacing that the file states, held against its planes and the scans' slices."""
        stated = self.file.slice_spacing
        steps = [step for image in self.images if (step := slice_step(image, normal, planes))]
        for step in steps:
            if np.isclose(step, stated, rtol=0.01):
                return step
        fits = stated > 0 and are_whole(np.diff(planes) / stated)
        # A writer that was given no spacing puts 1 mm, so a scan's thicker slices come first.
        if fits and (stated > steps[0] if steps else self.states_spacing):
            return stated
        return thickness_of(planes, np.ones(len(planes) - 1, bool), steps[0] if steps else stated)
