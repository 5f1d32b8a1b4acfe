"""Writes what an analysis found: its tables, its figures and its report."""

from dataclasses import dataclass
from pathlib import Path

from radstudy.cohort.roster import Roster
from radstudy.cohort.sheets import write_sheet
from radstudy.cohort.table import FeatureTable
from radstudy.imaging.extraction.cohort import Extraction
from radstudy.report.exhibit import EXHIBITS, FigureExhibit
from radstudy.report.page import make_report
from radstudy.runtime.discovery import import_modules
from radstudy.statistics.protocols.findings import Findings
from radstudy.study.checklists import Run, checklists
from radstudy.study.description import describe_cohort, describe_methods
from radstudy.study.resolved import resolved_settings
from radstudy.study.schema import Study

MAIN_TABLES = ("performance", "predictions")  # the others go into a folder of their own


def _findings_files() -> tuple[str, ...]:
    """The names that results may take, so that a file in their way is found before the work."""
    import_modules("radstudy.report.exhibits")
    names = ["report.html", "tables", "figures", *(f"{name}.csv" for name in MAIN_TABLES)]
    names += [f"tables/{exhibit.table}.csv" for exhibit in EXHIBITS]
    names += [f"figures/{one.name}.svg" for one in EXHIBITS if isinstance(one, FigureExhibit)]
    return tuple(names)


FINDINGS_FILES = _findings_files()


@dataclass(eq=False, kw_only=True)
class Results(Findings):
    """What a study found, and where its files are."""

    folder: Path

    @property
    def report(self) -> Path:
        return self.folder / "report.html"

    @property
    def model(self) -> Path:
        return self.folder / "model.radstudy"


def write_findings(
    folder: Path,
    findings: Findings,
    study: Study,
    roster: Roster,
    table: FeatureTable,
    extraction: Extraction | None,
    *,
    locked_elsewhere: bool = False,
) -> None:
    """`locked_elsewhere` says that the model was only tested here, and not developed."""
    settings = resolved_settings(study)
    measured = {} if extraction is None else {case: extraction.cases[case] for case in table.ids}
    findings.warnings += roster.warnings(study.settings.cohort)
    describe_cohort(findings, roster, table, measured)
    describe_methods(findings, study, settings, locked_elsewhere)
    scans = [case.acquisition for case in measured.values()]
    findings.tables |= checklists(Run.of(findings, study.settings, table, scans))
    (folder / "tables").mkdir()
    for name, result in findings.tables.items():
        write_sheet(result, folder / ("" if name in MAIN_TABLES else "tables") / f"{name}.csv")
    report = make_report(findings, settings, measured)
    (folder / "report.html").write_text(report.html, "utf-8")
    (folder / "figures").mkdir()
    for name, svg in report.figures.items():
        (folder / "figures" / f"{name}.svg").write_bytes(svg)
