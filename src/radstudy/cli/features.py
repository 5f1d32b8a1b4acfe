"""The command that extracts features."""

import warnings
from pathlib import Path
from typing import Annotated, Any

import typer

import radstudy
from radstudy.cli.shared import Jobs, NoCache, OutputTable, Scheduler, app


@app.command()
def extract(
    source: Annotated[Path, typer.Argument(help="A study file, or one image.")],
    output: OutputTable,
    mask: Annotated[Path | None, typer.Argument(help="The image's mask.")] = None,
    labels: Annotated[
        str | None, typer.Option(help="The mask's labels or structures to measure, as 1,4.")
    ] = None,
    params: Annotated[Path | None, typer.Option(help="A PyRadiomics parameter file.")] = None,
    channel: Annotated[int | None, typer.Option(help="The volume of a 4D image, from 0.")] = None,
    series: Annotated[
        str | None, typer.Option(help="The number or description of a DICOM series.")
    ] = None,
    same_space: Annotated[
        bool,
        typer.Option("--same-space", help="State that a mask from another scan lies right on it."),
    ] = False,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    no_cache: NoCache = False,
) -> None:
    """Write the features of a cohort, or of one image as it is."""
    from radstudy.imaging.images.masks import as_part

    given = {
        "labels": None if labels is None else [as_part(part) for part in labels.split(",")],
        "params": params,
        "channel": channel,
        "series": None if series is None else as_part(series),
        "same_space": same_space or None,
    }
    settings: dict[str, Any] = {key: value for key, value in given.items() if value is not None}
    with warnings.catch_warnings(record=True) as caught:
        features = radstudy.extract(
            source,
            mask,
            output=output,
            jobs=jobs,
            scheduler=scheduler,
            cache=not no_cache,
            **settings,
        )
    for note in (*(warning.message for warning in caught), *features.attrs.get("notes", ())):
        typer.echo(f"Warning: {note}", err=True)
    for case, reason in features.attrs.get("excluded", {}).items():
        typer.echo(f"Left out case {case}: {reason}", err=True)
    typer.echo(f"Features: {output}")
