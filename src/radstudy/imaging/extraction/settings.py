"""The `[images]` and `[mask]` sections of the study file, and the recipe for features."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, NonNegativeInt, model_validator

from radstudy.imaging.features.settings import FeatureSettings
from radstudy.imaging.images.lesions import LesionColumn, Lesions
from radstudy.imaging.images.masks import (
    DEFAULT_REGION,
    ONLY_FILE,
    Difference,
    Part,
    RegionSpec,
)
from radstudy.imaging.preprocess.settings import PreprocessSettings
from radstudy.imaging.segmentation.record import DraftState, draft_state
from radstudy.imaging.segmentation.settings import DRAFT_REGIONS, NetworkSettings
from radstudy.runtime.settings import Settings, Several


class ImageWithin(Settings):
    """One image out of a file or folder that holds several."""

    path: str
    """The file, or the DICOM folder."""
    channel: NonNegativeInt | None = None
    """The volume of a 4D image, from 0."""
    series: Several[int | str] = ()
    """The number or description of a DICOM series, or a list of them; `*` stands for any text."""


class MaskSettings(Settings):
    """Where the masks are, and what their labels mean."""

    path: str | Annotated[dict[str, str], Field(min_length=1)]
    """The mask of each case, or a table of named masks. `{column}` stands for the sheet's value."""
    regions: dict[str, RegionSpec] = {}
    """The labels or structure names of each region. Without it, a mask must hold a single one."""
    lesions: Lesions = "together"
    """Measure a region's pieces "together", only the "largest", or the one that a column names."""
    drawn_on: str | None = None
    """The sequence that the mask was drawn on, or "atlas". It matters once scans are registered."""
    automatic: bool | NetworkSettings = False
    """Draft each missing mask with the network. `path` and `regions` may then be left out."""
    same_space: bool = False
    """State that each mask's coordinates are its scans', though a header names another scan."""

    @model_validator(mode="before")
    @classmethod
    def _place_for_drafts(cls, given: Any) -> Any:
        if isinstance(given, dict) and given.get("automatic", False) is not False:
            return {"path": "masks/{id}.nii.gz"} | given
        return given

    @property
    def network(self) -> NetworkSettings:
        return NetworkSettings() if isinstance(self.automatic, bool) else self.automatic

    @property
    def files(self) -> dict[str, str]:
        return {ONLY_FILE: self.path} if isinstance(self.path, str) else self.path

    @property
    def region_specs(self) -> dict[str, RegionSpec]:
        """Named masks are the regions, unless `regions` says otherwise."""
        if self.automatic and not self.regions and isinstance(self.path, str):
            return dict(DRAFT_REGIONS)
        if self.regions or isinstance(self.path, str):
            return self.regions
        return {name: (name,) for name in self.path}

    def conflicts_with(self, recipe: "ImageRecipe") -> list[str]:
        """The keys that would make other regions than a locked model was trained on."""
        problems = [
            f"mask.regions must give {name} the model's labels, {_written(spec)}"
            for name, spec in recipe.regions.items()
            if self.regions and _written(self.regions.get(name, ())) != _written(spec)
        ]
        if self.regions and not recipe.regions:
            problems.append("mask.regions is set, but the model was made from masks with one label")
        by_column = all(isinstance(way, LesionColumn) for way in (self.lesions, recipe.lesions))
        if "lesions" in self.model_fields_set and self.lesions != recipe.lesions and not by_column:
            problems.append(
                f"mask.lesions is {self.lesions}, but the model was made with {recipe.lesions}"
            )
        return problems


def _written(spec: RegionSpec) -> str:
    if isinstance(spec, Difference):
        return f"{{ of = {_written(spec.of)}, minus = {_written(spec.minus)} }}"
    return str(sorted(set(spec), key=str))


class ImageRecipe(Settings):
    """All that decides a case's features, apart from its files. A locked model stores it."""

    sequences: tuple[str, ...]
    regions: dict[str, RegionSpec] = {}
    lesions: Lesions = "together"
    drawn_on: str | None = None
    preprocess: PreprocessSettings = Field(default_factory=PreprocessSettings)
    features: FeatureSettings = Field(default_factory=FeatureSettings)

    @property
    def region_names(self) -> tuple[str, ...]:
        return tuple(self.regions) or (DEFAULT_REGION,)


@dataclass(frozen=True)
class ImageFile:
    path: Path
    channel: int | None = None
    series: tuple[Part, ...] = ()


@dataclass(frozen=True)
class CaseFiles:
    id: str
    images: dict[str, ImageFile]
    masks: dict[str, Path]
    support: dict[str, Path]  # see `PreprocessSettings.support_files`
    lesion: Part | None = None  # its label in the mask, if the sheet names one
    same_space: bool = False  # see `MaskSettings`
    drafted_on: str | None = None  # the sequence that holds its mask, if that is automatic

    def own_recipe(self, recipe: ImageRecipe) -> ImageRecipe:
        """A draft lies on the contrast-enhanced scan, wherever the other masks were drawn."""
        if self.drafted_on is None:
            return recipe
        return recipe.model_copy(update={"drawn_on": self.drafted_on})

    def draft(self) -> DraftState | None:
        """What has become of its automatic mask, if it has one. This reads the mask."""
        return draft_state(self.masks[ONLY_FILE]) if ONLY_FILE in self.masks else None
