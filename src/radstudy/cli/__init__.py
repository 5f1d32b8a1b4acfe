"""The command line: arguments and exit codes."""

import sys
from io import TextIOWrapper

import typer

from radstudy.cli.commands import app
from radstudy.runtime.errors import RadstudyError
from radstudy.runtime.startup import collect_garbage_rarely


def main() -> None:
    collect_garbage_rarely()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, TextIOWrapper):  # a Windows code page lacks most of Unicode
            stream.reconfigure(errors="backslashreplace")
    try:
        # On Windows, a pattern such as --series "t1*" would be swapped for the files that it fits.
        app(prog_name="radstudy", windows_expand_args=False)
    except (RadstudyError, OSError) as error:
        typer.echo(f"Error: {error}", err=True)
        sys.exit(1)
