"""The cascade of Wang et al. 2017: whole tumour, then its core, then what enhances in that."""

from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

import numpy as np

from radstudy.imaging.images.grid import Box, bounding_box
from radstudy.imaging.segmentation.network_input import MARGIN, NetworkInput
from radstudy.imaging.segmentation.pieces import lesions_among
from radstudy.imaging.segmentation.weights import weights_of
from radstudy.runtime.arrays import Bools, Floats

# For each view, the axes of (z, y, x) that are its slices, rows and columns.
VIEWS = {"axial": (0, 1, 2), "sagittal": (2, 0, 1), "coronal": (1, 0, 2)}
_LEAST_SIDE = {"whole": 160, "core": 96, "enhancing": 96}
_CONTEXT = 4  # slices that a network uses up at each end


@dataclass(frozen=True, eq=False)
class Regions:
    """Each lies within the one before, on the grid of the network's input."""

    whole: Bools
    core: Bools
    enhancing: Bools
    certainty: float  # the mean probability within the whole tumour
    agreement: dict[str, float]  # by region, the mean Dice between views, given several
    set_aside: float  # mL that the network marked, but that did not pass for a lesion


def run_cascade(given: NetworkInput, views: int, weights: Path, threads: int) -> Regions | None:
    """The regions by the mean of the first so many views, or None if there is no tumour."""
    from scipy.ndimage import binary_propagation

    channels, brain = _channels(given), given.brain.voxels
    agreement = {}

    def probability(region: str, around: Bools, within: Bools) -> Floats:
        mean = np.zeros(brain.shape, np.float32)
        if (box := _with_margin(around)) is not None:
            each = [
                _in_view(channels[box], region, view, weights, threads) * within[box]
                for view in list(VIEWS)[:views]
            ]
            mean[box] = np.mean(each, axis=0)
            if views > 1 and (mean > 0.5).any():
                pairs = combinations([one > 0.5 for one in each], 2)
                agreement[region] = float(np.mean([_dice(*pair) for pair in pairs]))
        return mean

    anywhere = probability("whole", brain, brain)
    whole = lesions_among(anywhere, given)
    if not whole.any():
        return None
    certainty = float(anywhere[whole].mean())
    # A core that is dull on FLAIR can reach beyond what the first network marked.
    core = probability("core", whole, brain) > 0.5
    core = binary_propagation(core & whole, mask=core)
    whole |= core
    enhancing = probability("enhancing", core, core) > 0.5
    set_aside = np.count_nonzero((anywhere > 0.5) & ~whole) / 1000
    return Regions(whole, core, enhancing, certainty, agreement, float(set_aside))


def _with_margin(region: Bools) -> Box | None:
    box = bounding_box(region)
    return box and tuple(slice(max(part.start - MARGIN, 0), part.stop + MARGIN) for part in box)


def _dice(first: Bools, second: Bools) -> float:
    return 2 * np.count_nonzero(first & second) / max(int(first.sum() + second.sum()), 1)


def _channels(given: NetworkInput) -> Floats:
    """(z, y, x, channel), with noise wherever there is no brain, as in training."""
    scans = {**_stand_ins(given.scans["t1ce"], given.scans["flair"]), **given.scans}
    stack = np.stack([scans[name] for name in ("flair", "t1", "t1ce", "t2")], -1, dtype=np.float32)
    unknown = np.isnan(stack)
    stack[unknown] = np.random.default_rng(0).standard_normal(np.count_nonzero(unknown), np.float32)
    return stack


def _stand_ins(t1ce: Floats, flair: Floats) -> dict[str, Floats]:
    """A T1 and a T2 for a case that has none, by a regression over four patients who had both.

    Plain copies of T1ce and FLAIR overstate the oedema, which the network then draws too wide.
    """
    unenhanced = _standardised(np.minimum(t1ce, np.nanpercentile(t1ce, 85)))
    flair = flair - np.nanmedian(flair)
    oedema, fluid = np.maximum(flair, 0), np.maximum(-flair, 0)
    return {
        "t1": _standardised(0.6 * unenhanced - 0.2 * oedema - 0.55 * fluid),
        "t2": _standardised(0.5 * oedema + 0.45 * fluid - 0.45 * unenhanced),
    }


def _standardised(values: Floats) -> Floats:
    scores: Floats = (values - np.nanmean(values)) / (np.nanstd(values) or 1)
    return scores


def _in_view(channels: Floats, region: str, view: str, weights: Path, threads: int) -> Floats:
    """One network's probabilities. It was trained with noise wherever there is no brain."""
    from radstudy.imaging.segmentation import network

    turned = channels.transpose(*VIEWS[view], 3)
    slices, *plane, count = turned.shape
    sides = [max(side + -side % 4, _LEAST_SIDE[region]) for side in plane]
    shape = (slices + 2 * _CONTEXT, *sides, count)
    padded = np.random.default_rng(1).standard_normal(shape, np.float32)
    rows, columns = (
        slice((wide - side) // 2, (wide + side) // 2)
        for wide, side in zip(sides, plane, strict=True)
    )
    padded[_CONTEXT:-_CONTEXT, rows, columns] = turned
    found = network.probabilities(weights_of(weights, region, view), padded, threads)
    return found[:, rows, columns].transpose(np.argsort(VIEWS[view]))
