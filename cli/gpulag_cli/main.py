"""The command-line application. Commands import NumPy and pandas only once they run."""

import atexit
import gc
import io
import signal
import sys
from typing import Annotated

import typer

import gpulag
from gpulag.pipeline.allocator import reuse_freed_memory
from gpulag.results.interrupts import handled_by
from gpulag_cli.apply import apply
from gpulag_cli.backends import backends
from gpulag_cli.cluster import cluster
from gpulag_cli.compare import compare
from gpulag_cli.demo import demo
from gpulag_cli.export import export
from gpulag_cli.inspect import inspect
from gpulag_cli.mine import mine
from gpulag_cli.modules import modules
from gpulag_cli.simulate import simulate
from gpulag_cli.timing import timing

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
_ANALYSES = timing, modules, cluster, mine
for command in (demo, inspect, *_ANALYSES, export, apply, compare, simulate, backends):
    app.command()(command)


def _print_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"gpulag {gpulag.__version__}")
        raise typer.Exit


@app.callback()
def main(
    context: typer.Context,
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Find co-regulated genes, with time lags, in expression data."""
    reuse_freed_memory()
    # By default the collector would search all that the imports make, hundreds of times.
    gc.set_threshold(100_000)
    # And once more as the process ends, which takes a third of a second after a large result.
    atexit.register(gc.freeze)
    # A KeyboardInterrupt would wait for the jobs that threads have begun. Saving tidies up itself.
    context.with_resource(handled_by(signal.SIG_DFL, in_place_of=signal.default_int_handler))
    # A sample name that the console cannot show must not fail a finished run.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
