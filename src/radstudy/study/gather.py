"""Gathers a study's cases and their predictors, from sheets and from images."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from radstudy.cohort.predictors import matches_any, sheet_predictors, table_predictors
from radstudy.cohort.roster import Roster, filled_column
from radstudy.cohort.table import FeatureTable
from radstudy.imaging.extraction.cohort import Extraction, extract_cohort
from radstudy.imaging.extraction.inspection import for_the_report, inspect_cohort, verify_cohort
from radstudy.imaging.extraction.settings import CaseFiles, ImageFile, ImageRecipe, ImageWithin
from radstudy.imaging.images.lesions import LesionColumn
from radstudy.imaging.images.masks import as_part
from radstudy.runtime.cache import Cache
from radstudy.runtime.errors import raise_all
from radstudy.runtime.workers import Workers
from radstudy.study.schema import Study


@dataclass(frozen=True, eq=False)
class Gathered:
    """The cases that remain, and tables that hold at least those cases."""

    roster: Roster
    tables: list[FeatureTable]
    extraction: Extraction | None = None


def gather_sheets(study: Study, roster: Roster) -> Gathered:
    """The predictors that are ready in sheets. This is quick."""
    cohort, outcome_columns = study.settings.cohort, study.settings.outcome_columns
    own = sheet_predictors(roster, cohort, outcome_columns)
    tables, absent = table_predictors(roster.ids, cohort, study.folder, outcome_columns)
    roster = without_bad_cases(study, roster, dict.fromkeys(absent, "it is in no feature table"))
    return Gathered(roster, [own, *tables])


def gather_images(
    study: Study, gathered: Gathered, recipe: ImageRecipe | None, workers: Workers, cache: Cache
) -> Gathered:
    """Add the features of the images, if there is a recipe for them. This is the long work."""
    if recipe is None:
        return gathered
    cases = case_files(study, gathered.roster, recipe)
    regions, problems = inspect_cohort(cases, recipe, workers, cache)
    if problems and study.settings.cohort.on_bad_case == "stop":
        # Nothing will be measured, so read the other scans now, and list every problem at once.
        problems |= verify_cohort([case for case in cases if case.id in regions], workers)[1]
    roster = without_bad_cases(study, gathered.roster, problems)
    sound = [(case, regions[case.id]) for case in cases if case.id in regions]
    extraction = extract_cohort(sound, recipe, workers, cache)
    roster = without_bad_cases(study, roster, extraction.problems)
    scans = {case: result.fingerprints for case, result in extraction.cases.items()}
    return Gathered(
        with_shared_scans(roster, scans), [*gathered.tables, extraction.table], extraction
    )


def with_shared_scans(roster: Roster, fingerprints: Mapping[str, Mapping[str, str]]) -> Roster:
    """Tie together the cases that have a scan in common, as one patient."""
    holders: dict[str, list[str]] = {}
    for case, by_sequence in fingerprints.items():
        for fingerprint in dict.fromkeys(by_sequence.values()):
            holders.setdefault(fingerprint, []).append(case)
    groups = dict.fromkeys(tuple(cases) for cases in holders.values() if len(cases) > 1)
    return replace(roster, same_scan=tuple(groups))


def without_excluded(study: Study, table: FeatureTable) -> FeatureTable:
    """Drop the extracted columns that the study excludes; sheets drop theirs as they are read."""
    exclude = study.settings.cohort.exclude
    return table.select([not matches_any(column.name, exclude) for column in table.columns])


def without_bad_cases(study: Study, roster: Roster, problems: Mapping[str, str]) -> Roster:
    """Stop and list the cases, unless the study file says to go on without them."""
    if study.settings.cohort.on_bad_case == "stop":
        advice = 'To leave such cases out, set cohort.on_bad_case = "exclude".'
        raise_all(case_problems(roster, problems), advice)
    return roster.without({case: for_the_report(problem) for case, problem in problems.items()})


def case_problems(roster: Roster, problems: Mapping[str, str]) -> list[str]:
    """The problems as the user sees them, in the order of the sheet."""
    return [f"case {case}: {problems[case]}" for case in roster.ids if case in problems]


def case_files(study: Study, roster: Roster, recipe: ImageRecipe) -> list[CaseFiles]:
    """Each case's files, from the study's path patterns."""
    mask = study.settings.mask
    assert mask is not None

    def filled(pattern: str) -> list[str]:
        pieces = re.split(r"\{([^{}]+)\}", pattern)  # text and column names, by turns
        columns = [
            [piece] * len(roster.ids)
            if place % 2 == 0
            else (roster.ids if piece == "id" else roster.sheet.text(piece))
            for place, piece in enumerate(pieces)
        ]
        return ["".join(parts) for parts in zip(*columns, strict=True)]

    def paths(pattern: str) -> list[Path]:
        return [study.folder / text for text in filled(pattern)]

    def image_files(given: str | ImageWithin) -> list[ImageFile]:
        within = ImageWithin(path=given) if isinstance(given, str) else given
        series = [None] * len(roster.ids) if within.series is None else filled(str(within.series))
        return [
            ImageFile(path, within.channel, None if name is None else as_part(name))
            for path, name in zip(paths(within.path), series, strict=True)
        ]

    images = {name: image_files(study.settings.images[name]) for name in recipe.sequences}
    masks = {name: paths(pattern) for name, pattern in mask.files.items()}
    patterns = recipe.preprocess.support_files() | study.settings.preprocess.support_files()
    support = {key: paths(pattern) for key, pattern in patterns.items()}
    way = mask.lesions if isinstance(mask.lesions, LesionColumn) else recipe.lesions
    labels = filled_column(roster.sheet, way.column) if isinstance(way, LesionColumn) else None
    return [
        CaseFiles(
            case,
            {name: files[row] for name, files in images.items()},
            {name: files[row] for name, files in masks.items()},
            {key: files[row] for key, files in support.items()},
            None if labels is None else as_part(labels[row]),
        )
        for row, case in enumerate(roster.ids)
    ]
