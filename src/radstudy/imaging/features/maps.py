"""Voxel maps: the features of the small box, or kernel, round each voxel of a region.

No formula stands here. Each takes a stack of intermediates, and a map hands it those of many
kernels at once.
"""

from collections.abc import Iterator
from math import prod
from typing import Any

import numpy as np
from pydantic import Field

from radstudy.imaging.features.catalogue import Family, families
from radstudy.imaging.features.discretise import Binning, grey_levels
from radstudy.imaging.features.intensity import HISTOGRAM, INTENSITY, Intensities
from radstudy.imaging.features.plan import Block, names_in, plan_of
from radstudy.imaging.features.settings import FeatureSettings
from radstudy.imaging.features.windows import Counted, Windows, steps_at
from radstudy.imaging.images.grid import Box, bounding_box
from radstudy.runtime.arrays import Array, Bools, Floats, Ints
from radstudy.runtime.errors import RadstudyError
from radstudy.runtime.settings import Settings

MOST_VALUES = 500_000_000  # maps times voxels: 4 GB

_BATCH = 2_000_000  # places times directions, in the kernels that are counted at once
_MOST_IN_BATCH = 1_000  # kernels; more would no longer fit the processor's cache


class KernelSettings(Settings):
    kernel_radius: int = Field(default=1, ge=1, le=15)
    """The kernel reaches this many voxels each way from its centre."""
    masked_kernel: bool = True
    """Whether only the region's voxels count in a kernel."""

    @property
    def reach(self) -> int:
        """How far beyond the region the image matters, in voxels."""
        return 0 if self.masked_kernel else self.kernel_radius

    def box_round(self, region: Bools) -> Box:
        """The part of the image that the maps of a region, which is not empty, depend on."""
        sides = zip(bounding_box(region) or (), region.shape, strict=True)
        return tuple(
            slice(max(part.start - self.reach, 0), min(part.stop + self.reach, size))
            for part, size in sides
        )


def _has_map(family: Family[Any]) -> bool:
    return family in (INTENSITY, HISTOGRAM) or family.scope in ("directional", "undirected")


def mapped_blocks(settings: FeatureSettings) -> tuple[Block, ...]:
    """The chosen features that have a map."""
    blocks = tuple(b for b in plan_of(settings).filtered if _has_map(b.family))
    if not blocks:
        names = ", ".join(family.name for family in families() if _has_map(family))
        raise RadstudyError(f"none of the chosen features has a map. Choose from {names}.")
    return blocks


def require_room(maps: int, voxels: int) -> None:
    if maps * voxels > MOST_VALUES:
        raise RadstudyError(
            f"{maps:,} maps of {voxels:,} voxels would take {maps * voxels * 8 / 1e9:.1f} GB; the "
            f"limit is {MOST_VALUES * 8 / 1e9:g} GB. Choose fewer features or filters, or a "
            "coarser voxel size."
        )


def feature_maps(
    image: Array,
    region: Bools,
    spacing: Floats,
    settings: FeatureSettings,
    kernel: KernelSettings | None = None,
    *,
    slice_axis: int = 0,
    binning: Binning | None = None,
) -> dict[str, Floats]:
    """Each chosen feature at the region's voxels, in the order of `image[region]`.

    `settings` choose the features, as in `FeatureSettings(include=["cm_contrast_3D_avg"])`; their
    filters are not applied here. Grey levels are set once, for the whole region, by `binning` or
    else by the settings. `slice_axis` is the array's axis across which 2D kernels lie. A value is
    NaN where it is not defined, or where the voxel itself is not finite.
    """
    kernel, blocks = kernel or KernelSettings(), mapped_blocks(settings)
    names, voxels = names_in(blocks), int(np.count_nonzero(region))
    require_room(len(names), voxels)
    found = np.full((len(names), voxels), np.nan)
    if len(known := np.flatnonzero(np.isfinite(image[region]))):
        single = image.dtype == np.float32
        binning = binning or Binning(settings.bin_count, settings.bin_width, (None, None), single)
        kernels = _Kernels(image, region, spacing, settings, kernel, slice_axis, binning)
        for start in range(0, len(known), kernels.batch_size):
            batch = known[start : start + kernels.batch_size]
            with np.errstate(divide="ignore", invalid="ignore"):
                for row, values in zip(found, kernels.features(blocks, batch), strict=True):
                    row[batch] = values
    return dict(zip(names, found, strict=True))


