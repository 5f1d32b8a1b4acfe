"""`radstudy segment`: a draft tumour mask from a box, for a person to correct."""

import warnings
from collections.abc import Sequence
from os import PathLike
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
from radstudy.runtime.files import AnyPath, staged_folder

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
    if output is not None:
        _require_new_nifti(Path(output), [image, flair])
    scans = [as_image(image)]
    within = _as_box(box, scans[0].grid.shape)
    if flair is not None:
        scans.append(_registered(as_image(flair), scans[0]))
    labels = draft_labels(scans[0], within, method, threshold, None if flair is None else scans[1])
    if output is not None:
        with staged_folder(Path(output).parent) as staged:
            write_nifti(labels, staged / Path(output).name)
            save_picture(_picture(scans, labels), staged / picture_path(Path(output)).name)
    return labels


def picture_path(mask: Path) -> Path:
    return mask.with_name(mask.name.removesuffix(".gz")).with_suffix(".png")


def _require_new_nifti(output: Path, sources: Sequence[Any]) -> None:
    if not output.name.endswith((".nii", ".nii.gz")):
        raise RadstudyError(f"the mask is written as NIfTI, so {output.name} must end in .nii.gz")
    paths = [Path(source) for source in sources if isinstance(source, str | PathLike)]
    if output.exists() and any(path.exists() and output.samefile(path) for path in paths):
        raise RadstudyError(f"the mask would overwrite the scan {output.name}. Name another file.")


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
