"""Renders a study's report: one HTML file that opens offline."""

from base64 import b64encode
from collections import Counter
from dataclasses import dataclass
from math import isnan
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from radstudy.cohort.table import Column
from radstudy.imaging.extraction.cohort import Extraction
from radstudy.report import figures, overlays
from radstudy.report.exhibit import EXHIBITS, MODEL_TITLES, FigureExhibit
from radstudy.runtime.discovery import import_modules
from radstudy.statistics.protocols.findings import Findings


@dataclass(frozen=True, eq=False)
class StudyReport:
    settings: dict[str, Any]  # the resolved study file
    findings: Findings
    columns: tuple[Column, ...]
    extraction: Extraction | None


def render_report(report: StudyReport) -> str:
    environment = Environment(
        loader=PackageLoader("radstudy.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"interval": _interval, "overlay": overlays.picture}
    return environment.get_template("report.html").render(
        settings=report.settings,
        warnings=report.findings.warnings,
        notes=report.findings.notes,
        tables={
            name: table.to_dict("records")
            for name, table in report.findings.tables.items()
            if name != "predictions"
        },
        figures=_figures(report),
        model_titles=MODEL_TITLES,
        region_colours=overlays.REGION_COLOURS,
        predictors=Counter(column.source for column in report.columns),
        cases={} if report.extraction is None else report.extraction.cases,
    )


def _figures(report: StudyReport) -> list[tuple[FigureExhibit, str]]:
    import_modules("radstudy.report.exhibits")
    tables = report.findings.tables
    return [
        (exhibit, b64encode(figures.draw(exhibit, tables, report.settings)).decode())
        for exhibit in EXHIBITS
        if isinstance(exhibit, FigureExhibit) and len(tables.get(exhibit.table, ()))
    ]


def _interval(row: dict[str, Any], sign: str = "") -> str:
    if isnan(row["estimate"]):
        return "cannot be estimated"
    bounds = "" if isnan(row["low"]) else f" ({row['low']:{sign}.2f} to {row['high']:{sign}.2f})"
    return f"{row['estimate']:{sign}.2f}{bounds}"
