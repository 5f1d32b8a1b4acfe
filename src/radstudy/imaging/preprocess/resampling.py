"""The keys of `[preprocess]` that decide the grid on which a scan is measured."""

from typing import Any, Literal

import numpy as np
from pydantic import PositiveFloat

from radstudy.imaging.images.grid import Grid
from radstudy.imaging.images.resample import Interpolation, respaced
from radstudy.runtime.settings import Settings


class ResamplingSettings(Settings):
    spacing: Literal[False] | PositiveFloat | tuple[PositiveFloat, PositiveFloat, PositiveFloat] = (
        1.0
    )
    """Voxel size in mm: one value, or left-right, front-back and head-foot; or false."""
    interpolation: Interpolation = "linear"
    """How intensities are resampled."""

    def effective(self, key: str) -> Any:
        value = getattr(self, key)
        return (value,) * 3 if key == "spacing" and isinstance(value, float) else value

    def target_grid(self, grid: Grid) -> Grid:
        """The grid on which a scan is measured."""
        if self.spacing is False:
            return grid
        return respaced(grid, np.broadcast_to(self.spacing, 3)[list(grid.patient_axes)])
