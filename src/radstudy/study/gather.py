"""Gathers a study's cases and their predictors, from sheets and from images."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from radstudy.cohort.predictors import matches_any, sheet_predictors, table_predictors
from radstudy.cohort.roster import Roster
from radstudy.cohort.table import FeatureTable
from radstudy.imaging.extraction.cohort import Extraction, extract_cohort, missing_files
from radstudy.imaging.extraction.settings import CaseFiles, ImageRecipe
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
    roster = gathered.roster
    roster = without_bad_cases(study, roster, missing_files(case_files(study, roster, recipe)))
    extraction = extract_cohort(case_files(study, roster, recipe), recipe, workers, cache)
    roster = without_bad_cases(study, roster, extraction.problems)
    return Gathered(roster, [*gathered.tables, extraction.table], extraction)


def without_excluded(study: Study, table: FeatureTable) -> FeatureTable:
    """Drop the extracted columns that the study excludes; sheets drop theirs as they are read."""
    exclude = study.settings.cohort.exclude
    return table.select([not matches_any(column.name, exclude) for column in table.columns])


def without_bad_cases(study: Study, roster: Roster, problems: Mapping[str, str]) -> Roster:
    """Stop and list the cases, unless the study file says to go on without them."""
    if study.settings.cohort.on_bad_case == "stop":
        listed = [f"case {case}: {problem}" for case, problem in problems.items()]
        raise_all(listed, 'To leave such cases out, set cohort.on_bad_case = "exclude".')
    return roster.without(problems)


def case_files(study: Study, roster: Roster, recipe: ImageRecipe) -> list[CaseFiles]:
    """Each case's files, from the study's path patterns."""
    assert study.settings.mask is not None

    def paths(pattern: str) -> list[Path]:
        pieces = re.split(r"\{([^{}]+)\}", pattern)  # text and column names, by turns
        columns = [
            [piece] * len(roster.ids)
            if place % 2 == 0
            else (roster.ids if piece == "id" else roster.sheet.text(piece))
            for place, piece in enumerate(pieces)
        ]
        return [study.folder / "".join(parts) for parts in zip(*columns, strict=True)]

    images = {sequence: paths(study.settings.images[sequence]) for sequence in recipe.sequences}
    masks = paths(study.settings.mask.path)
    patterns = recipe.preprocess.support_files() | study.settings.preprocess.support_files()
    support = {key: paths(pattern) for key, pattern in patterns.items()}
    return [
        CaseFiles(
            case,
            {sequence: files[row] for sequence, files in images.items()},
            masks[row],
            {key: files[row] for key, files in support.items()},
        )
        for row, case in enumerate(roster.ids)
    ]
