"""Scans as the network was trained on them: registered, stripped, at 1 mm and in BraTS' order."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from radstudy.imaging.images.grid import Grid, Image, bounding_box
from radstudy.imaging.images.read import naming
from radstudy.imaging.images.resample import resample, resample_mask, respaced
from radstudy.imaging.preprocess.align import judged
from radstudy.imaging.preprocess.brain import carried, extract_brain
from radstudy.imaging.preprocess.checks import StepCheck
from radstudy.imaging.preprocess.register import already_registered, moved, register
from radstudy.imaging.preprocess.stripped import foreground, is_stripped
from radstudy.runtime.arrays import Floats
from radstudy.runtime.errors import RadstudyError

MARGIN = 5  # mm round the brain, and round each region in which the next network looks
_MOST_LITRES = 8.0  # in the box round the brain; an adult's holds under 5
_LEAST_ML = 20.0


@dataclass(frozen=True, eq=False)
class NetworkInput:
    brain: Image  # on the 1 mm grid of all the scans
    scans: Mapping[str, Floats]  # z-scores by sequence; NaN outside the brain or the scan


def registered_to_t1ce(scans: Mapping[str, Image]) -> tuple[dict[str, Image], list[StepCheck]]:
    """The scans, stored in one order whatever their files', each laid on "t1ce"."""
    placed, checks = {name: _canonical(scan) for name, scan in scans.items()}, []
    for name, scan in placed.items():
        if name != "t1ce":
            with naming(name):
                found = already_registered(placed["t1ce"], scan) or register(placed["t1ce"], scan)
                checks.append(judged(found, placed["t1ce"], scan, ("t1ce", name)))
            placed[name] = moved(scan, found.motion)
    return placed, checks


def network_input(scans: Mapping[str, Image]) -> NetworkInput:
    """From what `registered_to_t1ce` gives. A whole head is stripped by deepbet."""
    t1ce = scans["t1ce"]
    with naming("t1ce"):
        inside = foreground(t1ce)
        if not is_stripped(t1ce):
            inside &= extract_brain(t1ce).on(t1ce.grid).voxels
        brain = _at_one_millimetre(Image(inside, t1ce.grid))
    scores = {}
    for name, scan in scans.items():
        with naming(name):
            scores[name] = _z_scores(scan, brain)
    return NetworkInput(brain, scores)


def _canonical(scan: Image) -> Image:
    grid, voxels = scan.grid.canonical(), scan.voxels
    if grid is not scan.grid:
        voxels = resample(scan, grid, "nearest").astype(voxels.dtype)
    # A flipped file's header rounds its origin otherwise, and registration feels even that.
    affine = grid.affine.copy()
    affine[:3, 3] = affine[:3, 3].round(2)
    return Image(voxels, Grid(grid.shape, affine))


def _at_one_millimetre(brain: Image) -> Image:
    """The brain and its margin, along the scan's own axes so that a 1 mm scan is not blurred."""
    from scipy.ndimage import binary_fill_holes

    grid = brain.grid
    box = bounding_box(brain.voxels)
    millilitres = np.count_nonzero(brain.voxels) * grid.voxel_volume / 1000
    if box is None or millilitres < _LEAST_ML:
        raise RadstudyError(
            f"it shows {millilitres:.2g} mL of brain. Is it blank, or its voxel size not in mm?"
        )
    sides = grid.crop(box).shape * grid.spacing
    if sides.prod() / 1e6 > _MOST_LITRES:
        raise RadstudyError(
            f"its brain measures {' x '.join(f'{side:.0f}' for side in sides)} mm, which is more "
            "than any brain does. Is its voxel size right?"
        )
    fine = respaced(grid.crop(box), np.ones(3))
    fine = fine.crop(tuple(slice(-MARGIN, size + MARGIN) for size in fine.shape))
    return Image(binary_fill_holes(resample_mask(brain, fine)), fine)


def _z_scores(scan: Image, brain: Image) -> Floats:
    values = resample(scan, brain.grid, "linear")
    known = brain.voxels & np.isfinite(values)
    known &= carried(Image(foreground(scan), scan.grid), brain.grid)
    if not known.any() or not (spread := values[known].std()):
        raise RadstudyError("it is blank within the brain")
    return np.where(known, (values - values[known].mean()) / spread, np.nan).astype(np.float32)
