"""DICOM SEG: frames in any order, and only where a segment has voxels."""

from collections.abc import Callable
from functools import cache, partial

import numpy as np

from radstudy.imaging.images.dicom.files import DicomFile, frame_headers, parsing, read_dataset
from radstudy.imaging.images.dicom.pixels import stored_pixels
from radstudy.imaging.images.dicom.planes import (
    are_whole,
    distinct_planes,
    frame_grid,
    frame_heights,
    slice_step,
    thickness_of,
)
from radstudy.imaging.images.grid import Grid, Image, mapped
from radstudy.imaging.images.stored import require_within_limits
from radstudy.imaging.images.structures import Mask, Structure, tight
from radstudy.runtime.arrays import Array, Ints
from radstudy.runtime.errors import RadstudyError


def read_seg(file: DicomFile, image: Grid | None) -> Mask:
    if not file.frames:
        raise RadstudyError("it does not say where its frames lie")
    require_within_limits((1, *file.shape), len(file.frames))
    with parsing():
        header = read_dataset(file.path, with_pixels=False)
        names = {
            int(s.SegmentNumber): str(s.get("SegmentLabel", "")) for s in header.SegmentSequence
        }
        owners = [frame.number("ReferencedSegmentNumber") for frame in frame_headers(file)]
        is_label_map = header.get("SegmentationType") == "LABELMAP"
    grid, slices = _placed(file, image)
    pixels = cache(partial(stored_pixels, file))
    if not is_label_map and len(names) > 1 and None in owners:
        raise RadstudyError("it does not say which segment each frame belongs to")
    structures = []
    for number, name in names.items():
        own = {
            index: slices[index] for index, owner in enumerate(owners) if owner in (number, None)
        }
        draw = partial(_segment, pixels, own, number if is_label_map else None, grid)
        if number:  # 0 is a label map's background
            structures.append(Structure(number, name, cache(draw)))
    return Mask(structures)


def _placed(file: DicomFile, image: Grid | None) -> tuple[Grid, Ints]:
    """A grid for the frames, and the slice of each."""
    normal, heights = frame_heights(file.frames)
    planes = distinct_planes(heights)[0]
    thickness = slice_step(image, normal, planes)
    if thickness is None or not np.isclose(thickness, file.slice_spacing, rtol=0.01):
        thickness = thickness_of(planes, thickness or file.slice_spacing)
    if steps := round(float(planes[-1] - planes[0]) / thickness):
        thickness = float(planes[-1] - planes[0]) / steps  # finer than a header's rounded figure
    grid = frame_grid(file.frames[int(heights.argmin())], normal * thickness, steps + 1, file.shape)
    require_within_limits(grid.shape, 1)
    places = mapped(np.linalg.inv(grid.affine), np.array([frame.position for frame in file.frames]))
    if not are_whole(places) or places[:, 1:].round().any():
        raise RadstudyError("its frames do not lie on one regular grid")
    return grid, places[:, 0].round().astype(int)


def _segment(
    pixels: Callable[[], Array], slices: dict[int, int], label: int | None, grid: Grid
) -> Image | None:
    voxels, levels = np.zeros(grid.shape, dtype=bool), set()
    for index, place in slices.items():
        frame = pixels()[index]
        inside = frame != 0 if label is None else frame == label
        voxels[place] |= inside
        levels.update(np.unique(frame[inside]).tolist())
    if len(levels) > 1:
        raise RadstudyError("the segment holds fractions: it is a probability map. Threshold it.")
    return tight(Image(voxels, grid))