class _Kernels:
    """The intensities and grey levels round a region, from which kernels are cut."""

    def __init__(
        self,
        image: Array,
        region: Bools,
        spacing: Floats,
        settings: FeatureSettings,
        kernel: KernelSettings,
        slice_axis: int,
        binning: Binning,
    ) -> None:
        self.settings, radius = settings, kernel.kernel_radius
        box = kernel.box_round(region)
        counts = np.isfinite(image[box]) & (region[box] | (not kernel.masked_kernel))
        values, counts = image[box][counts].astype(float), np.pad(counts, radius)
        edges = plan_of(settings).rules.edges(values.min(), values.max(), binning)
        levels, histogram = grey_levels(values, edges)
        self.level_count, self.varies = len(histogram), bool(np.count_nonzero(histogram) > 1)
        self.levels, self.values = np.zeros(counts.size, np.uint16), np.full(counts.size, np.nan)
        self.levels[counts.ravel()], self.values[counts.ravel()] = levels, values
        self.centres = np.flatnonzero(np.pad(region[box], radius))

        axes = [slice_axis, *(axis for axis in range(3) if axis != slice_axis)]
        strides = [prod(counts.shape[axis + 1 :]) for axis in axes]
        self.spacing, side = spacing[axes], 2 * radius + 1
        cube = np.tensordot(strides, np.indices((side, side, side)) - radius, 1)
        self.offsets = {False: cube, True: cube[radius][None]}  # by whether it lies in a slice
        # Statistics have no aggregation of their own, and follow the texture's.
        self.all_in_slice = not any(how.startswith("3D") for how in settings.aggregation)
        directions = len(steps_at((1, *settings.distances), self.all_in_slice))
        work = self.offsets[self.all_in_slice].size * directions
        self.batch_size = min(max(_BATCH // work, 1), _MOST_IN_BATCH)

    def features(self, blocks: tuple[Block, ...], batch: Ints) -> Iterator[Floats]:
        """Each feature of the kernels round these of the region's voxels."""
        centres, windows = self.centres[batch], dict[bool, Windows]()
        for block in blocks:
            in_slice = block.extent != "3D" if block.extent else self.all_in_slice
            counted: Counted | None
            if block.family is INTENSITY:
                counted = self._intensities(centres, in_slice)
            else:
                if in_slice not in windows:
                    windows[in_slice] = self._windows(centres, in_slice)
                counted = windows[in_slice].count(block.family, block.merged)
            yield from _means(block, counted, len(batch))

    def _windows(self, centres: Ints, in_slice: bool) -> Windows:
        levels = self.levels[self.offsets[in_slice][..., None] + centres]
        return Windows(levels, self.level_count, self.spacing, in_slice, self.settings, self.varies)

    def _intensities(self, centres: Ints, in_slice: bool) -> Counted:
        rising = np.sort(self.values[centres[:, None] + self.offsets[in_slice].ravel()])
        known = ~np.isnan(rising)
        starts, values = np.append(0, known.sum(axis=1).cumsum()), rising[known]
        volume, shift = float(self.spacing.prod()), self.settings.energy_shift
        samples = Intensities(starts, values, np.ones(len(values)), volume, shift)
        return Counted(samples, np.arange(len(centres)))


def _means(block: Block, counted: Counted | None, count: int) -> Iterator[Floats]:
    """Each feature's mean, for each kernel, over the directions in which it is defined."""
    if counted is None:
        yield from np.full((len(block.formulas), count), np.nan)
        return
    directions = np.bincount(counted.windows, minlength=count)
    for formula in block.formulas:
        values = np.atleast_1d(formula(counted.intermediate))
        if (defined := np.isfinite(values)).all():
            yield np.bincount(counted.windows, values, count) / directions
        else:
            windows = counted.windows[defined]
            yield np.bincount(windows, values[defined], count) / np.bincount(windows, None, count)
