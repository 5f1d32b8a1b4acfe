"""Brings a study's cases their supervoxels, and a locked model's habitats to new cases."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from radstudy.cohort.case_list import CaseList
from radstudy.cohort.cells import folded
from radstudy.cohort.supervoxel_files import supervoxels_beside
from radstudy.cohort.table import FeatureTable
from radstudy.imaging.extraction.channels import split_channel
from radstudy.imaging.extraction.settings import ImageRecipe
from radstudy.imaging.images.region_specs import Habitat
from radstudy.imaging.preprocess.sequences import is_quantitative
from radstudy.runtime.errors import RadstudyError, listing
from radstudy.statistics.models.steps.habitats import HabitatCentres, Habitats
from radstudy.statistics.tuning.settings import ModelSettings
from radstudy.study.file.schema import Study


def has_step(model: ModelSettings) -> bool:
    return any(isinstance(part, Habitats) for part in model.parts())


def recipe_with_habitats(study: Study) -> ModelSettings:
    """A study with a `[habitats]` section gets the step, if it does not list it."""
    model = study.settings.model
    if study.settings.habitats is None or has_step(model):
        return model
    return model.model_copy(update={"steps": (Habitats(), *model.steps)})


def stored_supervoxels(study: Study, case_list: CaseList) -> tuple[CaseList, list[FeatureTable]]:
    """The cases that the file beside the study's tables holds, and its table if there is a file."""
    if (stored := supervoxels_beside(study.sheets)) is None:
        return case_list, []
    ours = {folded(case): case for case in case_list.ids}
    stored = replace(stored, ids=tuple(ours.get(folded(case), case) for case in stored.ids))
    absent = set(case_list.ids) - set(stored.ids)
    why = "the supervoxels beside the feature table lack it. Extract its features again."
    return case_list.without_bad({case: why for case in case_list.ids if case in absent}), [stored]


def with_habitats(table: FeatureTable, habitats: HabitatCentres) -> FeatureTable:
    """The table with each case's habitat columns added."""
    cases = table.supervoxels
    assert cases is not None
    if (cases.region, cases.channels) != (habitats.region, habitats.channels):
        raise RadstudyError(
            f"the model's habitats divide {habitats.region} by {listing(habitats.channels)}, but "
            f"the table's supervoxels divide {cases.region} by {listing(cases.channels)}. Extract "
            "the features again with the model's [habitats], or give it the images."
        )
    values = np.hstack([table.values, habitats.features(cases)])
    return FeatureTable(table.ids, habitats.columns_from(table.columns), values, supervoxels=cases)


def habitat_warnings(recipe: ImageRecipe) -> Iterator[str]:
    """On habitats that compare patients by intensities which have no common scale."""
    channels = [*recipe.habitats.channels] if recipe.habitats else []
    for spec in recipe.regions.values():
        if isinstance(spec, Habitat):
            thresholds = (*spec.above.items(), *spec.below.items())
            channels += [channel for channel, level in thresholds if not isinstance(level, str)]
    settings = recipe.preprocess
    for sequence in dict.fromkeys(split_channel(one, recipe.sequences)[0] for one in channels):
        is_scaled = settings.normalisation_of(sequence) != "none" or settings.whole_image_zscore
        if not (is_scaled or is_quantitative(sequence)):
            yield (
                f"Habitats compare patients by their values of {sequence}, which is not "
                "normalised. Unless its scans share one scale, habitats will follow the scanner."
            )
