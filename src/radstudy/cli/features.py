"""The commands that measure features."""

import warnings
from pathlib import Path
from typing import Annotated, Any

import typer

import radstudy
from radstudy.cli.shared import Jobs, NoCache, OutputFolder, OutputTable, Scheduler, app

Labels = Annotated[
    str | None, typer.Option(help="The mask's labels or structures to measure, as 1,4.")
]
Params = Annotated[Path | None, typer.Option(help="A PyRadiomics parameter file.")]
Channel = Annotated[int | None, typer.Option(help="The volume of a 4D image, from 0.")]
Series = Annotated[str | None, typer.Option(help="The number or description of a DICOM series.")]
SameSpace = Annotated[
    bool, typer.Option("--same-space", help="State that a mask from another scan lies right on it.")
]


@app.command()
def extract(
    source: Annotated[Path, typer.Argument(help="A study file, or one image.")],
    output: OutputTable,
    mask: Annotated[Path | None, typer.Argument(help="The image's mask.")] = None,
    labels: Labels = None,
    params: Params = None,
    channel: Channel = None,
    series: Series = None,
    same_space: SameSpace = False,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    no_cache: NoCache = False,
) -> None:
    """Write the features of a cohort, or of one image as it is."""
    settings = _settings(
        labels, series, params=params, channel=channel, same_space=same_space or None
    )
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


@app.command()
def maps(
    image: Annotated[Path, typer.Argument(help="One image.")],
    mask: Annotated[Path, typer.Argument(help="Its mask.")],
    output: OutputFolder,
    include: Annotated[
        str | None, typer.Option(help="Only the features that match, as 'stat_mean,cm_*'.")
    ] = None,
    kernel_radius: Annotated[
        int | None, typer.Option(help="How many voxels the kernel reaches each way; by default 1.")
    ] = None,
    unmasked: Annotated[
        bool, typer.Option("--unmasked", help="Let the kernel hold voxels beyond the region.")
    ] = False,
    labels: Labels = None,
    params: Params = None,
    channel: Channel = None,
    series: Series = None,
    same_space: SameSpace = False,
) -> None:
    """Write a map of each feature over a region, as NIfTI, and a picture of them."""
    settings = _settings(
        labels,
        series,
        params=params,
        channel=channel,
        same_space=same_space or None,
        include=include and include.split(","),
        kernel_radius=kernel_radius,
        masked_kernel=False if unmasked else None,
    )
    with warnings.catch_warnings(record=True) as caught:
        found = radstudy.maps(image, mask, output=output, **settings)
    for note in (*(warning.message for warning in caught), *found.notes):
        typer.echo(f"Warning: {note}", err=True)
    typer.echo(f"Maps: {len(found):,} in {output}")


def _settings(labels: str | None, series: str | None, **given: Any) -> dict[str, Any]:
    """The options that were given."""
    from radstudy.imaging.images.masks import as_part

    given["labels"] = None if labels is None else [as_part(part) for part in labels.split(",")]
    given["series"] = None if series is None else as_part(series)
    return {key: value for key, value in given.items() if value is not None}
