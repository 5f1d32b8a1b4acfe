"""Renders a study's report: one HTML file that opens offline."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from radstudy.analyses.results import Results
from radstudy.imaging.extraction.cohort import MeasuredCase
from radstudy.report import figures, overlays
from radstudy.report.exhibit import EXHIBITS, MODEL_TITLES, FigureExhibit, TableExhibit
from radstudy.report.html import ShownTable, data_url, render, shown_table
from radstudy.report.tumours import typical_tumours
from radstudy.runtime.discovery import import_modules

_SECTIONS = {
    "performance": "Performance",
    "comparison": "Comparisons",
    "stability": "Stability",
    "sites": "Sites",
    "cohort": "Cohort",
    "model": "Model",
    "cases": "Cases",
    "methods": "Methods",
    "checklists": "Checklists",
}
_ON_FIRST_SCREEN = ("performance", "differences", "cohort", "scheme", "went_without")


@dataclass(frozen=True, eq=False)
class Report:
    html: str
    figures: dict[str, bytes]  # SVG, by name


@dataclass(frozen=True, eq=False)
class _Shown:
    """An exhibit as a table or as a picture."""

    exhibit: TableExhibit | FigureExhibit
    table: ShownTable | None = None
    picture: str | None = None
    wide: bool = False  # the picture


def make_report(
    results: Results, settings: dict[str, Any], cases: Mapping[str, MeasuredCase]
) -> Report:
    """`settings` is the resolved study file. A figure that fails adds a warning to `results`."""
    import_modules("radstudy.report.exhibits")
    tables, drawn = results.tables, {}
    shown: dict[str, list[_Shown]] = {section: [] for section in _SECTIONS}
    for exhibit in (*EXHIBITS, typical_tumours(cases)):
        if not len(tables.get(exhibit.table, ())):
            continue
        if isinstance(exhibit, TableExhibit):
            shown[exhibit.section].append(
                _Shown(exhibit, shown_table(exhibit, tables[exhibit.table]))
            )
            continue
        try:
            drawn[exhibit.name], wide = figures.draw(exhibit, tables, settings)
        except Exception as error:  # noqa: BLE001 (the analysis is worth more than any one figure)
            results.warnings.append(
                f"The figure '{exhibit.title}' could not be drawn ({type(error).__name__}). Its "
                f"numbers are in {exhibit.table}.csv."
            )
            continue
        shown[exhibit.section].append(
            _Shown(exhibit, picture=data_url(drawn[exhibit.name], "svg+xml"), wide=wide)
        )
    gallery = overlays.gallery(cases, tables)
    always = ("performance", "methods", *(["cases"] if gallery else []))
    html = render(
        "report.html",
        title=settings.get("title", "Radiomics study"),
        settings=settings,
        results=results,
        tables={
            name: tables[name].to_dict("records") if name in tables else []
            for name in _ON_FIRST_SCREEN
        },
        sections={key: title for key, title in _SECTIONS.items() if shown[key] or key in always},
        shown=shown,
        gallery=gallery,
        model_titles=MODEL_TITLES,
        region_colours=overlays.REGION_COLOURS,
    )
    return Report(html, drawn)
