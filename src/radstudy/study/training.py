"""From a study file to the dataset that its model is trained on."""

from dataclasses import dataclass, replace

import numpy as np

from radstudy.cohort.endpoints import read_outcome, with_known_outcome
from radstudy.cohort.predictors import matches_any
from radstudy.cohort.problems import Problems
from radstudy.cohort.repeats import feature_marks, probable_repeats
from radstudy.cohort.roster import EXCLUDE_ADVICE, Roster, read_roster
from radstudy.cohort.table import FeatureTable, join_tables
from radstudy.imaging.extraction.cohort import Extraction
from radstudy.runtime.arrays import Floats
from radstudy.runtime.cache import Cache
from radstudy.runtime.errors import RadstudyError, listing
from radstudy.runtime.workers import Workers
from radstudy.statistics.models.dataset import Cases, Dataset
from radstudy.statistics.stats.copies import outcome_copies
from radstudy.study.gather import (
    Gathered,
    gather_images,
    gather_sheets,
    inspect_images,
    without_excluded,
)
from radstudy.study.schema import Study

_VOLUMES = ("morph_volume", "shape_MeshVolume", "geo_total_volume")
_NO_PREDICTORS = (
    "the study has no predictors. Add [images], or cohort.clinical, cohort.feature_columns or "
    "cohort.feature_tables."
)


@dataclass(frozen=True, eq=False)
class TrainingCohort:
    roster: Roster
    table: FeatureTable
    data: Dataset
    volume: Floats | None
    extraction: Extraction | None


def training_cohort(study: Study, workers: Workers, cache: Cache) -> TrainingCohort:
    """Whatever the sheets, masks and headers show to be wrong is refused before any measuring."""
    settings = study.settings
    if settings.outcome is None:
        raise RadstudyError("the study file needs an [outcome] section to train a model")
    gathered, problems = examine(study, workers, cache)
    problems.stop_if_any(
        EXCLUDE_ADVICE if any(p.startswith("case") for p in problems.found) else ""
    )
    gathered = gather_images(study, gathered, settings.image_recipe(), workers, cache)
    everything = join_tables(gathered.roster.ids, gathered.tables)
    table = without_excluded(study, everything)
    if not table.columns:
        raise RadstudyError(_NO_PREDICTORS)
    volume = _volume(study, gathered.roster, everything)
    data = dataset_of(study, gathered.roster, table)
    return TrainingCohort(gathered.roster, table, data, volume, gathered.extraction)


def examine(
    study: Study, workers: Workers, cache: Cache, read_scans: bool = False
) -> tuple[Gathered, Problems]:
    """Make every check that needs no features from images, going on past each problem."""
    settings, cohort, problems = study.settings, study.settings.cohort, Problems()
    roster = read_roster(cohort, study.folder, settings.outcome_columns, problems)
    outcome_is_sound = False
    with problems.collecting():
        if settings.outcome is not None:
            roster = with_known_outcome(roster, settings.outcome)
            read_outcome(roster.sheet, settings.outcome)
            outcome_is_sound = True
    with problems.collecting():
        roster.patients(cohort)
    with problems.collecting():
        roster.sites(cohort)
    for name in cohort.subgroups:
        with problems.collecting():
            roster.sheet.position(name)
    gathered = Gathered(roster, [])
    with problems.collecting():
        gathered = gather_sheets(study, roster)
    with problems.collecting():
        ready = join_tables(gathered.roster.ids, gathered.tables)
        roster = gathered.roster.sharing(feature_marks(ready))
        gathered = Gathered(roster, [ready])
        if outcome_is_sound:
            remarks = _check_design(study, roster, ready, problems)
            gathered = replace(gathered, roster=roster.remarking(*remarks))
    if (recipe := settings.image_recipe()) is not None:
        with problems.collecting():
            gathered = inspect_images(
                study, gathered, recipe, workers, cache, read_scans or bool(problems.found)
            )
    return replace(gathered, roster=replace(gathered.roster, problems=None)), problems


def _check_design(
    study: Study, roster: Roster, table: FeatureTable, problems: Problems
) -> list[str]:
    """Add what keeps a model from being trained on these cases, and return any warnings."""
    settings = study.settings
    assert settings.outcome is not None
    outcome = read_outcome(roster.sheet, settings.outcome)
    copies = [
        f"'{name}'"
        for name in outcome_copies(table, outcome)
        if not matches_any(name, settings.cohort.allow_outcome_like)
    ]
    if copies:
        problems.add(
            f"the outcome is all but reproduced by the predictor {listing(copies, most=50)}. Add "
            "it to cohort.exclude or, if it is truly known beforehand, to "
            "cohort.allow_outcome_like."
        )
    if not (table.columns or settings.images or problems.found):
        problems.add(_NO_PREDICTORS)
    with problems.collecting():
        settings.model.recipe(outcome.kind)
    with problems.collecting():
        if not settings.images:
            _volume(study, roster, table)
    with problems.collecting():
        settings.validation.plan(dataset_of(study, roster, table), settings.seed)
    return probable_repeats(roster, settings.cohort, outcome)


def dataset_of(study: Study, roster: Roster, table: FeatureTable) -> Dataset:
    """The table with the outcome, patient and site of each row."""
    cohort, outcome = study.settings.cohort, study.settings.outcome
    assert outcome is not None
    sites = roster.sites(cohort)
    _, patient = np.unique(roster.patients(cohort), return_inverse=True)
    cases = Cases(table.values, None if sites is None else np.array(sites))
    return Dataset(
        cases, table.columns, read_outcome(roster.sheet, outcome), patient, table.perturbed
    )


def _volume(study: Study, roster: Roster, table: FeatureTable) -> Floats | None:
    name = study.settings.cohort.volume
    for column, values in zip(table.columns, table.values.T, strict=True):
        if column.name == name or (name is None and column.feature in _VOLUMES):
            return np.array(values)
    return None if name is None else roster.sheet.numbers(name)
