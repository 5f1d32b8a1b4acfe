"""Where a ring may lie: within every scan, and within the brain."""

from collections.abc import Collection, Mapping
from functools import cached_property

import numpy as np

from radstudy.imaging.images.grid import Grid, Image, millilitres
from radstudy.imaging.images.resample import resample_mask
from radstudy.imaging.preprocess.sequences import is_quantitative
from radstudy.imaging.preprocess.stripped import foreground, is_stripped, shows_skull
from radstudy.runtime.arrays import Bools
from radstudy.runtime.errors import RadstudyError

_LEAST_BRAIN = 1.05  # times the lesions' volume; with less, only they stand out from the background


def require_no_skull(scans: Collection[Image]) -> None:
    """For a case without a brain mask."""
    if not any(map(is_stripped, scans)) and any(map(shows_skull, scans)):
        raise RadstudyError(
            "its scans show the skull, and a ring must end where the brain does. Set "
            'preprocess.brain_mask to "deepbet" or to your own masks; or, to let the ring run into '
            "the skull, give it in_brain = false."
        )


class RingLimits:
    """The brain is the given one, less whatever stripping has blanked in any scan."""

    def __init__(self, scans: Mapping[str, Image], brain: Image | None, lesions: Image) -> None:
        self._scans, self._brain = scans, brain
        self._lesions_volume = millilitres(lesions)

    @cached_property
    def _tissue(self) -> list[Image]:
        """A quantitative map can be 0 in the brain too, so it speaks only where no other does."""
        scans = [scan for name, scan in self._scans.items() if not is_quantitative(name)]
        found = [Image(foreground(scan), scan.grid) for scan in scans or self._scans.values()]
        return [one for one in found if millilitres(one) > _LEAST_BRAIN * self._lesions_volume]

    @cached_property
    def _is_known(self) -> bool:
        if self._brain is not None:
            return True
        return bool(self._tissue) and any(map(is_stripped, self._scans.values()))

    @property
    def notes(self) -> tuple[str, ...]:
        if self._is_known:
            return ()
        return ("no whole brain can be told in its scans, so rings end only where the scans do",)

    def on(self, grid: Grid, in_brain: bool) -> Bools:
        from scipy.ndimage import binary_fill_holes

        def within(masks: list[Image]) -> Bools:
            inside = np.ones(grid.shape, bool)
            for mask in masks:
                inside &= resample_mask(mask.crop(mask.grid.box_around(grid, 2)), grid)
            return inside

        grids = [scan.grid for scan in self._scans.values()]
        scanned = within([Image(np.broadcast_to(True, one.shape), one) for one in grids])
        if not in_brain:
            return scanned
        if not self._is_known:
            require_no_skull(self._scans.values())
        brain = within([*self._tissue, *filter(None, [self._brain])])
        return np.asarray(scanned & binary_fill_holes(brain))  # a black voxel is no edge
