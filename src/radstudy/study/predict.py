"""`radstudy predict`: a locked model on new cases."""

from pathlib import Path

import pandas as pd

from radstudy.cohort.roster import read_roster
from radstudy.cohort.sheets import write_sheet
from radstudy.runtime.cache import Cache
from radstudy.runtime.files import AnyPath
from radstudy.runtime.guard import TABLE, output_file
from radstudy.runtime.workers import Workers
from radstudy.statistics.models.dataset import Cases
from radstudy.study.locked import LockedModel, load_model
from radstudy.study.new_cases import NewCases, new_cases, scoring_sites
from radstudy.study.patient_pages import pages_folder, write_patient_pages
from radstudy.study.schema import Study, read_study


def predict(
    model: AnyPath,
    study: AnyPath,
    output: AnyPath | None = None,
    *,
    pages: bool = True,
    jobs: int | None = None,
    scheduler: str | None = None,
    cache: bool = True,
) -> pd.DataFrame:
    """Score the cases of a study file, which needs no outcome, with a locked model.

    Returns `id` and `score`: the probability of the positive class, or a survival score that
    rises with risk. A doubt about a case is under `warning`. A case that was left out has no
    score, and its reason under `excluded`. With an output, and unless `pages` is false, a page
    for each case goes into the folder `<output>_pages`.
    """
    locked, loaded = load_model(Path(model)), read_study(study)
    workers, store = Workers(jobs, scheduler), loaded.cache(cache)
    if output is None:
        return _predict(locked, loaded, workers, store)
    beside, reads = [pages_folder(Path(output))] if pages else [], [model, study, *loaded.sheets]
    with output_file("predict", output, TABLE, beside=beside, reads=reads) as staged:
        frame = _predict(locked, loaded, workers, store, pages_folder(staged) if pages else None)
        write_sheet(frame, staged)
    return frame


def _predict(
    locked: LockedModel, loaded: Study, workers: Workers, cache: Cache, pages: Path | None = None
) -> pd.DataFrame:
    roster = read_roster(loaded.settings.cohort, loaded.folder)
    scoring_sites(locked, loaded, roster)  # before the long work
    new = new_cases(locked, loaded, roster, workers, cache)
    cases = Cases(new.table.values, scoring_sites(locked, loaded, new.roster))
    scored = pd.DataFrame({"id": new.table.ids, "score": locked.scores(cases, new.table.ids)})
    for readout in locked.readouts:
        scored = scored.assign(**readout.columns(scored["score"].to_numpy()))
    frame = scored.assign(warning=doubts) if any(doubts := _doubts(new)) else scored
    if excluded := new.roster.lost:
        left_out = pd.DataFrame({"id": list(excluded), "excluded": list(excluded.values())})
        frame = pd.concat([frame, left_out], ignore_index=True)
    if pages is not None:
        measured = {} if new.extraction is None else new.extraction.cases
        write_patient_pages(pages, locked, cases, scored, measured)
    return frame


def _doubts(new: NewCases) -> list[str]:
    if new.extraction is None:
        return [new.doubt] * len(new.table.ids)
    return [
        " ".join(check.summary for check in new.extraction.cases[case].checks if check.doubtful)
        for case in new.table.ids
    ]
