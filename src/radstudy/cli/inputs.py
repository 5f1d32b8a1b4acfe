"""The commands that get data in."""

import typer

from radstudy.cli.shared import Jobs, NoCache, Scheduler, StudyFile, app


@app.command()
def check(
    study: StudyFile, jobs: Jobs = None, scheduler: Scheduler = None, no_cache: NoCache = False
) -> None:
    """List every problem in the cohort at once, and how each column was read."""
    from radstudy.study.check import check

    result = check(study, jobs=jobs, scheduler=scheduler, cache=not no_cache)
    typer.echo(str(result))
    raise typer.Exit(1 if result.problems else 0)
