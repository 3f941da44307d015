"""`gpulag demo`."""

from pathlib import Path
from typing import Any

import typer

import gpulag
from gpulag.results.folder import check_destination
from gpulag_cli import options
from gpulag_cli.messages import short_errors

_COMMANDS = ("modules", "cluster", "mine")


def demo(
    context: typer.Context, out: options.Out = Path("gpulag-demo"), force: options.Force = False
) -> None:
    """Simulate data, run all three analyses on it, and write their reports."""
    with short_errors(context):
        for command in _COMMANDS:
            check_destination(out / "data" / command, "simulate", force=force)
            check_destination(out / command, command, force=force)
        cases: dict[str, tuple[Any, Any]] = {
            "modules": (
                gpulag.simulate(pattern="smooth", noise=0.3, cluster_times=7),
                gpulag.find_modules,
            ),
            "cluster": (
                gpulag.simulate_profiles(clusters=6),
                lambda cube: gpulag.cluster(cube, max_k=10),
            ),
            "mine": (gpulag.simulate(), gpulag.mine),
        }
        for command, (simulation, analyse) in cases.items():
            data = out / "data" / command
            simulation.save(data, force=force)
            result = analyse(gpulag.read_cube(data / "expression.tsv", data / "design.tsv"))
            result.save(out / command, force=force)
            score = gpulag.compare(result, simulation.truth).summary()
            typer.echo(f"gpulag {command}: {result.findings()[0]}\n{score}")
            typer.echo(f"Report: {out / command / 'report.html'}\n")
    typer.echo(f"The input files in {out / 'data'} show the form for your own data.")
