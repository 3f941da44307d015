"""`gpulag compare`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import gpulag
from gpulag_cli.messages import short_errors

Side = Annotated[
    Path, Argument(help="A result folder, or a table of genes and their labels.", readable=False)
]


def compare(
    context: typer.Context,
    first: Side,
    second: Side,
    column: Annotated[
        str | None,
        Option(
            help="A table's column of labels.  [default: cluster, class, label, group or module]"
        ),
    ] = None,
) -> None:
    """Measure how far two clusterings agree, by the adjusted Rand index."""
    with short_errors(context):
        typer.echo(gpulag.compare(first, second, column=column).summary())
