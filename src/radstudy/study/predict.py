"""`radstudy predict`: a locked model on new cases."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from radstudy.cohort.predictors import table_predictors, values_of
from radstudy.cohort.roster import read_roster
from radstudy.cohort.sheets import write_sheet
from radstudy.cohort.table import FeatureTable, join_tables
from radstudy.imaging.extraction.settings import ImageRecipe
from radstudy.runtime.cache import Cache
from radstudy.runtime.errors import RadstudyError, listing, raise_all
from radstudy.runtime.files import AnyPath, staged_file
from radstudy.runtime.workers import Workers
from radstudy.statistics.models.dataset import Cases
from radstudy.study.gather import Gathered, gather_images, without_bad_cases
from radstudy.study.locked import LockedModel, load_model
from radstudy.study.schema import Study, StudySettings, read_study


def predict(
    model: AnyPath,
    study: AnyPath,
    output: AnyPath | None = None,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    cache: bool = True,
) -> pd.DataFrame:
    """Score the cases of a study file, which needs no outcome, with a locked model.

    Returns `id` and `score`: the probability of the positive class, or a survival score that
    rises with risk. A case that was left out has no score, and its reason under `excluded`.
    """
    locked, loaded = load_model(Path(model)), read_study(study)
    gathered, table = new_cases(locked, loaded, Workers(jobs, scheduler), loaded.cache(cache))
    frame = pd.DataFrame({"id": table.ids, "score": locked.model.score(Cases(table.values))})
    for readout in locked.readouts:
        frame = frame.assign(**readout.columns(frame["score"].to_numpy()))
    if excluded := gathered.roster.lost:
        left_out = pd.DataFrame({"id": list(excluded), "excluded": list(excluded.values())})
        frame = pd.concat([frame, left_out], ignore_index=True)
    if output is not None:
        with staged_file(Path(output)) as staged:
            write_sheet(frame, staged)
    return frame


def new_cases(
    locked: LockedModel, study: Study, workers: Workers, cache: Cache
) -> tuple[Gathered, FeatureTable]:
    """The model's own columns for a study's cases: from its images, feature tables or sheet."""
    cohort = study.settings.cohort
    recipe = locked.image_recipe if study.settings.images else None
    if recipe is not None:
        _refuse_conflicts(study.settings, recipe)
    roster = read_roster(cohort, study.folder)
    wanted = [column for column in locked.columns if recipe is None or column.source != "image"]
    in_sheet = set(roster.sheet.columns)
    own = tuple(column for column in wanted if column.name in in_sheet)
    values = np.array([values_of(roster.sheet, column) for column in own]).reshape(
        -1, len(roster.ids)
    )
    rest = {column.name for column in wanted} - in_sheet
    tables, absent = table_predictors(roster.ids, cohort, study.folder, wanted=rest)
    rest -= {column.name for table in tables for column in table.columns}
    if rest:
        raise RadstudyError(
            f"the model needs the columns {listing(c.name for c in wanted if c.name in rest)}, "
            "which neither the sheet, the feature tables nor the images of this study give"
        )
    tables.append(FeatureTable(roster.ids, own, values.T))
    roster = without_bad_cases(study, roster, dict.fromkeys(absent, "it is in no feature table"))
    gathered = gather_images(study, Gathered(roster, tables), recipe, workers, cache)
    table = join_tables(gathered.roster.ids, gathered.tables)
    position = {column.name: place for place, column in enumerate(table.columns)}
    table = table.select([position[column.name] for column in locked.columns])
    return gathered, replace(table, columns=locked.columns)


def _refuse_conflicts(settings: StudySettings, recipe: ImageRecipe) -> None:
    """New cases are measured as the old ones were, so a key that says otherwise is an error."""
    assert settings.mask is not None
    problems = [
        f"the model needs the sequence '{name}', which [images] lacks"
        for name in recipe.sequences
        if name not in settings.images
    ]
    given = settings.image_recipe()
    assert given is not None
    for section in ("preprocess", "features"):
        theirs, ours = getattr(given, section), getattr(recipe, section)
        for key in sorted(getattr(settings, section).model_fields_set):
            value, locked = theirs.effective(key), ours.effective(key)
            if isinstance(value, dict) and isinstance(locked, dict):
                value = {name: value.get(name, locked[name]) for name in locked}
            if value != locked:
                problems.append(f"{section}.{key} is {value}, but the model was made with {locked}")
    for name, labels in recipe.regions.items() if settings.mask.regions else ():
        if set(settings.mask.regions.get(name, ())) != set(labels):
            problems.append(f"mask.regions must give {name} the model's labels, {list(labels)}")
    if settings.mask.regions and not recipe.regions:
        problems.append("mask.regions is set, but the model was made from masks with one label")
    raise_all(problems, "Leave the image settings out of the study file to use the model's own.")
