"""The commands that work on raw scans."""

from pathlib import Path
from typing import Annotated, Any

import typer

import radstudy
from radstudy.cli.shared import (
    Jobs,
    NoCache,
    OutputFolder,
    Scheduler,
    StudyFile,
    app,
    whole_numbers,
)


@app.command()
def segment(
    image: Annotated[Path, typer.Argument(help="A contrast-enhanced T1 scan.")],
    box: Annotated[
        str,
        typer.Option(
            metavar="X0,Y0,Z0,X1,Y1,Z1",
            help="Round the tumour: voxel indices from 0 in the file's order, both ends included.",
        ),
    ],
    output: Annotated[Path, typer.Option("--output", "-o", help="The NIfTI mask to write.")],
    flair: Annotated[Path | None, typer.Option(help="A FLAIR scan, to outline oedema.")] = None,
    method: Annotated[str | None, typer.Option(help="graph (the default) or threshold.")] = None,
    threshold: Annotated[
        float | None, typer.Option(help="The grey level from which tumour counts as enhancing.")
    ] = None,
) -> None:
    """Draft a tumour mask from a box: 1 necrosis, 2 oedema, 4 enhancing."""
    from radstudy.imaging.segmentation.labels import LABELS
    from radstudy.study.commands.segment import picture_path

    settings: dict[str, Any] = {"flair": flair, "method": method, "threshold": threshold}
    labels = radstudy.segment(image, whole_numbers(box, "--box"), output, **settings)
    for name, label in LABELS.items():
        if count := (labels.voxels == label).sum():
            typer.echo(f"{label} {name}: {count * labels.grid.voxel_volume / 1000:.2f} mL")
    typer.echo(f"Draft mask: {output}\nPicture: {picture_path(output)}")


@app.command()
def preprocess(
    study: StudyFile,
    output: OutputFolder,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    no_cache: NoCache = False,
) -> None:
    """Save each case's preprocessed scans and masks as NIfTI, with a picture of each step."""
    checks = radstudy.preprocess(study, output, jobs=jobs, scheduler=scheduler, cache=not no_cache)
    for case, reason in checks.attrs["excluded"].items():
        typer.echo(f"Left out case {case}: {reason}", err=True)
    for row in checks[checks["doubtful"]].itertuples():
        typer.echo(f"Doubtful: case {row.id}, {row.step} of {row.sequence}", err=True)
    typer.echo(f"Scans: {output}")
