"""Writes the reference pages that follow from the code: `python docs/make_reference.py`."""

import inspect
import json
import sys
from pathlib import Path
from typing import Literal, get_args, get_origin

import typer.main
from pydantic_core import to_jsonable_python

import radstudy
from radstudy.analyses.base import Analysis, load_analyses
from radstudy.cli.commands import app
from radstudy.report.page import SECTIONS
from radstudy.runtime.settings import Settings
from radstudy.statistics.models.parts import Learner, Part, Step
from radstudy.statistics.outcomes.base import kinds
from radstudy.study.file.preset import preset_names
from radstudy.study.file.schema import StudySettings
from radstudy.study.reporting.outputs import declared_tables

NOTICE = "<!-- Made by docs/make_reference.py. Change the docstrings, not this page. -->"


def row(*cells):
    return "| " + " | ".join(" ".join(cell.split()).replace("|", "\\|") for cell in cells) + " |"


def within(annotation):
    """An annotation and every type inside it."""
    yield annotation
    if get_origin(annotation) is not Literal:
        for argument in get_args(annotation):
            yield from within(argument)


def tables_in(field):
    classes = (
        kind for kind in within(field.annotation) if inspect.isclass(kind) and not get_origin(kind)
    )
    return [kind for kind in classes if issubclass(kind, Settings) and not issubclass(kind, Part)]


def default_of(field):
    if field.is_required():
        return "required"
    value = (
        None
        if tables_in(field)
        else to_jsonable_python(field.get_default(call_default_factory=True))
    )
    if value in (None, [], {}):
        return ""
    if isinstance(value, list) and len(value) > 8:
        return f"{len(value)} values, `{value[0]}` to `{value[-1]}`"
    return f"`{json.dumps(value[0] if isinstance(value, list) and len(value) == 1 else value)}`"


def key_rows(settings, prefix=""):
    for key, field in settings.model_fields.items():
        if key == "name" and issubclass(settings, Part):
            continue
        literals = (kind for kind in within(field.annotation) if get_origin(kind) is Literal)
        choices = ", ".join(
            f"`{json.dumps(choice)}`" for kind in literals for choice in get_args(kind)
        )
        tables = tables_in(field)
        meaning = field.description or (tables[0].__doc__ if tables else "") or ""
        yield row(
            f"`{prefix}{key}`",
            default_of(field),
            meaning + (f" Named values: {choices}." if choices else ""),
        )
        if settings is not StudySettings:
            for table in tables:
                yield from key_rows(table, f"{prefix}{key}.")


def described(heading, settings, remark=""):
    rows = list(dict.fromkeys(key_rows(settings)))
    table = [row("Key", "Default", "Meaning"), "|---|---|---|", *rows, ""] if rows else []
    return [heading, "", inspect.getdoc(settings) + remark, "", *table]


def study_file():
    lines = ["# The study file", "", NOTICE, ""]
    lines += [
        "A study file is TOML. Only `[cohort]` is always required; an unknown key is an error.",
        "Where a key takes a list, one value will do. [Steps and learners](parts.md)",
        f"have their own page. The presets are `{'`, `'.join(preset_names())}`.",
        "",
    ]
    lines += described("## Top level", StudySettings)
    for key, field in StudySettings.model_fields.items():
        for section in tables_in(field):
            lines += described(f"## [{key}]", section)
    return lines


def kinds_served(part):
    needs_settings = any(field.is_required() for field in part.model_fields.values())
    example = part.model_construct() if needs_settings else part()
    return [name for name, kind in kinds().items() if example.supports(kind)]


def parts():
    load_analyses()
    lines = ["# Steps, learners and analyses", "", NOTICE, ""]
    lines += [
        'Write a part as its name, `"rank"`, or as a table, `{ name = "top-k", k = [5, 10] }`.',
        "A list of values for a step or a learner is tuned on the training rows.",
        "",
    ]
    for title, kind in (("Steps", Step), ("Learners", Learner), ("Analyses", Analysis)):
        lines += [f"## {title}", ""]
        for name, part in sorted(kind.known.items()):
            only = ""
            if len(served := kinds_served(part)) < len(kinds()):
                only = f"\n\nFor {' and '.join(served)} outcomes only."
            lines += described(f"### {name}", part, only)
    return lines


def tables():
    lines = ["# Result tables", "", NOTICE, ""]
    lines += [
        "`run` and `validate` write each table that applies to the study as `tables/NAME.csv`,",
        "except that `performance.csv` and `predictions.csv` lie beside the report. In Python they",
        "are `results.tables[NAME]`. Figures are written as `figures/NAME.svg`.",
        "",
        "`low` and `high` bound the 95% [interval](../concepts/intervals.md) of the column before",
        "them. Only some studies have a column marked `?`, and `*` stands for columns that depend",
        "on the study, such as one for each site. The headings are the report's sections.",
        "",
    ]
    for section, heading in {None: "On the first screen, or only as files", **SECTIONS}.items():
        lines += [
            f"## {heading}",
            "",
            row("Table", "Columns", "Holds", "Figures"),
            "|---" * 4 + "|",
        ]
        for table in declared_tables():
            if table.section == section:
                columns = ", ".join(f"`{name}`" for name in table.columns.split())
                figures = ", ".join(f"`{chart.name}`" for chart in table.charts)
                holds = f"**{table.title}**<br>{table.caption}"
                lines.append(row(f"`{table.name}`", columns, holds, figures))
        lines.append("")
    return lines


def commands():
    lines = ["# Commands and Python functions", "", NOTICE, ""]
    lines += [
        "Each command wraps the function of its name. For anything that a user can mend, a command",
        "prints a plain message and exits with a status other than 0; a function raises",
        "`radstudy.RadstudyError`.",
        "",
    ]
    known = typer.main.get_command(app).commands
    for name in radstudy.__all__:
        function = getattr(radstudy, name)
        if not inspect.isfunction(function):
            continue
        signature = inspect.signature(function)
        bare = [given.replace(annotation=given.empty) for given in signature.parameters.values()]
        lines += [
            f"## {name}",
            "",
            f"`radstudy.{name}{inspect.Signature(bare)}`",
            "",
            inspect.getdoc(function),
            "",
        ]
        if name in known:
            lines += [row(f"`radstudy {name}`", "Meaning"), "|---|---|"]
            for given in known[name].params:
                written = (
                    ", ".join(given.opts) if given.opts[0].startswith("-") else given.name.upper()
                )
                lines.append(
                    row(
                        f"`{written}`",
                        (given.help or "") + (" Required." if given.required else ""),
                    )
                )
            lines.append("")
    return lines


if __name__ == "__main__":
    folder = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).with_name("reference")
    for page in (study_file, parts, commands, tables):
        (folder / f"{page.__name__.replace('_', '-')}.md").write_text("\n".join(page()), "utf-8")
