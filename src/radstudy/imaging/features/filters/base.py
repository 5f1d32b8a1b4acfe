"""What all filters share."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, TypeAlias, get_args

import numpy as np

from radstudy.imaging.features.binning import BinSettings
from radstudy.imaging.images.grid import Box
from radstudy.runtime.arrays import Array, Floats, Ints

Boundary: TypeAlias = Literal["mirror", "nearest", "periodic", "zero"]

WHOLE_IMAGE = np.full(3, np.inf)


@dataclass(frozen=True, eq=False)
class Canvas:
    """An image without NaN, and the box in which a response is wanted."""

    voxels: Array
    spacing: Floats
    box: Box
    slice_axis: int

    def near(self, margins: Array | float) -> "Canvas":
        """Cut down to the box and a margin in voxels, where the image has one."""
        sides = zip(self.box, np.ceil(np.full(3, margins)), self.voxels.shape, strict=True)
        kept = tuple(
            slice(int(max(part.start - margin, 0)), int(min(part.stop + margin, size)))
            for part, margin, size in sides
        )
        box = tuple(
            slice(part.start - outer.start, part.stop - outer.start)
            for part, outer in zip(self.box, kept, strict=True)
        )
        return Canvas(self.voxels[kept], self.spacing, box, self.slice_axis)

    def whole(self) -> "Canvas":
        """With a response wanted everywhere."""
        box = tuple(slice(0, size) for size in self.voxels.shape)
        return Canvas(self.voxels, self.spacing, box, self.slice_axis)

    def axes(self, by_slice: bool) -> list[int]:
        """The array axes along which a filter works, in the order x, y, z."""
        return [axis for axis in (2, 1, 0) if not (by_slice and axis == self.slice_axis)]


class Filter(BinSettings):
    name: str

    @classmethod
    def names(cls) -> tuple[str, ...]:
        return get_args(cls.model_fields["name"].annotation)

    @abstractmethod
    def labels(self) -> list[str]:
        """The name of each response, as it stands in column names."""

    @abstractmethod
    def responses(self, canvas: Canvas) -> Iterator[Array]:
        """Each response within the canvas' box, in the order of `labels`."""

    def reach(self, spacing: Floats) -> Floats:
        """The margin in voxels beyond which the image has no effect on a response."""
        return WHOLE_IMAGE

    def methods(self) -> str:
        settings = self.model_dump(mode="json", exclude_none=True, exclude={"name"})
        listed = ", ".join(f"{key.replace('_', ' ')} {value}" for key, value in settings.items())
        return f"{self.name} ({listed})" if listed else self.name


class BoundedFilter(Filter):
    """One of IBSI's filters."""

    boundary: Boundary = "mirror"
    """How the image goes on beyond its edges."""
    by_slice: bool = False
    """Filter in 2D."""

    @property
    def dimensions(self) -> int:
        return 2 if self.by_slice else 3

    def require_one_for_each_axis(self, what: str, counts: list[int]) -> None:
        if any(count != self.dimensions for count in counts):
            raise ValueError(f"give one {what} for each of the {self.dimensions} axes")

    def label(self, *parts: str | float) -> str:
        """Without full stops, which many tools misread in a column name."""
        texts = [part if isinstance(part, str) else f"{part:g}" for part in parts]
        texts = [self.name, *texts, "2D" * self.by_slice]
        return "-".join(filter(None, texts)).replace(".", "p")

    def margin(self, voxels: float | Floats) -> Floats:
        return WHOLE_IMAGE if self.boundary == "periodic" else np.ceil(voxels * np.ones(3))


def folded(positions: Ints, size: int, boundary: Boundary) -> Ints:
    """The voxel that stands at each position along an axis, or `size` where that is a zero."""
    if boundary == "zero":
        return np.where((positions >= 0) & (positions < size), positions, size)
    if boundary == "nearest":
        return np.clip(positions, 0, size - 1)
    if boundary == "periodic":
        return positions % size
    return np.minimum(positions % (2 * size), (-1 - positions) % (2 * size))


def surroundings(voxels: Array, box: Box, margins: Ints, boundary: Boundary) -> Array:
    """The box with a margin, which goes on beyond the image as the boundary says."""
    for axis, (part, margin) in enumerate(zip(box, margins, strict=True)):
        size = voxels.shape[axis]
        positions = folded(np.arange(part.start - margin, part.stop + margin), size, boundary)
        voxels = voxels.take(positions, axis, mode="clip")
        voxels.swapaxes(0, axis)[positions == size] = 0
    return voxels
