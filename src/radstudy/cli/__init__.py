"""The command line: arguments and exit codes. Each command wraps the function of its name."""

import sys

import typer

from radstudy.cli.shared import app
from radstudy.runtime.discovery import import_modules
from radstudy.runtime.errors import RadstudyError
from radstudy.runtime.startup import collect_garbage_rarely


def main() -> None:
    collect_garbage_rarely()
    import_modules(__name__)
    try:
        app(prog_name="radstudy")
    except (RadstudyError, OSError) as error:
        typer.echo(f"Error: {error}", err=True)
        sys.exit(1)
