"""The command-line application. Commands import NumPy and pandas only once they run."""

import io
import sys
from typing import Annotated

import typer

import gpulag
from gpulag_cli.backends import backends
from gpulag_cli.cluster import cluster
from gpulag_cli.compare import compare
from gpulag_cli.demo import demo
from gpulag_cli.mine import mine
from gpulag_cli.modules import modules
from gpulag_cli.simulate import simulate

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for command in (demo, modules, cluster, mine, compare, simulate, backends):
    app.command()(command)


def _print_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"gpulag {gpulag.__version__}")
        raise typer.Exit


@app.callback()
def main(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Find co-regulated genes, with time lags, in expression data."""
    # A sample name that the console cannot show must not fail a finished run.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
