"""Sums over all pairs of a region's voxels, each weighted by its inverse distance.

Such a sum is a convolution. The weights are even along each axis, so the convolution is diagonal
in a basis of cosines and sines about the region's middle: the even part of the values meets only
cosines, and the odd part only sines. As matrix products, one plane of frequencies at a time, this
never holds the whole spectrum. A region that fills little of its box, such as two small lesions far
apart, is summed pair by pair instead.
"""

from collections.abc import Iterator
from functools import lru_cache
from typing import Protocol

import numpy as np

from radstudy.imaging.images.separable import along_axes
from radstudy.runtime.arrays import Bools, Floats, kernel

_PAIRS_PER_BOX_VOXEL = 15  # at which the two ways take equally long


def closeness_of(mask: Bools, spacing: Floats) -> "Closeness":
    sparse = int(np.count_nonzero(mask)) ** 2 < _PAIRS_PER_BOX_VOXEL * mask.size
    return (_ByPairs if sparse else _BySpectrum)(mask, spacing)


class Closeness(Protocol):
    totals: Floats  # for each voxel, the sum of its weights

    def pair_sum(self, values: Floats) -> float:
        """The sum of w_ij * x_i * x_j."""


class _ByPairs:
    def __init__(self, mask: Bools, spacing: Floats) -> None:
        self._points = np.array(mask.nonzero()) * spacing[:, None]
        self.totals = _weighted_sums(self._points, np.ones(self._points.shape[1]))

    def pair_sum(self, values: Floats) -> float:
        return float(values @ _weighted_sums(self._points, values))


@kernel
def _weighted_sums(points: Floats, values: Floats) -> Floats:
    z, y, x = points[0], points[1], points[2]
    sums = np.zeros(len(values))
    for one in range(len(values)):
        at_z, at_y, at_x, value, own = z[one], y[one], x[one], values[one], sums[one]
        for other in range(len(values)):
            dz, dy, dx = z[other] - at_z, y[other] - at_y, x[other] - at_x
            sums[other] += value / np.sqrt(dz * dz + dy * dy + dx * dx)
        sums[one] = own  # a voxel is no neighbour of itself
    return sums


class _BySpectrum:
    def __init__(self, mask: Bools, spacing: Floats) -> None:
        self._mask = np.pad(mask, [(0, size % 2) for size in mask.shape])
        shape = self._mask.shape
        cosines, self._waves = zip(*map(_bases, shape), strict=True)
        z, y, x = np.ix_(*(np.arange(n) * step for n, step in zip(shape, spacing, strict=True)))
        distance = np.sqrt(z * z + y * y + x * x)
        distance[0, 0, 0] = np.inf
        self._spectrum = along_axes(1 / distance, cosines)
        self.totals = self._totals()

    def pair_sum(self, values: Floats) -> float:
        """By Parseval's theorem."""
        total = 0.0
        for weights, plane in zip(self._spectrum, self._planes(values), strict=True):
            total += float(np.vdot(weights, np.einsum("pqryx,pqryx->yx", plane, plane)))
        return total

    def _planes(self, values: Floats | float) -> Iterator[Floats]:
        """For each frequency along the first axis, coefficients by (three parities, y, x)."""
        parts: Floats = np.zeros(self._mask.shape)
        parts[self._mask] = values
        for _ in range(3):
            parts = _folded(parts)
        along_z, along_y, along_x = self._waves
        stack = along_z @ parts.reshape(2, 2, 2, parts.shape[3], -1)
        for frequency in range(stack.shape[3]):
            plane = stack[:, :, :, frequency].reshape(2, 2, 2, *parts.shape[4:])
            yield along_y[:, None] @ plane @ along_x.mT[:, None, None]

    def _totals(self) -> Floats:
        """Convolve the mask: each step of `_planes`, transposed and in reverse."""
        along_z, along_y, along_x = self._waves
        halves = [size // 2 for size in self._mask.shape]
        stack = np.empty((2, 2, 2, len(self._spectrum), *halves[1:]))
        for frequency, plane in enumerate(self._planes(1.0)):
            plane *= self._spectrum[frequency]
            stack[:, :, :, frequency] = along_y.mT[:, None] @ (plane @ along_x[:, None, None])
        parts = (along_z.mT @ stack.reshape(*stack.shape[:4], -1)).reshape(2, 2, 2, *halves)
        for _ in range(3):
            parts = _unfolded(parts)
        totals: Floats = parts[self._mask]
        return totals


@lru_cache(maxsize=64)
def _bases(size: int) -> tuple[Floats, Floats]:
    """The transform of even weights, and the cosines and sines of the upper half of an axis."""
    period = 2 * size - 1  # long enough that no distance wraps round
    steps = np.arange(size)
    angles = 2 * np.pi / period * steps[:, None]
    twice = np.where(steps > 0, 2.0, 1.0)  # all but 0 stand for a negative step as well
    phases = angles * (steps[: size // 2] + 0.5)
    cosines = np.cos(angles * steps) * twice * twice[:, None] / period
    return cosines, np.array([np.cos(phases), np.sin(phases)])


def _folded(parts: Floats) -> Floats:
    """The even and odd halves of the next whole axis, stacked in front."""
    axis = 2 * (parts.ndim - 3)
    lower, upper = np.split(parts, 2, axis)
    folded = np.empty((2, *upper.shape))
    np.add(upper, np.flip(lower, axis), out=folded[0])
    np.subtract(upper, np.flip(lower, axis), out=folded[1])
    return folded


def _unfolded(parts: Floats) -> Floats:
    even, odd = parts
    axis = 2 * (even.ndim - 3)
    return np.concatenate([np.flip(even - odd, axis), even + odd], axis)
