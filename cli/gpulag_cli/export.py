"""`gpulag export`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import gpulag
from gpulag_cli import options
from gpulag_cli.messages import short_errors


def export(
    context: typer.Context,
    result: options.SavedResult,
    file: Annotated[
        Path,
        Argument(
            help="Ends in .xlsx (a sheet for each table) or .gmt (gene lists).",
            readable=False,
        ),
    ],
    force: Annotated[bool, Option("--force", help="Replace the file if it exists.")] = False,
) -> None:
    """Write a result as one Excel workbook, or as gene lists."""
    with short_errors(context):
        gpulag.export(result, file, force=force)
    typer.echo(f"Wrote {file}", err=True)
