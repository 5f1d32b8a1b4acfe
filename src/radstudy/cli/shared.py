"""The application, and the arguments and output that its commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperGroup

import radstudy
from radstudy.runtime.errors import RadstudyError

if TYPE_CHECKING:
    from radstudy.study.reporting.outputs import StudyResults

_ORDER = "demo init check run extract maps predict validate adapt convert preprocess segment"


class _InOrderOfUse(TyperGroup):
    def list_commands(self, ctx: Any) -> list[str]:
        return sorted(self.commands, key=_ORDER.split().index)


app = typer.Typer(
    cls=_InOrderOfUse,
    help=radstudy.__doc__,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

StudyFile = Annotated[Path, typer.Argument(help="The study file (TOML).")]
ModelFile = Annotated[Path, typer.Argument(help="A locked model (model.radstudy).")]
OutputFolder = Annotated[Path, typer.Option("--output", "-o", help="The folder to write into.")]
OutputTable = Annotated[
    Path, typer.Option("--output", "-o", help="The file to write: .csv or .csv.gz.")
]
Jobs = Annotated[int | None, typer.Option(min=1, help="Worker processes; by default one a core.")]
NoCache = Annotated[bool, typer.Option("--no-cache", help="Neither read nor write the cache.")]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="A Dask scheduler to work on.")
]


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"radstudy {radstudy.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    pass


def whole_numbers(text: str, option: str) -> list[int]:
    try:
        return [int(part) for part in text.split(",")]
    except ValueError:
        raise RadstudyError(
            f"{option} takes whole numbers with commas between, not '{text}'"
        ) from None


def summarise(results: "StudyResults") -> None:
    row = results.headline
    typer.echo(
        f"{row['metric']} {row['estimate']:.3f} (95% CI {row['low']:.3f} to {row['high']:.3f})"
    )
    for warning in results.warnings:
        typer.echo(f"Warning: {warning}")
    typer.echo(f"Report: {results.report}")
