"""Makes the regions that need the scans: rings, habitats, and whatever is built from them.

They are made on the very voxels that are measured, so a ring borders its region exactly at any
resampling, and every voxel of a habitat meets its thresholds. A perturbed copy changes what was
drawn, and its rings and habitats follow.
"""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property

import numpy as np

from radstudy.imaging.extraction.channels import Channels
from radstudy.imaging.extraction.frames import Frame, Scan, frames_for, widened
from radstudy.imaging.extraction.settings import ImageRecipe
from radstudy.imaging.features.perturbation import Copies, resized
from radstudy.imaging.features.plan import plan_of
from radstudy.imaging.images.grid import Grid, Image
from radstudy.imaging.images.lesions import other_lesions
from radstudy.imaging.images.region_specs import Derived, Habitat, Ring
from radstudy.imaging.images.resample import resample_mask
from radstudy.imaging.images.surfaces import ring
from radstudy.imaging.preprocess.brain import carried
from radstudy.imaging.preprocess.prepare import PreparedCase
from radstudy.imaging.preprocess.ring_limits import RingLimits
from radstudy.runtime.arrays import Bools, Floats

_SPARE_MM = 5.0  # round the furthest ring, so that no surface is smoothed at the frame's edge


class Derivation:
    """A prepared case's scans and regions. Nothing is derived until it is asked for."""

    def __init__(self, case: PreparedCase, recipe: ImageRecipe) -> None:
        self.case, self.recipe, self.stages = case, recipe, recipe.stages
        self.plan = plan_of(recipe.features)
        self.scans = {
            name: Scan(case.images[name], case.scales[name], recipe.preprocess, self.plan)
            for name in recipe.sequences
            if name in case.images
        }
        self.first_sequence = next(iter(self.scans))
        self.drawn = {
            name: case.regions[name]
            for name in recipe.region_names
            if name not in self.stages.derived
        }

    def grid_of(self, sequence: str) -> Grid:
        """The grid that a sequence is measured on, before any resampling."""
        return self.case.common_grid or self.case.images[sequence].grid

    @cached_property
    def frame(self) -> Frame:
        """Every region of the unperturbed case, as the first sequence is measured."""
        return self._derive(self.grid_of(self.first_sequence), Copies())[0]

    @property
    def regions(self) -> dict[str, Image]:
        """Those that are measured, in order."""
        return {
            name: self.drawn.get(name) or Image(self.frame.masks[name], self.frame.grid)
            for name in self.recipe.region_names
        }

    @property
    def notes(self) -> tuple[str, ...]:
        return self.limits.notes if self.stages.needs_brain else ()

    def on(self, grid: Grid, copies: Copies) -> tuple[Frame, list[dict[str, Bools]]]:
        """A frame that holds every region, and the derived ones at each volume change."""
        if copies == Copies() and grid is self.grid_of(self.first_sequence):
            return self.frame, [{name: self.frame.masks[name] for name in self.stages.derived}]
        return self._derive(grid, copies)

    def _derive(self, grid: Grid, copies: Copies) -> tuple[Frame, list[dict[str, Bools]]]:
        (frame,) = frames_for(
            grid, self._with_room(grid), self.recipe.preprocess, self.plan, copies, together=True
        )
        maker = _Maker(self, frame)
        made = {
            change: maker.derived({s: resized(frame.masks[s], change) for s in self.stages.sources})
            for change in {0.0, *copies.volume_changes}
        }
        whole = replace(frame, masks={**frame.masks, **made[0.0]})
        return whole, [made[change] for change in copies.volume_changes]

    def _with_room(self, scan: Grid) -> dict[str, Image]:
        """What was drawn, on a grid that reaches as far as any ring can within the scan."""
        regions = self.drawn | {name: self.case.regions[name] for name in self.stages.sources}
        own = next(iter(regions.values())).grid
        reach = max(map(self.stages.reach, self.stages.derived), default=0.0)
        grid = widened(own, own.voxels_within(reach + _SPARE_MM))
        grid = grid.crop(grid.box_around(scan, own.voxels_within(scan.spacing.max())))
        return {name: Image(resample_mask(region, grid), grid) for name, region in regions.items()}

    @cached_property
    def limits(self) -> RingLimits:
        assert self.case.lesions is not None
        return RingLimits(self.case.as_read, self.case.brain, self.case.lesions)


class _Maker:
    """Makes the derived regions of one frame."""

    def __init__(self, derivation: Derivation, frame: Frame) -> None:
        self.derivation, self.frame, self.stages = derivation, frame, derivation.stages
        self.channels = Channels(derivation.scans, frame, derivation.recipe.features)
        self._allowed: dict[bool, Bools] = {}

    def derived(self, sources: Mapping[str, Bools]) -> dict[str, Bools]:
        masks = dict(sources)
        for name, region in self.stages.derived.items():
            masks[name] = self._one(name, region, masks)
        return {name: masks[name] for name in self.stages.derived}

    def _one(self, name: str, region: Derived, masks: Mapping[str, Bools]) -> Bools:
        inside: Bools = np.logical_or.reduce([masks[part] for part in region.added])
        if name in self.derivation.case.lacking:
            return np.zeros_like(inside)
        if isinstance(region.spec, Ring):
            return self._ring(name, region.spec, inside)
        if isinstance(region.spec, Habitat):
            return self._habitat(region.spec, inside)
        for part in region.removed:
            inside &= ~masks[part]
        return inside

    def _ring(self, name: str, spec: Ring, around: Bools) -> Bools:
        """It never enters a lesion that `mask.lesions` left unmeasured."""
        grid, case = self.frame.grid, self.derivation.case
        found = ring(around, grid, *spec.mm)
        if spec.mm[1] <= 0:
            return found
        if spec.in_brain not in self._allowed:
            self._allowed[spec.in_brain] = self.derivation.limits.on(grid, spec.in_brain)
        allowed = self._allowed[spec.in_brain]
        for source in self.stages.origins(name):
            if (others := case.regions.get(other_lesions(source))) is not None:
                allowed = allowed & ~carried(others, grid)
        return found & (allowed | around)

    def _habitat(self, spec: Habitat, within: Bools) -> Bools:
        """A voxel whose value is unknown meets no threshold."""
        if not within.any():
            return within
        meets = np.ones(np.count_nonzero(within), bool)
        for compare, thresholds in ((np.greater, spec.above), (np.less_equal, spec.below)):
            for channel, threshold in thresholds.items():
                values = self.channels.values(channel, within)
                meets &= np.isfinite(values) & compare(values, _level(threshold, values))
        found = within.copy()
        found[within] = meets
        return found


def _level(threshold: float | str, values: Floats) -> float:
    if not isinstance(threshold, str):
        return threshold
    if not len(known := values[np.isfinite(values)]):
        return np.nan
    if threshold == "mean":
        return float(known.mean())
    if threshold == "otsu":
        from skimage.filters import threshold_otsu

        return float(threshold_otsu(known))
    return float(np.percentile(known, 50 if threshold == "median" else float(threshold[:-1])))
