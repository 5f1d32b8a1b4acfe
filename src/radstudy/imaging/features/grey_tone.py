"""Neighbourhood grey tone difference features: how a level differs from its neighbours' mean."""

import numpy as np

from radstudy.imaging.features.catalogue import Family
from radstudy.imaging.features.information import ratio
from radstudy.runtime.arrays import Floats, kernel

_COARSEST = 1e6  # IBSI's value for a region without any difference


class GreyTone:
    """Sums over the levels i and j that are present, for each member of a stack.

    It takes the voxels and their summed difference s, by (member, level). p is a level's share.
    """

    def __init__(self, counted: Floats, difference: Floats) -> None:
        sums = _sums(counted, difference)
        self.voxels: Floats = sums[0]
        self.level_pairs: Floats = sums[1]  # with i other than j
        self.difference: Floats = sums[2]  # s(i)
        self.weighted: Floats = sums[3]  # p(i) s(i)
        self.spread: Floats = sums[4]  # p(i) p(j) (i - j)²
        self.imbalance: Floats = sums[5]  # |i p(i) - j p(j)|
        self.changes: Floats = sums[6]  # |i - j| (p(i) s(i) + p(j) s(j)) / (p(i) + p(j))
        self.gaps: Floats = sums[7]  # (p(i) + p(j)) (i - j)²


@kernel
def _sums(counted: Floats, difference: Floats) -> Floats:
    sums, present = np.zeros((8, len(counted))), np.empty(counted.shape[1], np.uint32)
    for member in range(len(counted)):
        count, voxels = 0, 0.0
        for level in range(counted.shape[1]):
            present[count] = level
            count += counted[member, level] > 0
            voxels += counted[member, level]
        sums[0, member], sums[1, member] = voxels, count * (count - 1)
        for number in range(count):
            i = present[number]
            p_i, s_i = counted[member, i] / voxels, difference[member, i]
            sums[2, member] += s_i
            sums[3, member] += p_i * s_i
            for other in range(number):  # each stands for (i, j) and (j, i)
                j = present[other]
                p_j, s_j, gap = counted[member, j] / voxels, difference[member, j], float(i - j)
                sums[4, member] += 2 * p_i * p_j * gap * gap
                sums[5, member] += 2 * abs((i + 1) * p_i - (j + 1) * p_j)
                sums[6, member] += 2 * gap * (p_i * s_i + p_j * s_j) / (p_i + p_j)
                sums[7, member] += 2 * (p_i + p_j) * gap * gap
    return sums


GREY_TONE = Family[GreyTone](
    "grey-tone", "ngt", "Neighbourhood grey tone difference", "ngtdm", scope="undirected", place=16
)


@GREY_TONE.define("coarseness", "QCDE", "Coarseness", pyradiomics="Coarseness")
def coarseness(tone: GreyTone) -> Floats:
    return ratio(1.0, tone.weighted, _COARSEST)


@GREY_TONE.define("contrast", "65HE", "Contrast", pyradiomics="Contrast")
def contrast(tone: GreyTone) -> Floats:
    return ratio(tone.spread * tone.difference / tone.voxels, tone.level_pairs, 0.0)


@GREY_TONE.define("busyness", "NQ30", "Busyness", pyradiomics="Busyness")
def busyness(tone: GreyTone) -> Floats:
    return np.where(tone.imbalance > 1e-12, tone.weighted / tone.imbalance, 0.0)


@GREY_TONE.define("complexity", "HDEZ", "Complexity", pyradiomics="Complexity")
def complexity(tone: GreyTone) -> Floats:
    return tone.changes / tone.voxels


@GREY_TONE.define("strength", "1X9X", "Strength", pyradiomics="Strength")
def strength(tone: GreyTone) -> Floats:
    return ratio(tone.gaps, tone.difference, 0.0)
