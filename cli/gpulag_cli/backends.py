"""`gpulag backends`."""

from typing import Annotated

import typer


def backends(
    check: Annotated[
        bool, typer.Option("--check", help="Run each back end against NumPy.")
    ] = False,
) -> None:
    """List the back ends, and why one is unavailable."""
    from gpulag_backends import NAMES, BackendError, open_backend

    failed = False
    for name in NAMES:
        try:
            backend = open_backend(name)
        except BackendError as error:
            typer.echo(f"{name}: unavailable. {error}")
            continue
        verdict = ""
        if check:
            from gpulag.simulation.self_check import disagreement

            problem = disagreement(backend)
            failed |= problem is not None
            verdict = f". Check FAILED: {problem}" if problem else ". Check passed"
        typer.echo(f"{name}: available on {backend.hardware}{verdict}")
    if failed:
        raise typer.Exit(1)
