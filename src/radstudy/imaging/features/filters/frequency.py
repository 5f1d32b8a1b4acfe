"""IBSI-2's filters that work by Fourier transform: Gabor, Simoncelli and the Riesz transform."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import product
from math import factorial, prod, sqrt
from typing import Annotated, Literal, Self, TypeAlias

import numpy as np
from pydantic import Field, model_validator

from radstudy.imaging.features.filters.base import Boundary, BoundedFilter, Canvas, surroundings
from radstudy.runtime.arrays import Array, Floats, Ints
from radstudy.runtime.errors import RadstudyError
from radstudy.runtime.settings import Several

Millimetres = Annotated[float, Field(gt=0, le=50)]
Transfer: TypeAlias = Callable[[Sequence[Ints], Sequence[int]], Array]
"""A filter's gain, from the index of the frequency and the image's size along x, y and z."""

_GABOR_CUTOFF = 4.5  # standard deviations, where the envelope is 4e-5
_MOST_GABOR_WEIGHTS = 2**23
_SIMONCELLI_REACH = 8  # voxels at level 1, past which the boundary hardly matters


def filter_spectrum(canvas: Canvas, by_slice: bool, transfer: Transfer) -> Floats:
    """The real part of the response within the box, taking the image as periodic."""
    from scipy import fft

    axes, shape = canvas.axes(by_slice), canvas.voxels.shape
    sizes = [shape[axis] for axis in axes]
    spectrum = fft.rfftn(np.asarray(canvas.voxels, dtype=float), axes=axes[::-1])
    indices = np.ix_(*map(np.arange, spectrum.shape))
    for first in range(len(spectrum)):  # plane by plane, to spare memory
        ahead = [indices[axis] if axis else np.full((1, 1, 1), first) for axis in axes]
        behind = [-index % size for index, size in zip(ahead, sizes, strict=True)]
        spectrum[first] *= ((transfer(ahead, sizes) + np.conj(transfer(behind, sizes))) / 2)[0]
    for axis in (0, 1, 2):  # back axis by axis, keeping only the box
        if axis in axes[1:]:
            spectrum = fft.ifft(spectrum, axis=axis, overwrite_x=True)
        if axis != axes[0]:
            spectrum = spectrum[(slice(None),) * axis + (canvas.box[axis],)]
    response: Floats = fft.irfft(spectrum, sizes[0], axes[0])
    return response[(slice(None),) * axes[0] + (canvas.box[axes[0]],)]


class RieszFilter(BoundedFilter):
    """A filter whose response can be Riesz-transformed."""

    riesz: tuple[Annotated[int, Field(ge=0, le=9)], ...] = ()
    """The order of a Riesz transform along each of x, y and z."""

    @model_validator(mode="after")
    def _one_order_for_each_axis(self) -> Self:
        if self.riesz:
            self.require_one_for_each_axis("Riesz order", [len(self.riesz)])
        return self

    @property
    def riesz_label(self) -> str:
        return "riesz" + "".join(map(str, self.riesz)) if self.riesz else ""

    def riesz_transfer(self, indices: Sequence[Ints], sizes: Sequence[int]) -> Array:
        order = sum(self.riesz)
        if not order:
            return np.ones((1, 1, 1))
        frequencies = [np.fft.fftfreq(size)[at] for at, size in zip(indices, sizes, strict=True)]
        norm = np.sqrt(sum(frequency**2 for frequency in frequencies))
        gain = (-1j) ** order * sqrt(factorial(order) / prod(map(factorial, self.riesz)))
        powers = prod(f**power for f, power in zip(frequencies, self.riesz, strict=True))
        return np.asarray(gain * powers / np.where(norm > 0, norm, 1) ** order)


class Simoncelli(RieszFilter):
    """Simoncelli's isotropic band-pass wavelet."""

    name: Literal["simoncelli"] = "simoncelli"
    level: Several[Annotated[int, Field(ge=1, le=4)]] = Field(default=(1,), min_length=1)
    """The levels. Each halves the frequencies of the one before."""
    boundary: Boundary = "periodic"
    """How the image goes on beyond its edges."""

    def labels(self) -> list[str]:
        return [self.label(level, self.riesz_label) for level in self.level]

    def responses(self, canvas: Canvas) -> Iterator[Floats]:
        for level in self.level:

            def transfer(
                indices: Sequence[Ints], sizes: Sequence[int], level: int = level
            ) -> Array:
                return _band(indices, sizes, level) * self.riesz_transfer(indices, sizes)

            yield filter_spectrum(self._extended(canvas, level), self.by_slice, transfer)

    def _extended(self, canvas: Canvas, level: int) -> Canvas:
        """With a margin along each axis on which the box comes near an edge of the image."""
        margins, reach = np.zeros(3, int), _SIMONCELLI_REACH * 2 ** (level - 1)
        for axis in canvas.axes(self.by_slice):
            room = min(canvas.box[axis].start, canvas.voxels.shape[axis] - canvas.box[axis].stop)
            margins[axis] = reach * (room < reach and self.boundary != "periodic")
        if not margins.any():
            return canvas
        box = tuple(
            slice(part.start + margin, part.stop + margin)
            for part, margin in zip(canvas.box, margins, strict=True)
        )
        voxels = surroundings(canvas.voxels, canvas.whole().box, margins, self.boundary)
        return replace(canvas, voxels=voxels, box=box)


