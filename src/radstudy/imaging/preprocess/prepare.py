"""Readies a case's scans for measuring, without interpolating them."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from radstudy.imaging.images.grid import Grid, Image
from radstudy.imaging.preprocess.normalize import IntensityScale, intensity_scale
from radstudy.imaging.preprocess.settings import PreprocessSettings
from radstudy.runtime.arrays import Array
from radstudy.runtime.errors import RadstudyError
from radstudy.runtime.plain import Plain


@dataclass(frozen=True, eq=False)
class StepCheck(Plain, kind="step-check"):
    """A number and a picture by which a person can judge one step of one case."""

    step: str
    sequence: str
    measure: str
    value: float
    doubtful: bool
    picture: Array  # (row, column, RGB), from 0 to 255


@dataclass(frozen=True, eq=False)
class PreparedCase:
    """A rigid motion changes only an image's grid, so each is interpolated once, when measured."""

    images: Mapping[str, Image]
    regions: Mapping[str, Image]
    scales: Mapping[str, IntensityScale]
    common_grid: Grid | None = None  # without it, each sequence is measured on its own grid
    positions: Mapping[str, Mapping[str, float]] = field(default_factory=dict)  # region -> feature
    checks: tuple[StepCheck, ...] = ()
    notes: tuple[str, ...] = ()


def prepare(
    images: Mapping[str, Image],
    regions: Mapping[str, Image],
    support: Mapping[str, Image],
    settings: PreprocessSettings,
    drawn_on: str | None = None,
) -> PreparedCase:
    """`support` holds the images of `settings.support_files`."""
    scales = {}
    for sequence, image in images.items():
        try:
            scales[sequence] = intensity_scale(image, settings.normalisation_of(sequence))
        except RadstudyError as error:
            raise RadstudyError(f"{sequence}: {error}") from error
    return PreparedCase(images, regions, scales)


def position_names(settings: PreprocessSettings) -> tuple[str, ...]:
    """The features that `PreparedCase.positions` holds for each region."""
    return ()
