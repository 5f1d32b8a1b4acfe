"""Gathers a study's cases and their predictors, from sheets and from images."""

import glob
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from radstudy.cohort.case_list import CaseList, filled_column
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
from radstudy.imaging.extraction.marks import shared_marks
from radstudy.imaging.extraction.settings import CaseFiles, ImageFile, ImageRecipe, ImageWithin
from radstudy.imaging.images.lesions import LesionColumn
from radstudy.imaging.images.masks import ONLY_FILE, as_part
from radstudy.imaging.segmentation.record import is_drafted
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
from radstudy.study.file.schema import Study


@dataclass(frozen=True, eq=False)
class Gathered:
    """The cases that remain, and tables that hold at least those cases."""

    case_list: CaseList
    tables: list[FeatureTable]
    extraction: Extraction | None = None
    regions: dict[str, CaseRegions] | None = None  # by case, once the masks have been read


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
        problems |= unreadable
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
    every_scan = recipe.model_copy(update={"sequences": tuple(study.settings.images)})
    return draft_masks(
        case_files(study, case_list, every_scan), study.settings, recipe, workers, model
    )


def gather_images(
    study: Study, gathered: Gathered, recipe: ImageRecipe | None, workers: Workers, cache: Cache
) -> Gathered:
    """Add the features of the images, if there is a recipe for them. This is the long work."""
    if recipe is None:
        return gathered
    if gathered.regions is None:
        gathered = inspect_images(study, gathered, recipe, workers, cache)
    assert gathered.regions is not None
    cases = [(c, gathered.regions[c.id]) for c in case_files(study, gathered.case_list, recipe)]
    extraction = extract_cohort(cases, recipe, workers, cache)
    scans = shared_marks({case: result.marks for case, result in extraction.cases.items()})
    case_list = gathered.case_list.without_bad(extraction.problems).sharing(scans)
    case_list = case_list.sharing(near_copies(extraction.table))
    return Gathered(case_list, [*gathered.tables, extraction.table], extraction)


def without_excluded(study: Study, table: FeatureTable) -> FeatureTable:
    """Drop the extracted columns that the study excludes; sheets drop theirs as they are read."""
    exclude = study.settings.cohort.exclude
    return table.select([not matches_any(column.name, exclude) for column in table.columns])


def case_files(study: Study, case_list: CaseList, recipe: ImageRecipe) -> list[CaseFiles]:
    """Each case's files, from the study's path patterns."""
    mask = study.settings.mask
    assert mask is not None

    def filled(pattern: str, guard: Callable[[str], str] = str) -> list[str]:
        pieces = re.split(r"\{([^{}]+)\}", pattern)  # text and column names, by turns
        columns = [
            [re.sub(r"[^*?]+", lambda plain: guard(plain[0]), piece)] * len(case_list.ids)
            if place % 2 == 0
            else list(map(guard, case_list.ids if piece == "id" else case_list.sheet.text(piece)))
            for place, piece in enumerate(pieces)
        ]
        return ["".join(parts) for parts in zip(*columns, strict=True)]

    def paths(pattern: str) -> list[Path]:
        texts = filled(pattern)
        if re.search(r"[*?]", pattern):  # one that fits no single file stays, to be refused
            fits = [glob.glob(text, root_dir=study.folder) for text in filled(pattern, glob.escape)]  # noqa: PTH207
            texts = [
                fit[0] if len(fit) == 1 else text for fit, text in zip(fits, texts, strict=True)
            ]
        return [study.folder / text for text in texts]

    def second_reading(pattern: str) -> list[tuple[Path, bool]]:
        """Each case's path, and whether it is meant to have that file."""
        columns = [name for name in re.findall(r"\{([^{}]+)\}", pattern) if name != "id"]
        cells = [case_list.sheet.text(name) for name in columns]
        # Where the sheet says who has a second reader, a missing file is a mistake.
        is_listed = re.fullmatch(r"\{(?!id\})[^{}]+\}", pattern) or not all(map(all, cells))
        return [
            (
                path,
                all(column[row] for column in cells)
                and bool(is_listed or glob.glob(text, root_dir=study.folder)),  # noqa: PTH207
            )
            for row, (path, text) in enumerate(
                zip(paths(pattern), filled(pattern, glob.escape), strict=True)
            )
        ]

    def image_files(given: str | ImageWithin) -> list[ImageFile]:
        within = ImageWithin(path=given) if isinstance(given, str) else given
        series = [filled(str(wanted)) for wanted in within.series]
        return [
            ImageFile(path, within.channel, tuple(as_part(s[row]) for s in series if s[row]))
            for row, path in enumerate(paths(within.path))
        ]

    images = {name: image_files(study.settings.images[name]) for name in recipe.sequences}
    masks = {name: paths(pattern) for name, pattern in mask.files.items()}
    seconds = {name: second_reading(pattern) for name, pattern in mask.second_files.items()}
    patterns = recipe.preprocess.support_files() | study.settings.preprocess.support_files()
    support = {key: paths(pattern) for key, pattern in patterns.items()}
    way = mask.lesions if isinstance(mask.lesions, LesionColumn) else recipe.lesions
    labels = filled_column(case_list.sheet, way.column) if isinstance(way, LesionColumn) else None
    on_scans = ONLY_FILE in masks and mask.drawn_on != "atlas"
    drafted = [on_scans and is_drafted(masks[ONLY_FILE][row]) for row in range(len(case_list.ids))]
    t1ce = mask.network.named_among(recipe.sequences).get("t1ce")
    return [
        CaseFiles(
            case,
            {name: files[row] for name, files in images.items()},
            {name: files[row] for name, files in masks.items()},
            {key: files[row] for key, files in support.items()},
            None if labels is None else as_part(labels[row]),
            mask.same_space,
            t1ce if drafted[row] else None,
            second_masks={
                name: files[row][0]
                for name, files in seconds.items()
                if any(other[row][1] for other in seconds.values())
            },
        )
        for row, case in enumerate(case_list.ids)
    ]
