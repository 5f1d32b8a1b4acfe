"""The command that extracts features."""

from pathlib import Path
from typing import Annotated, Any

import typer

import radstudy
from radstudy.cli.shared import (
    Jobs,
    NoCache,
    OutputTable,
    Scheduler,
    app,
    whole_numbers,
)


@app.command()
def extract(
    source: Annotated[Path, typer.Argument(help="A study file, or one image.")],
    output: OutputTable,
    mask: Annotated[Path | None, typer.Argument(help="The image's mask.")] = None,
    labels: Annotated[
        str | None, typer.Option(help="The mask's labels to measure, as 1,4.")
    ] = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    no_cache: NoCache = False,
) -> None:
    """Write the features of a cohort, or of one image as it is."""
    settings: dict[str, Any] = (
        {} if labels is None else {"labels": whole_numbers(labels, "--labels")}
    )
    features = radstudy.extract(
        source, mask, output=output, jobs=jobs, scheduler=scheduler, cache=not no_cache, **settings
    )
    for case, reason in features.attrs.get("excluded", {}).items():
        typer.echo(f"Left out case {case}: {reason}", err=True)
    typer.echo(f"Features: {output}")
