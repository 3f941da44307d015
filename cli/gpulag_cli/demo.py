"""`gpulag demo`."""

from pathlib import Path

import typer

import gpulag
from gpulag.results.folder import check_destination
from gpulag_cli import options
from gpulag_cli.messages import short_errors

_ANALYSES = {"timing": "time_genes", "modules": "find_modules", "cluster": "cluster"}


def demo(
    context: typer.Context, out: options.Out = Path("gpulag-demo"), force: options.Force = False
) -> None:
    """Invent an RNA-seq experiment, analyse it, and write the reports."""
    data = out / "data"
    with short_errors(context):
        check_destination(data, "simulate", force=force)
        for command in _ANALYSES:
            check_destination(out / command, command, force=force)
        gpulag.simulate_experiment().save(data, force=force)
        cube = gpulag.read_cube(data / "counts.tsv", data / "design.tsv")
        typer.echo(f"An invented experiment is in {data}.")
        typer.echo("\n".join(cube.describe(over_time=True)))
        for command, function in _ANALYSES.items():
            result = getattr(gpulag, function)(cube, gene_sets=data / "gene_sets.gmt")
            result.save(out / command, force=force)
            typer.echo(f"\ngpulag {command}: {result.findings()[0]}")
            typer.echo(f"Open {out / command / 'report.html'}")
