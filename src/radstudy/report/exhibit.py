"""Exhibits that have no `Table` yet. This file goes when the last of them has one."""

from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import pandas as pd

from radstudy.report.drawing import MODEL_TITLES as MODEL_TITLES
from radstudy.report.table import Chart, Section, Table

Tables: TypeAlias = Mapping[str, pd.DataFrame]


def headline_title(settings: dict[str, Any]) -> str:
    return str(settings["metric"])


def show_table(table: str, section: Section, title: str, caption: str, **headings: str) -> None:
    before = Table.known.pop(table, None)
    Table(table, "*", title, caption, section, headings).charts.extend(
        before.charts if before else []
    )


def show_figure(
    table: str, section: Section, title: str, caption: str, size: tuple[float, float] = (5.6, 4.2)
) -> Callable[[Any], Any]:
    def register(draw: Any) -> Any:
        def drawing(figure: Any, rows: Any, context: Any) -> None:
            settings = {"metric": context.metric, "outcome": {"unit": context.unit}}
            draw(figure, context.tables, settings)

        own = Table.known.get(table) or Table(table, "*", title, caption, section)
        own.charts.append(Chart(draw.__name__, title, caption, drawing, size))
        return draw

    return register
