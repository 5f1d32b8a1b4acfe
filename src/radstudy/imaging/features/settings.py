"""The `[features]` section of the study file."""

from typing import Any, Literal, Self, TypeAlias

from pydantic import Field, PositiveFloat, model_validator

from radstudy.runtime.settings import Settings, Several

Aggregation: TypeAlias = Literal["3D_avg", "3D_comb"]

MOST_GREY_LEVELS = 1024


class FeatureSettings(Settings):
    """How features are defined."""

    convention: Literal["ibsi"] = "ibsi"
    """Whose names and processing rules apply."""
    bins: int | None = Field(default=None, ge=2, le=MOST_GREY_LEVELS)
    """The number of grey levels; 32 unless `bin_width` is given."""
    bin_width: PositiveFloat | None = None
    """The width of a grey level, counted from the region's lowest intensity."""
    aggregation: Several[Aggregation] = Field(default=("3D_avg",), min_length=1)
    """Average features over the 13 directions (avg), or merge their matrices first (comb)."""

    @model_validator(mode="after")
    def _one_way_to_bin(self) -> Self:
        if self.bins is not None and self.bin_width is not None:
            raise ValueError("give 'bins' or 'bin_width', not both")
        return self

    @property
    def bin_count(self) -> int:
        return self.bins or 32

    def effective(self, key: str) -> Any:
        return self.bin_count if key == "bins" and self.bin_width is None else getattr(self, key)
