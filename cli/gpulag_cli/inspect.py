"""`gpulag inspect`."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

import gpulag
from gpulag_cli import options
from gpulag_cli.messages import short_errors, with_flags


@options.with_groups
def inspect(
    context: typer.Context,
    reading: options.Reading,
    preparing: options.Preparing,
    write_design: Annotated[
        Path | None,
        Option(help="Write the best reading of the columns as a sheet to correct.", metavar="FILE"),
    ] = None,
    force: Annotated[bool, Option("--force", help="Replace that file if it exists.")] = False,
    threads: options.Threads = None,
) -> None:
    """Show what an analysis would read and do, and run none."""
    with short_errors(context):
        given: dict[str, Any] = reading.keywords() | vars(preparing) | {"force": force}
        found = gpulag.inspect(reading.data, threads=threads, write_design=write_design, **given)
        typer.echo(with_flags(context, found.summary()))
        if write_design:
            if found.design.iloc[:, 0].duplicated().any():
                typer.echo("\nThe sheet gives one time 0 to several samples.")
            typer.echo(
                f"\nWrote {write_design}. It has a row for each column to use. Check each row, "
                "correct it, and give the file as --design."
            )
        elif found.error:
            raise found.error
