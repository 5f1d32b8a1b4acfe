"""Changed copies of a case, as in Zwanenburg et al. 2019 (Sci Rep 9:614)."""

from itertools import product
from typing import Annotated, NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from radstudy.imaging.images.grid import Grid, bounding_box
from radstudy.runtime.arrays import Array, Bools, Floats
from radstudy.runtime.settings import Settings, Several

MOST_PERTURBATIONS = 1000


class Motion(NamedTuple):
    rotation: float = 0.0
    translation: float = 0.0

    def room(self, extent: Floats, spacing: Floats) -> Floats:
        """The most voxels by which it moves any part of a box with these sides in mm."""
        swing = float(np.linalg.norm(extent)) * abs(np.sin(np.radians(self.rotation) / 2))
        return np.asarray(swing / spacing + abs(self.translation))

    def applied_to(self, grid: Grid, centre: Floats) -> Grid:
        """The grid turned about its head-foot axis through a point in patient space, and moved."""
        axis = grid.affine[:3, grid.patient_axes.index(2)]
        cross = np.cross(np.eye(3), axis * np.sign(axis[2]) / np.linalg.norm(axis))
        angle = np.radians(self.rotation)
        turn = np.eye(4)
        turn[:3, :3] += np.sin(angle) * cross + (1 - np.cos(angle)) * cross @ cross
        turn[:3, 3] = centre - turn[:3, :3] @ centre
        shift = np.eye(4)
        shift[:3, 3] = self.translation
        return Grid(grid.shape, turn @ grid.affine @ shift)


class Copies(NamedTuple):
    """The copies that share one motion: every noise draw with every volume change."""

    motion: Motion = Motion()
    noise_draws: tuple[int | None, ...] = (None,)
    volume_changes: tuple[float, ...] = (0.0,)


class PerturbationSettings(Settings):
    """Changed copies of each case: one for every combination of the values."""

    rotations: Several[Annotated[float, Field(ge=-180, le=180)]] = Field((0.0,), min_length=1)
    """Degrees about the head-foot axis."""
    volume_changes: Several[Annotated[float, Field(gt=-1, le=1)]] = Field((0.0,), min_length=1)
    """Fractions of its volume by which each region grows or shrinks."""
    translations: Several[Annotated[float, Field(ge=-1, le=1)]] = Field((0.0,), min_length=1)
    """Fractions of a voxel by which the grid moves along every axis."""
    noise: int = Field(default=0, ge=0)
    """The number of draws of Gaussian noise, as strong as the scan's own."""

    @model_validator(mode="after")
    def _makes_a_usable_number(self) -> Self:
        if not 2 <= self.count <= MOST_PERTURBATIONS:
            raise ValueError(
                f"these values make {self.count:,} copies of each case; 2 to "
                f"{MOST_PERTURBATIONS:,} are usable"
            )
        return self

    @property
    def count(self) -> int:
        motions = len(self.rotations) * len(self.translations)
        return motions * len(self.volume_changes) * max(self.noise, 1)

    def copies(self) -> list[Copies]:
        return [
            Copies(
                Motion(*motion),
                tuple(range(number * self.noise, (number + 1) * self.noise)) or (None,),
                self.volume_changes,
            )
            for number, motion in enumerate(product(self.rotations, self.translations))
        ]

    def methods(self) -> str:
        kinds = [
            f"{kind} ({', '.join(format(value, style) for value in values)}{unit})"
            for kind, values, style, unit in (
                ("rotation about the head-foot axis", self.rotations, "g", " degrees"),
                ("translation", self.translations, "g", " voxels"),
                ("change of the region's volume", self.volume_changes, "+.0%", ""),
            )
            if any(values)
        ]
        if self.noise:
            kinds.append(f"added Gaussian noise at the scan's own level ({self.noise} draws)")
        return f"Each case was also measured in {self.count} copies, by {' and '.join(kinds)}."


def resized(mask: Bools, change: float) -> Bools:
    """Grown or shrunk by a fraction of its voxels: whole layers, then a random part of one."""
    if not change or (box := bounding_box(mask)) is None:
        return mask
    room = int(growth_room(np.array([part.stop - part.start for part in box]), change))
    box = tuple(slice(max(part.start - room, 0), part.stop + room) for part in box)
    count = int(np.count_nonzero(mask[box]))
    wanted = min(round(abs(change) * count), count - (change < 0))
    # Shrinking is growth of the outside.
    grown = np.pad(mask[box], 1) ^ (change < 0)
    inner = grown[1:-1, 1:-1, 1:-1]
    while wanted > 0:
        touching = grown[:-2, 1:-1, 1:-1] | grown[2:, 1:-1, 1:-1] | grown[1:-1, :-2, 1:-1]
        touching |= grown[1:-1, 2:, 1:-1] | grown[1:-1, 1:-1, :-2] | grown[1:-1, 1:-1, 2:]
        layer = np.flatnonzero(touching > inner)
        if not len(layer):
            break
        if len(layer) > wanted:
            layer = np.random.default_rng(count).choice(layer, wanted, replace=False)
        inner.flat[layer] = True
        wanted -= len(layer)
    changed = np.zeros(mask.shape, bool)
    changed[box] = inner ^ (change < 0)
    return changed


def growth_room(sides: Array, change: float) -> float:
    """The most layers of voxels that growth adds to a region whose box has these sides."""
    return float(np.ceil(sides.min() * change / 2)) + 1 if change > 0 else 0.0


def with_noise(voxels: Array, tumour: Array, draw: int) -> Floats:
    """Plus Gaussian noise, as strong as the finest wavelet detail in `tumour` suggests."""
    import pywt

    detail = pywt.dwtn(tumour, "haar", axes=np.flatnonzero(np.array(tumour.shape) > 1))
    finest = np.abs(detail[max(detail)]) if detail else np.zeros(1)
    usable = finest[finest > 0]  # neither NaN nor flat background
    sigma = np.median(usable) / 0.6745 if len(usable) else 0.0
    noisy: Floats = voxels + sigma * np.random.default_rng(draw).standard_normal(voxels.shape)
    return noisy
