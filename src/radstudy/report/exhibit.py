"""Exhibits: how result tables are shown. One appears whenever the table it needs has rows."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

import pandas as pd
from matplotlib.figure import Figure

Section: TypeAlias = Literal[
    "performance",
    "cohort",
    "model",
    "comparison",
    "stability",
    "sites",
    "cases",
    "methods",
    "checklists",
]
Tables: TypeAlias = Mapping[str, pd.DataFrame]
Drawing: TypeAlias = Callable[[Figure, Tables, dict[str, Any]], None]
"""Draws on an empty figure, from the result tables and the resolved study settings."""

MODEL_TITLES = {
    "main": "This study's model",
    "as_published": "The paper's own protocol",
    "adapted": "This study's model, adapted to the test sites",
    "clinical": "Clinical predictors alone",
    "volume": "Tumour volume alone",
    "clinical+volume": "Clinical predictors and volume",
    "site": "Site alone",
}


def headline_title(settings: dict[str, Any]) -> str:
    return "AUC" if "label" in settings["outcome"] else "C-index"


@dataclass(frozen=True)
class TableExhibit:
    table: str
    section: Section
    title: str
    caption: str
    headings: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class FigureExhibit:
    name: str
    table: str
    section: Section
    title: str
    caption: str
    draw: Drawing
    size: tuple[float, float]  # inches; a drawing may change it


EXHIBITS: list[TableExhibit | FigureExhibit] = []


def show_table(table: str, section: Section, title: str, caption: str, **headings: str) -> None:
    """Show a result table. `headings` renames columns; `low` and `high` join the column before."""
    EXHIBITS.append(TableExhibit(table, section, title, caption, headings))


def show_figure(
    table: str, section: Section, title: str, caption: str, size: tuple[float, float] = (5.6, 4.2)
) -> Callable[[Drawing], Drawing]:
    """Decorate a drawing. The function's name becomes the name of its SVG file."""

    def register(draw: Drawing) -> Drawing:
        EXHIBITS.append(FigureExhibit(draw.__name__, table, section, title, caption, draw, size))
        return draw

    return register
