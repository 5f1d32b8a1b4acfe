"""A region, with whatever depends on its voxels alone and so serves every sequence."""

from functools import cached_property
from typing import Any

import numpy as np

from radstudy.imaging.features import enclosing
from radstudy.imaging.features.counting import depth_map
from radstudy.imaging.features.mesh import mesh_volume_and_area
from radstudy.imaging.images.grid import bounding_box
from radstudy.runtime.arrays import Bools, Floats, Ints


class Region:
    """The true voxels of `mask`, of which there must be at least one."""

    def __init__(self, mask: Bools, spacing: Floats) -> None:
        box = bounding_box(mask)
        if box is None:
            raise ValueError("an empty region cannot be measured")
        self.box, self.spacing = box, spacing
        self.mask: Bools = mask[box]
        self.padded = np.pad(self.mask, 1)
        self.voxels: Ints = np.flatnonzero(self.padded)

    @cached_property
    def indices(self) -> Ints:
        """Each voxel's index in the array that the mask was given on."""
        return np.asarray(np.argwhere(self.mask) + np.array([part.start for part in self.box]))

    @cached_property
    def depth(self) -> Ints:
        _, rows, columns = self.padded.shape
        return depth_map(self.padded.size, self.voxels, np.array([rows * columns, columns, 1]))

    @cached_property
    def _mesh(self) -> tuple[float, float]:
        return mesh_volume_and_area(self.padded, self.spacing)

    @property
    def volume(self) -> float:
        return self._mesh[0]

    @property
    def area(self) -> float:
        return self._mesh[1]

    @cached_property
    def centre(self) -> Floats:
        centre: Floats = self.indices.mean(axis=0) * self.spacing
        return centre

    @cached_property
    def semi_axes(self) -> Floats:
        """Twice the standard deviations along the principal axes, longest first."""
        centred = self.indices * self.spacing - self.centre
        variances = np.linalg.eigvalsh(centred.T @ centred / max(len(centred) - 1, 1))[::-1]
        semi_axes: Floats = 2 * np.sqrt(np.where(variances > 1e-12 * variances[0], variances, 0))
        return semi_axes

    @cached_property
    def hull(self) -> Any:
        return enclosing.convex_hull(self.padded, self.spacing)

    @cached_property
    def hull_vertices(self) -> Floats:
        vertices: Floats = self.hull.points[self.hull.vertices]
        return vertices

    @cached_property
    def smallest_box(self) -> Floats:
        return enclosing.smallest_box(self.hull)

    @cached_property
    def smallest_ellipsoid(self) -> Floats:
        return enclosing.smallest_ellipsoid(self.hull_vertices)

    @cached_property
    def closeness(self) -> "Closeness":
        return Closeness(self.mask, self.spacing)


class Closeness:
    """Sums over all pairs of voxels, weighted by inverse distance: a convolution, done by FFT."""

    def __init__(self, mask: Bools, spacing: Floats) -> None:
        from scipy import fft

        self._mask = mask
        self._shape = [2 * fft.next_fast_len(size, real=True) for size in mask.shape]
        z, y, x = np.ix_(
            *(np.arange(n // 2 + 1) * s for n, s in zip(self._shape, spacing, strict=True))
        )
        distance = np.sqrt(z * z + y * y + x * x)
        distance[0, 0, 0] = np.inf
        # The weights are even along each axis, so one octant's cosine transform is their spectrum.
        octant = fft.dctn(1 / distance, type=1)
        self._spectrum = np.pad(
            octant, [(0, n - 2) for n in octant.shape[:2]] + [(0, 0)], "reflect"
        )
        weighted = fft.irfftn(self._transform(np.ones(mask.sum())) * self._spectrum, self._shape)
        self.totals: Floats = weighted[tuple(map(slice, mask.shape))][mask]

    def _transform(self, values: Floats) -> Any:
        from scipy import fft

        image = np.zeros(self._mask.shape)
        image[self._mask] = values
        # Axis by axis, so that the zeros added along one are not transformed along the others.
        spectrum = fft.rfft(image, self._shape[2], axis=2)
        return fft.fft(fft.fft(spectrum, self._shape[1], axis=1), self._shape[0], axis=0)

    def pair_sum(self, values: Floats) -> float:
        """The sum of w_ij * x_i * x_j, by Parseval's theorem."""
        spectrum = self._transform(values)
        power = np.einsum("zyx,zyx->x", spectrum.real**2 + spectrum.imag**2, self._spectrum)
        return float((2 * power.sum() - power[0] - power[-1]) / np.prod(self._shape))
