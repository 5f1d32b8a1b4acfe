"""The `[mask]` section of the study file, and the whole recipe from images to features."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, PositiveInt

from radstudy.imaging.features.settings import FeatureSettings
from radstudy.imaging.images.masks import DEFAULT_REGION
from radstudy.imaging.preprocess.settings import PreprocessSettings
from radstudy.runtime.settings import Settings, Several


class MaskSettings(Settings):
    """Where the masks are, and what their labels mean."""

    path: str
    """The mask of each case. `{id}`, or any other `{column}`, stands for the sheet's value."""
    regions: dict[str, Annotated[Several[PositiveInt], Field(min_length=1)]] = {}
    """The labels of each region. Without it, a mask must hold a single label."""
    lesions: Literal["together"] = "together"
    """How a region in several pieces is measured."""
    drawn_on: str | None = None
    """The sequence that the mask was drawn on, or "atlas". It matters once scans are registered."""


class ImageRecipe(Settings):
    """All that decides a case's features, apart from its files. A locked model stores it."""

    sequences: tuple[str, ...]
    regions: dict[str, tuple[int, ...]] = {}
    drawn_on: str | None = None
    preprocess: PreprocessSettings = Field(default_factory=PreprocessSettings)
    features: FeatureSettings = Field(default_factory=FeatureSettings)

    @property
    def region_names(self) -> tuple[str, ...]:
        return tuple(self.regions) or (DEFAULT_REGION,)


@dataclass(frozen=True)
class CaseFiles:
    id: str
    images: dict[str, Path]
    mask: Path
    support: dict[str, Path]  # see `PreprocessSettings.support_files`
