"""The locked model: all that is needed to score a new patient, and nothing about an old one."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from radstudy import __version__
from radstudy.cohort.table import Column
from radstudy.imaging.extraction.settings import ImageRecipe
from radstudy.runtime.arrays import Floats
from radstudy.runtime.errors import RadstudyError
from radstudy.runtime.plain import Plain, load_plain, save_plain, stored_version
from radstudy.statistics.models.dataset import Cases
from radstudy.statistics.models.fitted import Model, Readout
from radstudy.statistics.protocols.protocol import Analysis, load_protocols
from radstudy.study.schema import StudySettings

FORMAT_VERSION = 1
_CHECK_ROWS = 8


@dataclass(frozen=True, eq=False)
class LockedModel(Plain, kind="locked-model"):
    radstudy_version: str
    outcome: dict[str, Any]  # the study's [outcome] section
    image_settings: dict[str, Any] | None
    columns: tuple[Column, ...]
    lowest: Floats  # of each column in training
    highest: Floats
    model: Model
    readouts: tuple[Readout, ...]
    check_values: Floats  # made-up rows, whose scores are verified on loading
    check_scores: Floats

    @property
    def image_recipe(self) -> ImageRecipe | None:
        stored = self.image_settings
        return None if stored is None else ImageRecipe.parse(stored, "the model's image settings")


def lock(analysis: Analysis, settings: StudySettings) -> LockedModel:
    model, data = analysis.model, analysis.design.data
    assert settings.outcome is not None
    lowest, highest = np.fmin.reduce(data.values), np.fmax.reduce(data.values)
    shares = np.random.default_rng(0).random((_CHECK_ROWS, len(data.columns)))
    rows = lowest + shares * (highest - lowest)
    rows = np.where([bool(column.categories) for column in data.columns], rows.round(), rows)
    recipe = settings.image_recipe()
    return LockedModel(
        __version__,
        settings.outcome.model_dump(mode="json", exclude_none=True),
        None if recipe is None else recipe.model_dump(mode="json"),
        data.columns,
        lowest,
        highest,
        model,
        tuple(analysis.readouts),
        rows,
        model.score(Cases(rows)),
    )


def save_model(locked: LockedModel, path: Path) -> None:
    save_plain(locked, path, FORMAT_VERSION)


def load_model(path: Path) -> LockedModel:
    if not path.is_file():
        raise RadstudyError(f"there is no model file {path}")
    load_protocols()
    try:
        if (version := stored_version(path)) > FORMAT_VERSION:
            raise RadstudyError(
                f"{path.name} has format {version}, and this radstudy reads up to "
                f"{FORMAT_VERSION}. Upgrade radstudy."
            )
        locked: LockedModel = load_plain(path)
        scores = locked.model.score(Cases(locked.check_values))
    except (BadZipFile, AttributeError, LookupError, TypeError, ValueError) as error:
        raise RadstudyError(f"{path.name} is damaged, or is not a radstudy model") from error
    if not np.allclose(scores, locked.check_scores, rtol=1e-9, atol=1e-9):
        raise RadstudyError(f"{path.name} no longer gives its own check scores, so it is not used")
    return locked
