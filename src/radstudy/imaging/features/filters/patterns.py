"""PyRadiomics' local binary patterns: which neighbours are at least as bright as a voxel."""

import warnings
from collections.abc import Iterator
from itertools import product
from math import factorial
from typing import Literal

import numpy as np
from pydantic import Field

from radstudy.imaging.features.filters.base import Canvas, Filter
from radstudy.imaging.images.resample import SPLINE_REACH
from radstudy.runtime.arrays import Array, Floats


class PlanarPatterns(Filter):
    """Local binary patterns within each slice, by scikit-image."""

    name: Literal["lbp-2d"] = "lbp-2d"
    radius: float = Field(default=1.0, gt=0, le=20)
    """Of the circle of neighbours, in voxels."""
    samples: int = Field(default=8, ge=1, le=24)
    """The number of neighbours."""
    method: Literal["default", "ror", "uniform"] = "uniform"
    """How a pattern is numbered."""

    def labels(self) -> list[str]:
        return ["lbp-2D"]

    def responses(self, canvas: Canvas) -> Iterator[Array]:
        from skimage.feature import local_binary_pattern

        box, axis = list(canvas.box), canvas.slice_axis
        box[0], box[axis] = box[axis], box[0]
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Applying `local_binary_pattern` to floating")
            patterns = [
                local_binary_pattern(plane, self.samples, self.radius, self.method)[tuple(box[1:])]
                for plane in canvas.voxels.swapaxes(0, axis)[box[0]]
            ]
        yield np.array(patterns).swapaxes(0, axis)


class SphericalPatterns(Filter):
    """The spherical harmonics of each voxel's pattern on a sphere, and that sphere's kurtosis."""

    name: Literal["lbp-3d"] = "lbp-3d"
    levels: int = Field(default=2, ge=1, le=8)
    """How many degrees of harmonics are measured."""
    radius: float = Field(default=1.0, gt=0, le=20)
    """Of the sphere, in voxels."""
    subdivisions: int = Field(default=1, ge=0, le=2)
    """How often the edges of an icosahedron are halved to give the sphere's points."""

    def labels(self) -> list[str]:
        return [*(f"lbp-3D-m{level + 1}" for level in range(self.levels)), "lbp-3D-k"]

    def responses(self, canvas: Canvas) -> Iterator[Array]:
        from scipy.ndimage import map_coordinates, spline_filter

        canvas = canvas.near(SPLINE_REACH + self.radius)
        spline = spline_filter(canvas.voxels, mode="constant")
        own, points = canvas.voxels[canvas.box], _icosphere(self.subdivisions)
        projections = [_projection(points, degree) for degree in range(self.levels)]
        corner = [part.start for part in canvas.box]
        places = np.argwhere(np.ones((1, *own.shape[1:]))) + corner
        found = np.empty((self.levels + 1, len(own), len(places)))
        for plane, centres in enumerate(own):
            round_each = places[:, None] + (plane, 0, 0) + points * self.radius
            values = map_coordinates(spline, round_each.T, own.dtype, prefilter=False).T
            pattern = values >= centres.reshape(-1, 1)
            for degree, projection in enumerate(projections):
                found[degree, plane] = np.linalg.norm(pattern @ projection, axis=1)
            squares = (values - values.mean(axis=1, keepdims=True, dtype=float)) ** 2
            excess = np.mean(squares**2, axis=1) / np.mean(squares, axis=1) ** 2 - 3
            found[-1, plane] = np.where(np.ptp(values, axis=1) > 0, excess, 0)
        yield from found.reshape(-1, *own.shape)


def _icosphere(subdivisions: int) -> Floats:
    golden = (1 + 5**0.5) / 2
    corners = [(a, b * golden, 0) for a, b in product((-1, 1), repeat=2)]
    points: Floats = np.vstack([np.roll(corners, turn, axis=1) for turn in range(3)])
    points /= np.hypot(1, golden)
    for _ in range(subdivisions):
        apart = np.triu(np.linalg.norm(points[:, None] - points, axis=2))
        one, other = np.nonzero((apart > 0) & (apart < 1.3 * apart[apart > 0].min()))
        points = np.vstack([points, points[one] + points[other]])
        points /= np.linalg.norm(points, axis=1, keepdims=True)
    return points


def _projection(points: Floats, degree: int) -> Floats:
    """The sum over orders of Y(j) Y(k). Like PyRadiomics, it swaps the two angles."""
    from scipy.special import lpmv

    polar, azimuth = np.arccos(points[:, 2]), np.arctan2(points[:, 1], points[:, 0])
    total = np.zeros((len(points), len(points)))
    for order in range(degree + 1):
        legendre = lpmv(order, degree, np.cos(azimuth))
        weight = (2 if order else 1) * factorial(degree - order) / factorial(degree + order)
        total += weight * np.outer(legendre, legendre) * np.cos(order * (polar[:, None] + polar))
    return total * (2 * degree + 1) / (4 * np.pi)
