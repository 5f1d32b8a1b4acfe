"""`radstudy segment`: a draft tumour mask from a box, for a person to correct."""

import warnings
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, get_args

import numpy as np

from radstudy.imaging.images.grid import Box, Image, bounding_box
from radstudy.imaging.images.nifti import write_nifti
from radstudy.imaging.images.read import as_image, naming
from radstudy.imaging.preprocess.align import judged
from radstudy.imaging.preprocess.checks import outlines_on, save_picture
from radstudy.imaging.preprocess.register import already_registered, moved, register
from radstudy.imaging.preprocess.slices import VIEWS, plane, thickest_point
from radstudy.imaging.segmentation.labels import LABELS, Method, draft_labels
from radstudy.runtime.arrays import Array
from radstudy.runtime.errors import RadstudyError, suggestion
from radstudy.runtime.files import AnyPath
from radstudy.runtime.guard import NIFTI, output_file

_PIXELS = 400


def segment(
    image: Any,
    box: Sequence[int],
    output: AnyPath | None = None,
    *,
    flair: Any = None,
    method: Method | None = None,
    threshold: float | None = None,
) -> Image:
    """Outline the tumour within a box on a contrast-enhanced T1 scan.

    `image` and `flair` are paths, or SimpleITK or nibabel images. `box` is X0, Y0, Z0, X1, Y1, Z1:
    voxel indices from 0 in the file's order, with both ends included. The method is "graph", or
    "threshold", which a `threshold` in the scan's grey levels implies.

    The labels are 1 for necrosis, 4 for enhancing tumour and, given `flair`, 2 for oedema. They
    are written to `output` as NIfTI, with a picture beside it. The result can be given to
    `radstudy.extract` as a mask; its `voxels` are indexed (Z, Y, X).
    """
    method = method or ("graph" if threshold is None else "threshold")
    if method not in get_args(Method):
        raise RadstudyError(f"unknown method '{method}'. {suggestion(method, get_args(Method))}")
    if method == "graph" and threshold is not None:
        raise RadstudyError('a threshold goes with the method "threshold", not "graph"')
    with ExitStack() as stack:
        if output is not None:
            beside = [picture_path(Path(output))]
            staged = stack.enter_context(
                output_file("segment", output, NIFTI, beside=beside, reads=[image, flair])
            )
        scans = [as_image(image)]
        within = _as_box(box, scans[0].grid.shape)
        registered = None if flair is None else _registered(as_image(flair), scans[0])
        labels = draft_labels(scans[0], within, method, threshold, registered)
        if output is not None:
            write_nifti(labels, staged)
            shown = scans if registered is None else [*scans, registered]
            save_picture(_picture(shown, labels), picture_path(staged))
    return labels


def picture_path(mask: Path) -> Path:
    return (mask.with_suffix("") if mask.suffix.lower() == ".gz" else mask).with_suffix(".png")


def _as_box(corners: Sequence[int], shape: tuple[int, ...]) -> Box:
    if len(corners) != 6 or any(corner != int(corner) for corner in corners):
        raise RadstudyError("the box takes six whole numbers: X0,Y0,Z0,X1,Y1,Z1")
    box = []
    for axis, size, *ends in zip("XYZ", shape[::-1], corners[:3], corners[3:], strict=True):
        first, last = sorted(map(int, ends))
        if first < 0 or last >= size:
            raise RadstudyError(
                f"the box runs from {first} to {last} in {axis}, but the image from 0 to "
                f"{size - 1}. Give voxel indices from 0, not millimetres."
            )
        box.append(slice(first, last + 1))
    return tuple(box[::-1])


def _registered(flair: Image, scan: Image) -> Image:
    with naming("FLAIR"):
        found = already_registered(scan, flair) or register(scan, flair)
        check = judged(found, scan, flair, ("the image", "FLAIR"))
    if check.doubtful:
        warnings.warn(f"The {check.summary}. Check the oedema.", stacklevel=3)
    return moved(flair, found.motion)


def _picture(scans: Sequence[Image], labels: Image) -> Array:
    """Three views of each scan: the core in orange, its necrosis in blue, and oedema in green."""
    drawn = labels.crop(bounding_box(labels.voxels) or ())
    core = Image(np.isin(drawn.voxels, (LABELS["necrosis"], LABELS["enhancing"])), drawn.grid)
    parts = [Image(drawn.voxels == LABELS[name], drawn.grid) for name in ("necrosis", "oedema")]
    through = thickest_point(core)
    views = [plane(view, labels.grid, through, _PIXELS) for view in VIEWS]
    return np.vstack([outlines_on(scan, [core, *parts], views) for scan in scans])
