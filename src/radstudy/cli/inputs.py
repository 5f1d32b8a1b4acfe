"""The commands that get data in."""

from pathlib import Path
from typing import Annotated

import typer

from radstudy.cli.shared import Jobs, NoCache, OutputFolder, Scheduler, StudyFile, app


@app.command()
def check(
    study: StudyFile, jobs: Jobs = None, scheduler: Scheduler = None, no_cache: NoCache = False
) -> None:
    """List every problem in the cohort at once, and how each column was read."""
    from radstudy.study.commands.check import check

    result = check(study, jobs=jobs, scheduler=scheduler, cache=not no_cache)
    typer.echo(str(result))
    raise typer.Exit(1 if result.problems else 0)


@app.command()
def convert(
    source: Annotated[Path, typer.Argument(help="A folder of DICOM files, in any layout.")],
    output: OutputFolder,
    key: Annotated[
        Path | None, typer.Option(help="The secret behind the pseudonyms; by default OUTPUT.key.")
    ] = None,
    lookup: Annotated[
        Path | None, typer.Option(help="A CSV that leads back to the patients, to make or add to.")
    ] = None,
    patients_by: Annotated[
        str | None,
        typer.Option(
            help="Where an id has several names, what makes a patient: id or id-and-name."
        ),
    ] = None,
    jobs: Jobs = None,
) -> None:
    """Convert a DICOM export to pseudonymised NIfTI. Faces are not removed."""
    from radstudy.study.commands.convert import convert

    done = convert(source, output, key=key, lookup=lookup, patients_by=patients_by, jobs=jobs)
    for row in done.series.dropna(subset="skipped").dropna(subset="id").itertuples():
        typer.echo(f"Skipped {row.kind} of {row.id}: {row.skipped}", err=True)
    written = done.series.dropna(subset="file")
    typer.echo(f"Wrote {len(written)} images of {written['patient'].nunique()} patients: {output}")
    typer.echo(f"Keep {done.key} private. Faces are not removed.")


@app.command()
def init(
    folder: Annotated[Path, typer.Argument(help="The folder that holds the scans and masks.")],
    table: Annotated[Path | None, typer.Option(help="The sheet, with a row for each case.")] = None,
    output: Annotated[Path, typer.Option("--output", "-o", help="The study file to write.")] = Path(
        "study.toml"
    ),
) -> None:
    """Draft a commented study file from a folder and a sheet."""
    from radstudy.study.commands.init import init

    draft = init(folder, table, output)
    typer.echo(f"Study file: {draft.path}")
    for question in draft.questions:
        typer.echo(f"To do: {question}")
    typer.echo(f"Next: radstudy check {draft.path}")
