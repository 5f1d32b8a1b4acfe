"""PyRadiomics' image types, through the libraries that it uses, so that values round alike."""

from collections.abc import Iterator
from itertools import product
from typing import Any, Literal

import numpy as np
from pydantic import Field

from radstudy.imaging.features.filters.base import Canvas, Filter
from radstudy.imaging.features.filters.convolutional import WaveletName
from radstudy.imaging.features.filters.frequency import Millimetres
from radstudy.imaging.images.grid import Grid, Image
from radstudy.imaging.images.resample_itk import to_itk
from radstudy.runtime.arrays import Array, Floats
from radstudy.runtime.errors import RadstudyError
from radstudy.runtime.settings import Several

_LEAST_RECURSIVE_SIDE = 4
_RECURSIVE_REACH = 20  # standard deviations, past which the filter feels under 1e-11 of a value


def _by_itk(itk_filter: Any, canvas: Canvas) -> Array:
    import SimpleITK

    image = to_itk(Image(canvas.voxels, Grid.upright(canvas.voxels.shape, canvas.spacing)))
    response = itk_filter.Execute(image)
    return np.array(SimpleITK.GetArrayViewFromImage(response)[canvas.box])


def _by_itk_in_slices(itk_filter: Any, canvas: Canvas) -> Array:
    import SimpleITK

    axis, responses = canvas.slice_axis, []
    for plane in np.moveaxis(canvas.voxels, axis, 0)[canvas.box[axis]]:
        image = SimpleITK.GetImageFromArray(plane)
        image.SetSpacing(np.delete(canvas.spacing, axis)[::-1].tolist())
        response = SimpleITK.GetArrayFromImage(itk_filter.Execute(image))
        responses.append(response[canvas.box[:axis] + canvas.box[axis + 1 :]])
    return np.stack(responses, axis)


class RecursiveLaplacian(Filter):
    """PyRadiomics' LoG: ITK's recursive Gaussian, normalised across scales."""

    name: Literal["pyradiomics-log"] = "pyradiomics-log"
    sigma: Several[Millimetres] = Field(min_length=1)
    """The Gaussian's standard deviation in mm."""
    by_slice: bool = False
    """Filter in 2D, as PyRadiomics does a 2D image. The label stays the same."""

    def labels(self) -> list[str]:
        return [f"log-sigma-{sigma}-mm-3D".replace(".", "-") for sigma in self.sigma]

    def responses(self, canvas: Canvas) -> Iterator[Array]:
        import SimpleITK

        laplacian = SimpleITK.LaplacianRecursiveGaussianImageFilter()
        laplacian.SetNormalizeAcrossScale(True)
        for sigma in self.sigma:
            needed = np.maximum(np.ceil(sigma / canvas.spacing) + 1, _LEAST_RECURSIVE_SIDE)
            if (canvas.voxels.shape < needed)[canvas.axes(self.by_slice)].any():
                raise RadstudyError(
                    f"the image, of {canvas.voxels.shape[::-1]} voxels, is too small for a LoG "
                    f"filter of {sigma:g} mm. Lower sigma, or raise preprocess.pad_distance."
                )
            laplacian.SetSigma(sigma)
            near = canvas.near(_RECURSIVE_REACH * sigma / canvas.spacing + 3)
            yield (_by_itk_in_slices if self.by_slice else _by_itk)(laplacian, near)


class StationaryWavelet(Filter):
    """PyRadiomics' wavelet: one level of PyWavelets' `swtn`, repeated on the low pass."""

    name: Literal["pyradiomics-wavelet"] = "pyradiomics-wavelet"
    wavelet: WaveletName = "coif1"
    """Any discrete wavelet of PyWavelets."""
    level: int = Field(default=1, ge=1, le=6)
    """How many levels are measured."""
    start_level: int = Field(default=0, ge=0, le=6)
    """How many levels come before those."""
    by_slice: bool = False
    """Filter in 2D."""

    def labels(self) -> list[str]:
        low, *details = map("".join, product("LH", repeat=2 if self.by_slice else 3))
        prefixes = ["wavelet", *(f"wavelet{level}" for level in range(2, self.level + 1))]
        return [*map("-".join, product(prefixes, details)), f"{prefixes[-1]}-{low}"]

    def responses(self, canvas: Canvas) -> Iterator[Array]:
        import pywt

        axes, passes = canvas.axes(self.by_slice), self.start_level + self.level
        margin = passes * pywt.Wavelet(self.wavelet).dec_len // 2
        low_pass, inner = canvas.voxels, []
        for axis, (part, size) in enumerate(zip(canvas.box, canvas.voxels.shape, strict=True)):
            # Odd sides are wrapped to an even length. A margin stands in for the rest of a side.
            start, stop = part.start - margin, part.stop + margin
            if start < 0 or stop >= size:
                start, stop = 0, size
            low_pass = low_pass.take(np.arange(start, stop + (stop - start) % 2), axis, mode="wrap")
            inner.append(slice(part.start - start, part.stop - start))
        for done in range(passes):
            bands = pywt.swtn(low_pass, self.wavelet, level=1, axes=axes)[0]
            low_pass = bands.pop("a" * len(axes))
            if done >= self.start_level:
                yield from (bands[band][tuple(inner)] for band in sorted(bands))
        yield low_pass[tuple(inner)]


class IntensityTransform(Filter):
    """A function of each intensity, scaled so that the image's largest magnitude is kept."""

    name: Literal["square", "squareroot", "logarithm", "exponential"]

    def labels(self) -> list[str]:
        return [self.name]

    def responses(self, canvas: Canvas) -> Iterator[Array]:
        values = canvas.voxels[canvas.box].astype(float)
        largest = np.float64(max(-float(canvas.voxels.min()), float(canvas.voxels.max())))
        if not largest:
            raise RadstudyError(f"the image is all 0, so it has no {self.name} image")
        if self.name == "square":
            yield (1 / np.sqrt(largest) * values) ** 2
        elif self.name == "squareroot":
            yield np.sign(values) * np.sqrt(np.abs(values) * largest)
        elif self.name == "logarithm":
            yield np.sign(values) * np.log(np.abs(values) + 1) * (largest / np.log(largest + 1))
        else:
            yield np.exp(np.log(largest) / largest * values)


class GradientMagnitude(Filter):
    """The magnitude of the gradient, by central differences."""

    name: Literal["gradient"] = "gradient"
    use_spacing: bool = True
    """Per mm, and not per voxel."""

    def labels(self) -> list[str]:
        return [self.name]

    def reach(self, spacing: Floats) -> Floats:
        return np.ones(3)

    def responses(self, canvas: Canvas) -> Iterator[Array]:
        import SimpleITK

        gradient = SimpleITK.GradientMagnitudeImageFilter()
        gradient.SetUseImageSpacing(self.use_spacing)
        yield _by_itk(gradient, canvas.near(1))
