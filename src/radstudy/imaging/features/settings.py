"""The `[features]` section of the study file."""

from typing import Annotated, Any, Literal, Self, TypeAlias

from pydantic import Field, PositiveFloat, model_validator

from radstudy.runtime.settings import Settings, Several

Aggregation: TypeAlias = Literal["2D_avg", "2D_comb", "2_5D_avg", "2_5D_comb", "3D_avg", "3D_comb"]
FamilyName: TypeAlias = Literal[
    "morphology",
    "local-intensity",
    "statistics",
    "histogram",
    "volume-histogram",
    "cooccurrence",
    "run-length",
    "size-zone",
    "distance-zone",
    "dependence",
    "grey-tone",
    "geometry",
    "gradient",
]

MOST_GREY_LEVELS = 1024


class PerturbationSettings(Settings):
    """Changed copies of each case: one for every combination of the values."""

    rotations: Several[Annotated[float, Field(ge=-180, le=180)]] = Field((0.0,), min_length=1)
    """Degrees about the head-foot axis."""
    volume_changes: Several[Annotated[float, Field(gt=-1, le=1)]] = Field((0.0,), min_length=1)
    """Fractions of its volume by which each region grows or shrinks."""
    translations: Several[Annotated[float, Field(ge=-1, le=1)]] = Field((0.0,), min_length=1)
    """Fractions of a voxel by which the grid moves along every axis."""
    noise: int = Field(default=0, ge=0, le=100)
    """The number of draws of Gaussian noise, as strong as the scan's own."""


class FeatureSettings(Settings):
    """How features are defined."""

    convention: Literal["ibsi", "pyradiomics"] = "ibsi"
    """Whose names and processing rules apply."""
    bins: int | None = Field(default=None, ge=2, le=MOST_GREY_LEVELS)
    """The number of grey levels; 32 unless `bin_width` is given."""
    bin_width: PositiveFloat | None = None
    """The width of a grey level, counted from the region's lowest intensity."""
    aggregation: Several[Aggregation] = Field(default=("3D_avg",), min_length=1)
    """Average features over the 13 directions (avg), or merge their matrices first (comb)."""
    families: Several[FamilyName] | None = None
    """The families to measure; by default all of the convention's own."""
    include: Several[str] = ()
    """Globs: of those families, only the features whose names match."""
    exclude: Several[str] = ()
    """Globs: features to leave out."""
    perturbations: PerturbationSettings | None = None
    """Also measure changed copies of each case, by which a model can judge stability."""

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
