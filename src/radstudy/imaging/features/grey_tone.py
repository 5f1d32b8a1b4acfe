"""Neighbourhood grey tone difference features: how a level differs from its neighbours' mean."""

import numpy as np

from radstudy.imaging.features.catalogue import Family
from radstudy.runtime.arrays import Floats, Ints

_COARSEST = 1e6  # IBSI's value for a region without any difference


class GreyTone:
    """For each level present: its share of the voxels, and their summed difference."""

    def __init__(self, counted: Ints, difference: Floats) -> None:
        present = counted.nonzero()[0]
        self.voxels = float(counted.sum())
        self.levels = present + 1.0
        self.share = counted[present] / self.voxels
        self.difference = difference[present]
        self.weighted = self.share * self.difference
        self.gaps = np.abs(self.levels - self.levels[:, None])
        self.pair_shares = self.share + self.share[:, None]


GREY_TONE = Family[GreyTone]("grey-tone", "ngt", "Neighbourhood grey tone difference", "ngtdm")


@GREY_TONE.define("coarseness", "QCDE", "Coarseness", pyradiomics="Coarseness")
def coarseness(tone: GreyTone) -> float:
    total = float(tone.weighted.sum())
    return 1 / total if total else _COARSEST


@GREY_TONE.define("contrast", "65HE", "Contrast", pyradiomics="Contrast")
def contrast(tone: GreyTone) -> float:
    pairs = len(tone.levels) * (len(tone.levels) - 1)
    spread = tone.share @ tone.gaps**2 @ tone.share
    return float(spread / pairs * tone.difference.sum() / tone.voxels) if pairs else 0.0


@GREY_TONE.define("busyness", "NQ30", "Busyness", pyradiomics="Busyness")
def busyness(tone: GreyTone) -> float:
    mass = tone.levels * tone.share
    imbalance = np.abs(mass - mass[:, None]).sum()
    return float(tone.weighted.sum() / imbalance) if imbalance > 1e-12 else 0.0


@GREY_TONE.define("complexity", "HDEZ", "Complexity", pyradiomics="Complexity")
def complexity(tone: GreyTone) -> float:
    pair_differences = tone.weighted + tone.weighted[:, None]
    return float((tone.gaps * pair_differences / tone.pair_shares).sum() / tone.voxels)


@GREY_TONE.define("strength", "1X9X", "Strength", pyradiomics="Strength")
def strength(tone: GreyTone) -> float:
    total = tone.difference.sum()
    return float((tone.pair_shares * tone.gaps**2).sum() / total) if total else 0.0
