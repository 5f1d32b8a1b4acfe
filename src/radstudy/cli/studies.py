"""The commands that make and use a model."""

from pathlib import Path
from typing import Annotated

import typer

import radstudy
from radstudy.cli.shared import (
    Jobs,
    ModelFile,
    NoCache,
    OutputFolder,
    OutputTable,
    Scheduler,
    StudyFile,
    app,
    summarise,
)


@app.command()
def demo(
    folder: Annotated[Path, typer.Argument(help="Where to write it.")] = Path("radstudy-demo"),
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    no_cache: NoCache = False,
) -> None:
    """Make a small synthetic two-site cohort, and run it as an ordinary study."""
    summarise(radstudy.demo(folder, jobs=jobs, scheduler=scheduler, cache=not no_cache))


@app.command()
def run(
    study: StudyFile,
    output: OutputFolder,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    no_cache: NoCache = False,
) -> None:
    """Extract features, validate and lock a model, and write the report."""
    summarise(radstudy.run(study, output, jobs=jobs, scheduler=scheduler, cache=not no_cache))


@app.command()
def predict(
    model: ModelFile,
    study: StudyFile,
    output: OutputTable,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    no_cache: NoCache = False,
    no_pages: Annotated[
        bool, typer.Option("--no-pages", help="Write no page for each case.")
    ] = False,
) -> None:
    """Score new cases, from images or tables, with a locked model."""
    table = radstudy.predict(
        model, study, output, jobs=jobs, scheduler=scheduler, cache=not no_cache, pages=not no_pages
    )
    typer.echo(f"Scored {table['score'].count()} of {len(table)} cases: {output}")
    for column, word in (("excluded", "No score"), ("warning", "Warning")):
        if column in table and len(told := table[table[column].fillna("") != ""]):
            more = f" ({len(told) - 1} more in the column '{column}')" if len(told) > 1 else ""
            typer.echo(f"{word} for case {told['id'].iloc[0]}: {told[column].iloc[0]}{more}")
