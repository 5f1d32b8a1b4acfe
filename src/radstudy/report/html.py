"""What every page shares: the templates, and how numbers and tables are worded."""

from base64 import b64encode
from dataclasses import dataclass
from functools import cache
from math import isnan
from numbers import Integral, Real
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from radstudy.report.drawing import MODEL_TITLES
from radstudy.report.table import Table
from radstudy.runtime.version import __version__

MOST_ROWS = 300  # in the page; the CSV file has them all
_METRIC_TITLES = {"auc": "AUC", "c_index": "C-index", "r2": "R²"}


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("radstudy.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"interval": interval, "number": number}
    environment.tests["prefixed"] = str.startswith
    environment.globals["version"] = __version__
    return environment


def render(template: str, **values: Any) -> str:
    """Every value is escaped, so users' text stays text."""
    return _environment().get_template(template).render(values)


def data_url(content: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{b64encode(content).decode()}"


def number(value: Any) -> str:
    """Three significant digits, but whole numbers in full. What is missing is a dash."""
    if pd.api.types.is_bool(value):
        return "yes" if value else "no"
    if not isinstance(value, Real):
        return "" if pd.isna(value) is True else str(value)
    size = abs(float(value))
    if isnan(size):
        return "\N{EN DASH}"
    whole = isinstance(value, Integral) or (size < 1e9 and (size >= 1000 or size.is_integer()))
    return f"{value:,.0f}" if whole else f"{value:#.3g}".rstrip(".")


def interval(row: Any, sign: str = "") -> str:
    """A row's `estimate`, with its `low` and `high`, to two decimals."""
    if isnan(row["estimate"]):
        return "not estimable"
    bounds = "" if isnan(row["low"]) else f" ({row['low']:{sign}.2f} to {row['high']:{sign}.2f})"
    return f"{row['estimate']:{sign}.2f}{bounds}"


@dataclass(frozen=True)
class ShownTable:
    headings: list[str]
    rows: list[list[tuple[str, float | None]]]  # each cell's text, and its number for sorting
    left_out: int

    @property
    def wide(self) -> bool:
        """Whether it needs the whole width of the page."""
        columns = zip(self.headings, *self.rows, strict=True)
        widths = [
            max(map(len, [*heading.split(), *(text for text, _ in cells)]))
            for heading, *cells in columns
        ]
        return sum(max(width, 8) + 2 for width in widths) > 62


def shown_table(declared: Table, table: pd.DataFrame) -> ShownTable:
    """Columns `low` and `high` join the column before them."""
    blank = [name for name in table.columns if all(cell == "" for cell in table[name])]
    names = [name for name in table.columns if name not in ("low", "high", *blank)]
    has_bounds = "low" in table and "high" in table
    bounded = table.columns[table.columns.get_loc("low") - 1] if has_bounds else None

    def cell(row: dict[str, Any], name: str) -> tuple[str, float | None]:
        value = row[name]
        text = number(value)
        if name in ("model", "metric"):
            text = (MODEL_TITLES | _METRIC_TITLES).get(text, text)
        if name == bounded and pd.notna(row["low"]):
            text += f" ({number(row['low'])} to {number(row['high'])})"
        return text, float(value) if isinstance(value, Real) and pd.notna(value) else None

    headings = [
        declared.headings.get(name, _heading(name))
        + (" (95% interval)" if name == bounded and name not in declared.headings else "")
        for name in names
    ]
    rows = [[cell(row, name) for name in names] for row in table.head(MOST_ROWS).to_dict("records")]
    return ShownTable(headings, rows, len(table) - len(rows))


def _heading(name: object) -> str:
    text = _METRIC_TITLES.get(str(name), str(name).replace("_", " "))
    return text if text == "p" else text[:1].upper() + text[1:]
