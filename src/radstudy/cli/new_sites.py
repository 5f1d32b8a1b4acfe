"""The commands that take a locked model to a new cohort."""

from pathlib import Path
from typing import Annotated

import typer

import radstudy
from radstudy.cli.shared import (
    Jobs,
    ModelFile,
    NoCache,
    OutputFolder,
    Scheduler,
    StudyFile,
    app,
    summarise,
)


@app.command()
def validate(
    model: ModelFile,
    study: StudyFile,
    output: OutputFolder,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    no_cache: NoCache = False,
) -> None:
    """Test a locked model on a new cohort with outcomes, and write a report."""
    summarise(
        radstudy.validate(model, study, output, jobs=jobs, scheduler=scheduler, cache=not no_cache)
    )


@app.command()
def adapt(
    model: ModelFile,
    study: StudyFile,
    output: Annotated[Path, typer.Option("--output", "-o", help="The new model file to write.")],
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    no_cache: NoCache = False,
) -> None:
    """Make a new locked model, harmonised to a new site's unlabelled cases."""
    made = radstudy.adapt(model, study, output, jobs=jobs, scheduler=scheduler, cache=not no_cache)
    for site, patients in made.patients.items():
        typer.echo(f"Adapted to {site}, from {patients} patients.")
    for warning in made.warnings:
        typer.echo(f"Warning: {warning}")
    typer.echo(f"Model: {made.model}")