def _band(indices: Sequence[Ints], sizes: Sequence[int], level: int) -> Floats:
    """IBSI's reference maps spread the frequencies evenly from -1 to 1, both ends included."""
    squares = sum(
        (((at + size // 2) % size * 2 - (size - 1)) / max(size - 1, 1)) ** 2
        for at, size in zip(indices, sizes, strict=True)
    )
    octaves = np.log2(np.maximum(squares, 1e-30)) / 2 + level
    return np.where(np.abs(octaves) < 1, np.cos(np.pi / 2 * octaves), 0.0)


class Gabor(BoundedFilter):
    """The magnitude of the response to a 2D Gabor kernel."""

    name: Literal["gabor"] = "gabor"
    sigma: Several[Millimetres] = Field(min_length=1)
    """The envelope's standard deviation in mm, across the stripes."""
    wavelength: Several[Millimetres] = Field(min_length=1)
    """The distance between stripes in mm."""
    gamma: float = Field(default=1.0, ge=0.2, le=5)
    """The envelope's width across the stripes, over its length along them."""
    theta: float | None = None
    """One direction in degrees, within the slices. Without it, directions are averaged."""
    directions: int = Field(default=8, ge=1, le=36)
    """How many directions are averaged: in three planes, or with `by_slice` in one."""

    def labels(self) -> list[str]:
        how = "mean" if self.theta is None else f"theta{self.theta % 360:g}"
        return [
            self.label(f"{sigma:g}mm", f"wave{wavelength:g}mm", f"gamma{self.gamma:g}", how)
            for sigma, wavelength in product(self.sigma, self.wavelength)
        ]

    def reach(self, spacing: Floats) -> Floats:
        return self.margin(self._radii(max(self.sigma), spacing))

    def _radii(self, sigma: float, spacing: Floats) -> Floats:
        return np.ceil(_GABOR_CUTOFF * sigma / min(self.gamma, 1) / spacing - 1e-6)

    def responses(self, canvas: Canvas) -> Iterator[Floats]:
        angles = np.arange(self.directions) * np.pi / self.directions
        across = [canvas.slice_axis] if self.by_slice or self.theta is not None else [0, 1, 2]
        if self.theta is not None:
            angles = np.radians([self.theta])
        for sigma, wavelength in product(self.sigma, self.wavelength):
            planes = (self._in_plane(canvas, axis, sigma, wavelength, angles) for axis in across)
            yield np.asarray(sum(planes)) / len(across)

    def _in_plane(
        self, canvas: Canvas, across: int, sigma: float, wavelength: float, angles: Floats
    ) -> Floats:
        from scipy import fft

        radii = self._radii(sigma, canvas.spacing).astype(int)
        radii[across] = 0
        if (2.0 * radii + 1).prod() * len(angles) > _MOST_GABOR_WEIGHTS:
            raise RadstudyError(
                f"a Gabor kernel of {sigma:g} mm would be {2 * radii.max() + 1:,} voxels wide. "
                "Lower sigma, or choose a coarser spacing."
            )
        slices = np.moveaxis(
            surroundings(canvas.voxels, canvas.box, radii, self.boundary), across, 0
        )
        radii, spacing = np.delete(radii, across), np.delete(canvas.spacing, across)
        y, x = np.ix_(*(np.arange(-r, r + 1) * s for r, s in zip(radii, spacing, strict=True)))
        cos, sin = np.cos(angles)[:, None, None], np.sin(angles)[:, None, None]
        wave, stripe = x * cos + y * sin, x * sin - y * cos
        exponent = -(wave**2 + (self.gamma * stripe) ** 2) / (2 * sigma**2)
        shape = [fft.next_fast_len(size) for size in slices.shape[1:]]
        kernels = fft.fft2(np.exp(exponent + 2j * np.pi * wave / wavelength), shape)
        rows, columns = (
            slice(2 * r, size) for r, size in zip(radii, slices.shape[1:], strict=True)
        )
        response = []
        for plane in slices:
            half_done = fft.ifft(kernels * fft.fft2(plane.astype(float), shape))[:, :, columns]
            response.append(np.abs(fft.ifft(half_done, axis=1)[:, rows]).mean(axis=0))
        return np.stack(response, axis=across)
