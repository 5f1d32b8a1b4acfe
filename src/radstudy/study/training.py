"""From a study file to the dataset that its model is trained on."""

from dataclasses import dataclass

import numpy as np

from radstudy.cohort.endpoints import read_outcome, with_known_outcome
from radstudy.cohort.outcomes import Outcome
from radstudy.cohort.predictors import matches_any
from radstudy.cohort.roster import Roster, read_roster
from radstudy.cohort.table import FeatureTable, join_tables
from radstudy.imaging.extraction.cohort import Extraction
from radstudy.runtime.arrays import Floats
from radstudy.runtime.cache import Cache
from radstudy.runtime.errors import RadstudyError, listing
from radstudy.runtime.workers import Workers
from radstudy.statistics.models.dataset import Cases, Dataset
from radstudy.statistics.stats.copies import copies_outcome
from radstudy.study.gather import gather_images, gather_sheets, without_excluded
from radstudy.study.schema import Study


@dataclass(frozen=True, eq=False)
class TrainingCohort:
    roster: Roster
    table: FeatureTable
    data: Dataset
    volume: Floats | None
    extraction: Extraction | None


def training_cohort(study: Study, workers: Workers, cache: Cache) -> TrainingCohort:
    """Whatever the sheets alone can show to be wrong is refused before any image is read."""
    settings = study.settings
    if settings.outcome is None:
        raise RadstudyError("the study file needs an [outcome] section to train a model")
    roster = with_known_outcome(read_roster(settings.cohort, study.folder), settings.outcome)
    gathered = gather_sheets(study, roster)
    ready = join_tables(gathered.roster.ids, gathered.tables)
    preview = dataset_of(study, gathered.roster, ready)
    _refuse_outcome_copies(study, ready, preview.outcome)
    settings.validation.plan(preview, settings.seed)
    settings.model.recipe(preview.outcome.kind)

    gathered = gather_images(study, gathered, settings.image_recipe(), workers, cache)
    everything = join_tables(gathered.roster.ids, gathered.tables)
    table = without_excluded(study, everything)
    if not table.columns:
        raise RadstudyError(
            "the study has no predictors. Add [images], or cohort.clinical, "
            "cohort.feature_columns or cohort.feature_tables."
        )
    volume = _volume(study, gathered.roster, everything)
    data = dataset_of(study, gathered.roster, table)
    return TrainingCohort(gathered.roster, table, data, volume, gathered.extraction)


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


def _refuse_outcome_copies(study: Study, table: FeatureTable, outcome: Outcome) -> None:
    copies = [
        f"'{column.name}'"
        for column, values in zip(table.columns, table.values.T, strict=True)
        if not matches_any(column.name, study.settings.cohort.allow_outcome_like)
        and copies_outcome(values, column, outcome, len(table.columns))
    ]
    if copies:
        raise RadstudyError(
            f"the outcome is all but reproduced by the predictor {listing(copies)}. Add it to "
            "cohort.exclude or, if it is truly known beforehand, to cohort.allow_outcome_like."
        )


def _volume(study: Study, roster: Roster, table: FeatureTable) -> Floats | None:
    name = study.settings.cohort.volume
    for column, values in zip(table.columns, table.values.T, strict=True):
        if column.name == name or (name is None and column.feature == "morph_volume"):
            return np.array(values)
    return None if name is None else roster.sheet.numbers(name)
