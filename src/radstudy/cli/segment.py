"""The commands that work on raw scans."""

import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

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
from radstudy.runtime.errors import RadstudyError

if TYPE_CHECKING:
    import pandas as pd

    from radstudy.imaging.images.grid import Image


@app.command()
def segment(
    image: Annotated[Path, typer.Argument(help="A contrast-enhanced T1 scan, or a study file.")],
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", help="The NIfTI mask to write, or a CSV of a study's drafts."
        ),
    ] = None,
    flair: Annotated[Path | None, typer.Option(help="A FLAIR scan; needed without a box.")] = None,
    t1: Annotated[Path | None, typer.Option(help="A T1 scan without contrast, if any.")] = None,
    t2: Annotated[Path | None, typer.Option(help="A T2 scan, if any.")] = None,
    views: Annotated[int | None, typer.Option(help="3 (the default), or 1 to be quick.")] = None,
    box: Annotated[
        str | None,
        typer.Option(
            metavar="X0,Y0,Z0,X1,Y1,Z1",
            help="Round the tumour: voxel indices from 0 in the file's order, both ends included.",
        ),
    ] = None,
    method: Annotated[
        str | None, typer.Option(help="With a box: graph (the default), threshold or network.")
    ] = None,
    threshold: Annotated[
        float | None, typer.Option(help="The grey level from which tumour counts as enhancing.")
    ] = None,
    approve: Annotated[
        list[str] | None,
        typer.Option(
            metavar="ID", help="Record that you checked a case's draft. Repeat it, or say all."
        ),
    ] = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Draft a tumour mask, or each one that a study lacks: 1 necrosis, 2 oedema, 4 enhancing."""
    from radstudy.imaging.images.grid import Image

    if output is None and image.suffix.lower() != ".toml":
        raise RadstudyError("name the mask to write, as in -o mask.nii.gz")
    settings: dict[str, Any] = {"flair": flair, "t1": t1, "t2": t2, "views": views}
    settings |= {"method": method, "threshold": threshold, "approve": approve or None}
    corners = None if box is None else whole_numbers(box, "--box")
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_: typer.echo(f"Warning: {message}", err=True)
        found = radstudy.segment(image, corners, output, jobs=jobs, scheduler=scheduler, **settings)
    if isinstance(found, Image) and output is not None:
        _show_mask(found, output)
    else:
        _show_drafts(found)


def _show_mask(labels: "Image", output: Path) -> None:
    from radstudy.imaging.segmentation.labels import LABELS
    from radstudy.imaging.segmentation.record import picture_path

    for name, label in LABELS.items():
        if count := (labels.voxels == label).sum():
            typer.echo(f"{label} {name}: {count * labels.grid.voxel_volume / 1000:.2f} mL")
    typer.echo(f"Draft mask: {output}\nPicture: {picture_path(output)}")


def _show_drafts(drafts: "pd.DataFrame") -> None:
    """The cases that need a look, each with its picture, and then the counts."""
    for row in drafts.itertuples():
        if row.status in ("failed", "no tumour found") or (
            row.status == "unreviewed" and row.doubts
        ):
            reasons = ": ".join(
                filter(None, (row.status.replace("unreviewed", "doubtful"), row.doubts))
            )
            typer.echo(f"case {row.id}: {reasons}" + (f"\n  {row.picture}" if row.picture else ""))
    counts = drafts["status"].value_counts(sort=False)
    typer.echo("Masks: " + ", ".join(f"{count} {status}" for status, count in counts.items()))
    if "unreviewed" in counts:
        typer.echo("Look at the picture beside each draft, then correct it or --approve its id.")
    if "failed" in counts:
        raise typer.Exit(1)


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
