"""`radstudy segment`: draft tumour masks, for a person to check and correct."""

import warnings
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, get_args, overload

from radstudy.imaging.images.grid import Box, Image
from radstudy.imaging.images.nifti import write_nifti
from radstudy.imaging.images.read import as_image, naming
from radstudy.imaging.preprocess.align import judged
from radstudy.imaging.preprocess.checks import save_picture
from radstudy.imaging.preprocess.register import already_registered, moved, register
from radstudy.imaging.segmentation.automatic import draft_automatically
from radstudy.imaging.segmentation.labels import BoxMethod, draft_labels
from radstudy.imaging.segmentation.picture import picture_of
from radstudy.imaging.segmentation.record import NO_TUMOUR, picture_path, record_path
from radstudy.imaging.segmentation.settings import DEFAULT_VIEWS
from radstudy.runtime.errors import NoTumourFound, RadstudyError, suggestion
from radstudy.runtime.files import AnyPath
from radstudy.runtime.guard import NIFTI, output_file
from radstudy.runtime.progress import cancellable
from radstudy.runtime.toml_file import is_study
from radstudy.runtime.workers import Workers

if TYPE_CHECKING:
    import pandas as pd

Method: TypeAlias = Literal["network", "graph", "threshold"]


@overload
def segment(
    image: Any, box: Sequence[int], output: AnyPath | None = None, **settings: Any
) -> Image: ...
@overload
def segment(image: Any, *, flair: Any, **settings: Any) -> Image: ...
@overload
def segment(image: Any, box: Any = None, output: AnyPath | None = None, **settings: Any) -> Any: ...
@cancellable
def segment(
    image: Any, box: Sequence[int] | None = None, output: AnyPath | None = None, **settings: Any
) -> "Image | pd.DataFrame":
    """Draft the tumour's mask on one scan, or each mask that a study lacks.

    The labels are 1 for necrosis, 4 for enhancing tumour and, given a FLAIR scan, 2 for oedema.
    A doubt about one scan's mask is a warning. If the network finds no tumour in it,
    `NoTumourFound` is raised.

    Parameters
    ----------
    image
        A contrast-enhanced T1 scan, as a path or a SimpleITK or nibabel image. Or a study.
    box
        X0, Y0, Z0, X1, Y1, Z1 round the tumour: voxel indices from 0 in the file's order, with
        both ends included. Without one, a network draws the mask.
    output
        The NIfTI file for one mask, which gets a picture beside it; or a CSV file for a study.
    **settings
        For one scan: `flair`, which the network needs, and `t1` and `t2` if there are any. The
        network takes `views`, 3 or 1, on `jobs` threads. With a box, `method` is "graph"; or
        "threshold", which a `threshold` in the scan's grey levels implies; or "network", which
        keeps the network's lesion in the box.

        For a study: `jobs`, `scheduler` and `progress`, as for every command. With `approve`, a
        list of ids or "all", those drafts are recorded as approved by a person, and nothing is
        drafted.

    Returns
    -------
    Image or DataFrame
        One scan's labels, which `extract` takes as a mask; their `voxels` are indexed (Z, Y, X).
        For a study, a table of its drafts, the doubtful ones first.

    Examples
    --------
    >>> scan = "radstudy-demo/images/synthetic-001_t1ce.nii.gz"
    >>> int(radstudy.segment(scan, box=(15, 20, 10, 56, 62, 52)).voxels.max())
    4
    """
    settings = {key: value for key, value in settings.items() if value is not None}
    settings.pop("progress", None)
    if not is_study(image):
        _refuse([key for key in ("approve", "scheduler") if key in settings], "a study file")
        return _segment_scan(image, box, output, **settings)
    from radstudy.study.commands.segment_study import segment_study

    for_scans = [key for key in settings if key not in ("approve", "jobs", "scheduler")]
    _refuse(for_scans + ["box"] * (box is not None), "one scan; a study has [images] and [mask]")
    return segment_study(image, output, **settings)


def _segment_scan(
    image: Any,
    box: Sequence[int] | None,
    output: AnyPath | None,
    *,
    flair: Any = None,
    t1: Any = None,
    t2: Any = None,
    method: Method | None = None,
    threshold: float | None = None,
    views: int | None = None,
    jobs: int | None = None,
) -> Image:
    method = _method(method, box, threshold)
    given = {"t1ce": image, "flair": flair, "t1": t1, "t2": t2}
    sources = {name: source for name, source in given.items() if source is not None}
    if method != "network":
        unused = [name for name in ("t1", "t2") if name in sources] + ["views"] * (
            views is not None
        )
        _refuse(unused, 'the method "network"')
    elif flair is None:
        raise RadstudyError(
            "the network needs a FLAIR scan as well (--flair). With the contrast-enhanced scan "
            "alone, give a box round the tumour (--box)."
        )
    if views not in (None, 1, 3):
        raise RadstudyError(f"views must be 1 or 3, not {views}")
    with ExitStack() as stack:
        staged = None
        if output is not None:
            beside = [picture_path(Path(output)), record_path(Path(output))]
            staged = stack.enter_context(
                output_file("segment", output, NIFTI, beside=beside, reads=sources.values())
            )
        scans = {name: as_image(source) for name, source in sources.items()}
        within = None if box is None else _as_box(box, scans["t1ce"].grid.shape)
        if method == "network":
            return _by_network(scans, within, views or DEFAULT_VIEWS, Workers(jobs), staged)
        assert within is not None
        return _by_box(scans, within, method, threshold, staged)


def _method(method: Method | None, box: Sequence[int] | None, threshold: float | None) -> Method:
    if method is None:
        method = "threshold" if threshold is not None else "network" if box is None else "graph"
    if method not in get_args(Method):
        raise RadstudyError(f"unknown method '{method}'. {suggestion(method, get_args(Method))}")
    if method != "threshold" and threshold is not None:
        raise RadstudyError(f'a threshold goes with the method "threshold", not "{method}"')
    if method != "network" and box is None:
        raise RadstudyError(f'the method "{method}" needs a box round the tumour (--box)')
    return method


def _refuse(keys: Sequence[str], home: str) -> None:
    if keys:
        raise RadstudyError(f"'{keys[0]}' goes with {home}")


def _by_network(
    scans: dict[str, Image], box: Box | None, views: int, workers: Workers, output: Path | None
) -> Image:
    from joblib import cpu_count

    draft = draft_automatically(scans, views, workers.jobs or cpu_count(), box)
    if draft.labels is None:
        where = "" if box is None else " that lies mostly in the box"
        doubts = "".join(f" Note that {doubt}." for doubt in draft.record.doubts)
        raise NoTumourFound(
            f"{NO_TUMOUR}{where}, so there is no mask. If you can see one, outline it from a box "
            f'with the method "graph".{doubts}'
        )
    for doubt in draft.record.doubts:
        warnings.warn(f"The draft is doubtful: {doubt}.", stacklevel=4)
    if output is not None:
        draft.save(output)
    return draft.labels


def _by_box(
    scans: dict[str, Image],
    box: Box,
    method: BoxMethod,
    threshold: float | None,
    output: Path | None,
) -> Image:
    scan = scans["t1ce"]
    flair = _registered(scans["flair"], scan) if "flair" in scans else None
    labels = draft_labels(scan, box, method, threshold, flair)
    if output is not None:
        write_nifti(labels, output)
        shown = [scan] if flair is None else [scan, flair]
        save_picture(picture_of(shown, labels), picture_path(output))
    return labels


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
        warnings.warn(f"The {check.summary}. Check the oedema.", stacklevel=5)
    return moved(flair, found.motion)
