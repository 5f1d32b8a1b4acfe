"""`radstudy run`: the main job."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from radstudy.cohort.sheets import write_sheet
from radstudy.report.page import StudyReport, render_report
from radstudy.runtime.errors import raise_all
from radstudy.runtime.files import AnyPath, staged_folder
from radstudy.runtime.workers import Workers
from radstudy.statistics.protocols.findings import Findings
from radstudy.statistics.protocols.protocol import Design
from radstudy.statistics.protocols.standard import analyse
from radstudy.study.locked import lock, save_model
from radstudy.study.resolved import resolved_settings, resolved_study_file
from radstudy.study.schema import Study, read_study
from radstudy.study.training import TrainingCohort, training_cohort

_MAIN_TABLES = ("performance", "predictions")


@dataclass(frozen=True, eq=False)
class Results:
    """Where a study's files are, and what it found."""

    folder: Path
    tables: dict[str, pd.DataFrame]
    warnings: list[str]

    @property
    def performance(self) -> pd.DataFrame:
        return self.tables["performance"]

    @property
    def headline(self) -> pd.Series:
        """The main model's row of `performance`."""
        return self.performance.iloc[0]

    @property
    def report(self) -> Path:
        return self.folder / "report.html"

    @property
    def model(self) -> Path:
        return self.folder / "model.radstudy"


def run(
    study: AnyPath,
    output: AnyPath,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    cache: bool = True,
) -> Results:
    """Run a study file, and write its features, results, locked model and report to `output`."""
    loaded, workers, folder = read_study(study), Workers(jobs, scheduler), Path(output)
    settings = loaded.settings
    with staged_folder(folder) as staged:
        cohort = training_cohort(loaded, workers, loaded.cache(cache))
        design, skipped = _design(loaded, cohort)
        analysis = analyse(design, settings.analyses, workers)
        findings = analysis.findings
        findings.add(
            "went_without", pd.DataFrame([*loaded.went_without, *skipped], columns=["what", "why"])
        )
        _add_case_tables(findings, cohort)

        (staged / "tables").mkdir()
        for name, table in findings.tables.items():
            write_sheet(table, staged / ("" if name in _MAIN_TABLES else "tables") / f"{name}.csv")
        write_sheet(cohort.table.without_clinical().to_frame(), staged / "features.csv")
        save_model(lock(analysis, settings), staged / "model.radstudy")
        (staged / "study.resolved.toml").write_text(resolved_study_file(loaded, folder), "utf-8")
        report = StudyReport(
            resolved_settings(loaded),
            findings,
            cohort.table.columns,
            analysis.model,
            cohort.extraction,
        )
        (staged / "report.html").write_text(render_report(report), "utf-8")
    return Results(folder, findings.tables, findings.warnings)


def _design(study: Study, cohort: TrainingCohort) -> tuple[Design, list[tuple[str, str]]]:
    """What to analyse, and the steps of a preset that this cohort cannot support."""
    settings = study.settings
    lacking = {step: why for step in settings.model.steps if (why := step.lacks(cohort.data))}
    if settings.preset is None:
        raise_all([f"the step '{step.name}' cannot run: {why}" for step, why in lacking.items()])
    steps = tuple(step for step in settings.model.steps if step not in lacking)
    assert settings.outcome is not None
    design = Design(
        cohort.data,
        cohort.table.ids,
        cohort.volume,
        {name: cohort.roster.sheet.text(name) for name in settings.cohort.subgroups},
        settings.outcome,
        settings.model.model_copy(update={"steps": steps}),
        settings.validation,
        settings.seed,
    )
    return design, [(f"the step '{step.name}'", why) for step, why in lacking.items()]


def _add_case_tables(findings: Findings, cohort: TrainingCohort) -> None:
    findings.add(
        "exclusions", pd.DataFrame(cohort.roster.excluded.items(), columns=["id", "reason"])
    )
    measured = {} if cohort.extraction is None else cohort.extraction.cases
    notes = [(case, note) for case, result in measured.items() for note in result.notes]
    findings.add("case_notes", pd.DataFrame(notes, columns=["id", "note"]))
