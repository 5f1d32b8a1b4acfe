"""Gathers a study's cases and their predictors, from sheets and from images."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from radstudy.cohort.case_list import CaseList
from radstudy.cohort.near_copies import near_copies
from radstudy.cohort.predictors import matches_any, sheet_predictors, table_predictors
from radstudy.cohort.table import FeatureTable
from radstudy.imaging.extraction.cohort import Extraction, extract_cohort
from radstudy.imaging.extraction.inspection import (
    CaseRegions,
    inspect_cohort,
    label_warnings,
    second_regions,
    verify_cohort,
)
from radstudy.imaging.extraction.marks import shared_marks, unlike_in_skull
from radstudy.imaging.extraction.settings import ImageRecipe
from radstudy.runtime.cache import Cache
from radstudy.runtime.errors import RadstudyError
from radstudy.runtime.workers import Workers
from radstudy.study.cases.drafts import (
    draft_masks,
    lacking_masks,
    mixed_mask_warnings,
    require_network_labels,
)
from radstudy.study.cases.habitats import habitat_warnings, has_step, stored_supervoxels
from radstudy.study.cases.paths import case_files, files_to_draft_from
from radstudy.study.file.schema import Study


@dataclass(frozen=True, eq=False)
class Gathered:
    """The cases that remain, and tables that hold at least those cases."""

    case_list: CaseList
    tables: list[FeatureTable]
    extraction: Extraction | None = None
    regions: dict[str, CaseRegions] | None = None  # by case, once the masks have been read
    stripped: bool | None = None  # what a locked model asks of the scans; see `unlike_in_skull`


def gather_sheets(study: Study, case_list: CaseList) -> Gathered:
    """The predictors that are ready in sheets. This is quick."""
    cohort, outcome_columns = study.settings.cohort, study.settings.outcome_columns
    own = sheet_predictors(case_list, cohort, outcome_columns)
    tables, absent = table_predictors(case_list.ids, cohort, study.folder, outcome_columns)
    case_list = case_list.without_bad(dict.fromkeys(absent, "it is in no feature table"))
    if study.settings.habitats is None and has_step(study.settings.model):
        case_list, stored = stored_supervoxels(study, case_list)
        tables += stored
    return Gathered(case_list, [own, *tables])


def inspect_images(
    study: Study,
    gathered: Gathered,
    recipe: ImageRecipe,
    workers: Workers,
    cache: Cache,
    read_scans: bool = False,
) -> Gathered:
    """Check each case's mask and headers and, with `read_scans`, its scans' voxels.

    Measuring reads the scans anyway. But if a bad case is about to stop the study, they are read
    here, so that the user hears of every problem at once. With `mask.automatic`, missing masks are
    drafted first, except by such a mere check.
    """
    case_list = gathered.case_list
    undrafted = draft_missing(study, case_list, recipe, None if read_scans else workers)
    cases = case_files(study, case_list, recipe)
    if study.settings.has_second_reader and not any(case.second_masks for case in cases):
        raise RadstudyError("mask.second_reader fits no file of any case. Is its path right?")
    if is_automatic(study) and (waiting := {case.id for case in lacking_masks(cases)}):
        cases = [case for case in cases if case.id not in waiting]
        if read_scans and (count := len(waiting - undrafted.keys())):
            case_list = case_list.remarking(
                f"{count} of the cases have no mask yet. Each will be drafted."
            )
    regions, problems = inspect_cohort(cases, recipe, workers, cache)
    problems |= undrafted
    case_list = case_list.remarking(*mixed_mask_warnings(cases, regions, recipe))
    if read_scans or (problems and not case_list.excludes_bad_cases):
        sound = [(case, regions[case.id]) for case in cases if case.id in regions]
        marks, unreadable = verify_cohort(sound, recipe, workers)
        problems |= unreadable | unlike_in_skull(marks, gathered.stripped)
        case_list = case_list.sharing(shared_marks(marks))
    case_list = case_list.without_bad(problems).remarking(*label_warnings(regions, recipe))
    seconds = label_warnings(second_regions(regions), recipe)
    case_list = case_list.remarking(
        *(f"Of the second reader's masks: {warning}" for warning in seconds),
        *habitat_warnings(recipe),
    )
    return replace(gathered, case_list=case_list, regions=regions)


def is_automatic(study: Study) -> bool:
    return study.settings.mask is not None and bool(study.settings.mask.automatic)


def draft_missing(
    study: Study,
    case_list: CaseList,
    recipe: ImageRecipe,
    workers: Workers | None,
    model: Mapping[str, Any] | None = None,
) -> dict[str, str]:
    """`draft_masks`, if the study asks for it. The network may read scans that are not measured."""
    if not is_automatic(study):
        return {}
    require_network_labels(recipe)
    cases = files_to_draft_from(study, case_list, recipe)
    return draft_masks(cases, study.settings, recipe, workers, model)


def gather_images(
    study: Study, gathered: Gathered, recipe: ImageRecipe | None, workers: Workers, cache: Cache
) -> Gathered:
    """Add the features of the images, if there is a recipe for them. This is the long work."""
    if recipe is None:
        return gathered
    if gathered.regions is None:
        gathered = inspect_images(study, gathered, recipe, workers, cache)
    assert gathered.regions is not None
    files = case_files(study, gathered.case_list, recipe, checked=True)
    cases = [(case, gathered.regions[case.id]) for case in files]
    extraction = extract_cohort(cases, recipe, workers, cache)
    marks = {case: result.marks for case, result in extraction.cases.items()}
    problems = extraction.problems | unlike_in_skull(marks, gathered.stripped)
    case_list = gathered.case_list.without_bad(problems).sharing(shared_marks(marks))
    case_list = case_list.sharing(near_copies(extraction.table))
    return Gathered(case_list, [*gathered.tables, extraction.table], extraction)


def without_excluded(study: Study, table: FeatureTable) -> FeatureTable:
    """Drop the extracted columns that the study excludes; sheets drop theirs as they are read."""
    exclude = study.settings.cohort.exclude
    return table.select([not matches_any(column.name, exclude) for column in table.columns])
