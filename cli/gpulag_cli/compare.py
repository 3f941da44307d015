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
            help="A table's column of labels, or tight_cluster for a result's tight clusters.  "
            "[default: cluster, class, label, group or module]"
        ),
    ] = None,
) -> None:
    """Score how far two results agree, or a result and a truth."""
    with short_errors(context):
        typer.echo(gpulag.compare(first, second, column=column).summary())
