"""The command line: arguments and exit codes. Each command wraps the function of its name."""

import sys
from io import TextIOWrapper

import typer

from radstudy.cli.shared import app
from radstudy.runtime.discovery import import_modules
from radstudy.runtime.errors import RadstudyError
from radstudy.runtime.startup import collect_garbage_rarely


def main() -> None:
    collect_garbage_rarely()
    import_modules(__name__)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, TextIOWrapper):  # a Windows code page lacks most of Unicode
            stream.reconfigure(errors="backslashreplace")
    try:
        # On Windows, a pattern such as --series "t1*" would be swapped for the files that it fits.
        app(prog_name="radstudy", windows_expand_args=False)
    except (RadstudyError, OSError) as error:
        typer.echo(f"Error: {error}", err=True)
        sys.exit(1)
