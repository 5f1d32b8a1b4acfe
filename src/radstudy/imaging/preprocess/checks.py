"""The number and the picture by which a person judges each step of each case."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from radstudy.imaging.images.grid import Grid, Image
from radstudy.imaging.preprocess.slices import grey, nearest, outline, plane
from radstudy.runtime.arrays import Array, Floats
from radstudy.runtime.storable import Storable

_COLOURS = ((230, 159, 0), (86, 180, 233), (0, 158, 115))


@dataclass(frozen=True, eq=False)
class StepCheck(Storable, kind="step-check"):
    step: str
    sequence: str
    measure: str
    value: float
    doubtful: bool
    picture: Array  # (row, column, RGB), from 0 to 255

    @property
    def summary(self) -> str:
        verdict = " is doubtful" if self.doubtful else ""
        return f"{self.step} of {self.sequence}{verdict} ({self.measure}: {self.value:.4g})"


def two_views(scan: Grid, through: Floats) -> list[Grid]:
    return [plane("axial", scan, through), plane("sagittal", scan, through)]


def outlines_on(
    scan: Image,
    masks: Sequence[Image],
    views: Sequence[Grid],
    window: tuple[float, float] | None = None,
) -> Array:
    """The views side by side, with each mask's outline: orange, blue, then green."""
    picture = _coloured(grey(np.hstack([nearest(scan, view)[0] for view in views]), window))
    for mask, colour in reversed(list(zip(masks, _COLOURS, strict=False))):
        picture[np.hstack([outline(nearest(mask, view)[0] > 0) for view in views])] = colour
    return picture


def edges_on(scan: Image, other: Image, views: Sequence[Grid]) -> Array:
    """The edges of `other` in orange, which follow the anatomy of `scan` if the two are aligned."""
    from skimage.feature import canny

    picture = outlines_on(scan, [], views)
    edges = [canny(grey(nearest(other, view)[0]), 1.5, 30, 75) for view in views]
    picture[np.hstack(edges)] = _COLOURS[0]
    return picture


def field_beside(scan: Image, gain: Image, view: Grid) -> Array:
    """The scan, and its bias field: blue where it was 30% too dark, red too bright."""
    shades = grey(nearest(scan, view)[0])
    strength = np.nan_to_num(np.log(nearest(gain, view)[0]) / np.log(1.3)).clip(-1, 1)
    colours = np.stack([1 + strength.clip(max=0), 1 - np.abs(strength), 1 - strength.clip(min=0)])
    field = np.moveaxis(255 * colours * (shades > 20), 0, -1).astype(np.uint8)
    return np.hstack([_coloured(shades), field])


def save_picture(picture: Array, path: Path) -> None:
    from PIL.Image import fromarray

    fromarray(picture).save(path, compress_level=1)


def _coloured(values: Array) -> Array:
    return np.repeat(values[..., None], 3, axis=-1)
