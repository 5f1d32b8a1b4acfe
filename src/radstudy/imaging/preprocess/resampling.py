"""The keys of `[preprocess]` that decide the grid, and the voxels, on which a scan is measured."""

from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import AfterValidator, Field, NonNegativeFloat, PositiveFloat, model_validator

from radstudy.imaging.images.grid import Grid
from radstudy.imaging.images.resample import Interpolation
from radstudy.runtime.arrays import Bools, Floats
from radstudy.runtime.settings import Settings, Several

Range = Annotated[Several[float], Field(max_length=2), AfterValidator(lambda r: tuple(sorted(r)))]

_SPLINES = {"nearest": "nearest-neighbour", "linear": "linear", "cubic": "cubic B-spline"}


class WholeImageZscore(Settings):
    """PyRadiomics' normalisation: a z-score over every voxel, the background included."""

    scale: PositiveFloat = 1.0
    """The z-scores are multiplied by this."""
    limit: PositiveFloat | None = None
    """Before that, they are clipped to this many standard deviations."""


class ResamplingSettings(Settings):
    spacing: (
        Literal[False] | PositiveFloat | tuple[NonNegativeFloat, NonNegativeFloat, NonNegativeFloat]
    ) = 1.0
    """Voxel size in mm: one value, or left-right, front-back and head-foot (0 keeps); or false."""
    spacing_order: Literal["patient", "file"] = "patient"
    """With "file", three spacings follow the file's own axes, as in PyRadiomics."""
    interpolation: Interpolation = "linear"
    """How intensities are resampled."""
    mask_interpolation: Literal["linear", "nearest"] = "linear"
    """How masks are resampled under the IBSI convention. A voxel that is half inside is kept."""
    round_intensities: bool = False
    """Round to whole numbers before and after resampling, as IBSI does for CT."""
    resegment_range: Range = ()
    """Measure only intensities from the first value to the second, if any, once normalised."""
    resegment_relative: Range = ()
    """Then the same, in fractions of the region's highest intensity."""
    resegment_sigma: Range = ()
    """Then the same, in standard deviations from the region's mean, such as [-3, 3]."""
    whole_image_zscore: WholeImageZscore | None = None
    """PyRadiomics' normalisation, in place of `normalize`."""
    pad_distance: int = Field(default=5, ge=0, le=500)
    """Under PyRadiomics' convention, the voxels round a region that filters see once resampled."""
    pre_crop: bool = False
    """Under PyRadiomics' convention, crop to `pad_distance` even without resampling."""

    @model_validator(mode="after")
    def _sigmas_keep_something(self) -> Self:
        if len(self.resegment_sigma) == 1 and self.resegment_sigma[0] > 0:
            sigma = self.resegment_sigma[0]
            raise ValueError(
                f"resegment_sigma = {sigma:g} would keep only the high outliers. To leave "
                f"outliers out, give [-{sigma:g}, {sigma:g}]."
            )
        return self

    def effective(self, key: str) -> Any:
        value = getattr(self, key)
        return (value,) * 3 if key == "spacing" and isinstance(value, float) else value

    def spacing_for(self, grid: Grid) -> Floats:
        """The voxel size at which a scan is measured, along each of its array axes."""
        order = [2, 1, 0] if self.spacing_order == "file" else list(grid.patient_axes)
        wanted = (np.zeros(3) + self.spacing)[order]
        return np.where(wanted > 0, wanted, grid.spacing)

    @property
    def intensity_limits(self) -> tuple[float | None, float | None]:
        low, high, *_ = (*self.resegment_range, None, None)
        return low, high

    def resegmented(self, values: Floats) -> Bools:
        """Which of a region's values are finite and within every range."""
        kept: Bools = np.isfinite(values)

        def keep(bounds: tuple[float, ...], centre: float, unit: float) -> None:
            for compare, bound in zip((np.greater_equal, np.less_equal), bounds, strict=False):
                np.logical_and(kept, compare(values, centre + bound * unit), out=kept)

        keep(self.resegment_range, 0, 1)
        if self.resegment_relative and kept.any():
            keep(self.resegment_relative, 0, values[kept].max())
        if self.resegment_sigma and kept.any():
            keep(self.resegment_sigma, values[kept].mean(), values[kept].std())
        return kept

    def methods(self) -> str:
        """The Methods sentences on resampling and re-segmentation."""
        sentences = []
        if (zscore := self.whole_image_zscore) is not None:
            limit = f", clipped at {zscore.limit:g} SD" if zscore.limit else ""
            sentences.append(
                f"Each scan was z-scored over all its voxels{limit} and multiplied by "
                f"{zscore.scale:g}."
            )
        if self.spacing is False:
            sentences.append("Scans were measured on their own grids.")
        else:
            size = " x ".join(f"{mm:g}" if mm else "unchanged" for mm in self.effective("spacing"))
            rounding = ", and rounded to whole numbers" if self.round_intensities else ""
            sentences.append(
                f"Scans were resampled to {size} mm by {_SPLINES[self.interpolation]} "
                f"interpolation{rounding}."
            )
        ranges = [
            (f"from {bounds[0]:g} to {bounds[1]:g}" if bounds[1:] else f"from {bounds[0]:g} up")
            + unit
            for bounds, unit in (
                (self.resegment_range, ""),
                (self.resegment_relative, " times the region's maximum"),
                (self.resegment_sigma, " SD about the region's mean"),
            )
            if bounds
        ]
        if ranges:
            sentences.append(f"Only intensities {', and then '.join(ranges)} were measured.")
        return " ".join(sentences)
