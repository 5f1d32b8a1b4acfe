"""Reads a study's cases for a locked model: its columns, measured its way, at sites it knows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from radstudy.cohort.predictors import table_predictors, values_of
from radstudy.cohort.roster import Roster
from radstudy.cohort.table import Column, FeatureTable, join_tables
from radstudy.imaging.extraction.cohort import Extraction
from radstudy.imaging.extraction.settings import ImageRecipe
from radstudy.runtime.arrays import Array
from radstudy.runtime.cache import Cache
from radstudy.runtime.errors import RadstudyError, listing
from radstudy.runtime.workers import Workers
from radstudy.statistics.models.sites import as_spelled_in
from radstudy.statistics.models.steps.combat import is_harmonised
from radstudy.study.gather import Gathered, gather_images
from radstudy.study.locked import LockedModel
from radstudy.study.provenance import (
    pyradiomics_settings,
    recorded_recipes,
    refuse_conflicts,
    refuse_other_pyradiomics,
    refuse_other_tables,
)
from radstudy.study.schema import Study

UNNAMED_SITE = "the new site"  # of the cases of a study file without cohort.site


@dataclass(frozen=True, eq=False)
class NewCases:
    roster: Roster
    table: FeatureTable  # the model's own columns
    extraction: Extraction | None
    doubt: str  # why the features may not have been measured as the model's were, if so


def new_cases(
    locked: LockedModel, study: Study, roster: Roster, workers: Workers, cache: Cache
) -> NewCases:
    """From the study's images, feature tables or sheet. Sheets are checked before any image."""
    cohort, recipe = study.settings.cohort, _recipe_for(locked, study)
    wanted = [column for column in locked.columns if recipe is None or column.source != "image"]
    own = _in_sheet(roster, wanted)
    rest = {column.name for column in wanted} - {column.name for column in own.columns}
    tables, absent = table_predictors(roster.ids, cohort, study.folder, wanted=rest)
    rest -= {column.name for table in tables for column in table.columns}
    if rest:
        raise RadstudyError(
            f"the model needs the columns {listing(c.name for c in wanted if c.name in rest)}, "
            "which neither the sheet, the feature tables nor the images of this study give"
        )
    recorded, doubt = recorded_recipes(cohort, study.folder), ""
    if any(not column.clinical for column in wanted):
        refuse_other_tables(recorded, locked.known_recipes)
        refuse_other_pyradiomics(pyradiomics_settings(cohort, study.folder), locked.pyradiomics)
    if not recorded and any(column.source == "image" for column in wanted):
        doubt = (
            "The features come from a table with no record of its settings, so they may not have "
            "been measured as the model's were."
        )
    roster = roster.without_bad(dict.fromkeys(absent, "it is in no feature table"))
    gathered = gather_images(study, Gathered(roster, [own, *tables]), recipe, workers, cache)
    table = join_tables(gathered.roster.ids, gathered.tables)
    position = {column.name: place for place, column in enumerate(table.columns)}
    table = table.select([position[column.name] for column in locked.columns])
    table = replace(table, columns=locked.columns)
    blank = np.isnan(table.values).all(axis=1)
    empty = {table.ids[row]: "it has no value for any predictor" for row in np.flatnonzero(blank)}
    roster = gathered.roster.without_bad(empty)
    return NewCases(roster, table.rows(roster.ids), gathered.extraction, doubt)


def _in_sheet(roster: Roster, wanted: Sequence[Column]) -> FeatureTable:
    sheet = roster.sheet
    coded = [column for column in wanted if column.categories and column.name in sheet]
    numeric = [column for column in wanted if not column.categories and column.name in sheet]
    numbers = sheet.matrix([column.name for column in numeric])
    values = np.column_stack([*(values_of(sheet, column) for column in coded), numbers])
    return FeatureTable(roster.ids, (*coded, *numeric), values)


def _recipe_for(locked: LockedModel, study: Study) -> ImageRecipe | None:
    """The model's image settings, if the study has images. Either way its keys must agree."""
    settings, recipe = study.settings, locked.image_recipe
    if recipe is None:
        return None
    refuse_conflicts(settings, recipe)
    if settings.mask is None:
        return None
    return recipe.model_copy(
        update={
            "preprocess": recipe.preprocess.with_files_of(settings.preprocess),
            "features": recipe.features.model_copy(update={"perturbations": None}),
            "drawn_on": settings.mask.drawn_on or recipe.drawn_on,
        }
    )


def sites_of(locked: LockedModel, study: Study, roster: Roster) -> Array:
    """Each case's site, spelled as the model spells it."""
    known = (*locked.sites, *locked.adapted_sites)
    named = roster.sites(study.settings.cohort) or [UNNAMED_SITE] * len(roster.ids)
    return np.array([as_spelled_in(known, site) for site in named])


def scoring_sites(locked: LockedModel, study: Study, roster: Roster) -> Array | None:
    """The sites, if the model harmonises them. It cannot score a site that it does not know."""
    if not is_harmonised(locked.model):
        return None
    sites, known = sites_of(locked, study, roster), (*locked.sites, *locked.adapted_sites)
    if unknown := sorted(set(sites.tolist()) - set(known)):
        problem = f"has never seen {listing(unknown)}"
        if study.settings.cohort.site is None:
            problem = "the study file does not set cohort.site"
        raise RadstudyError(
            f"the model harmonises the sites that it knows ({listing(known)}), and {problem}. For "
            "a new site, first make a model for it with `radstudy adapt`."
        )
    return sites
