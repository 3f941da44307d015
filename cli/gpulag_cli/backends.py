"""`gpulag backends`."""

from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from gpulag_backends import Backend


def backends(
    check: Annotated[
        bool,
        typer.Option(
            "--check", help="Run each back end against NumPy, which also compiles a GPU's kernels."
        ),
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
            problems = _problems(backend)
            failed |= bool(problems)
            verdict = f". Check FAILED: {'; '.join(problems)}" if problems else ". Check passed"
        typer.echo(f"{name}: available on {backend.hardware}{verdict}")
    if failed:
        raise typer.Exit(1)


def _problems(backend: "Backend") -> list[str]:
    from gpulag.pipeline.devices import check_of
    from gpulag.simulation.self_check import TRIALS
    from gpulag_backends import PASSED, in_brief

    problems = []
    for command in TRIALS:
        check = check_of(command)
        try:
            # Only a GPU's verdict is ever looked up.
            verdict = check.find_problem(backend) if backend.name == "numpy" else check.run(backend)
        except Exception as error:  # the other analyses may still work
            verdict = in_brief(error)
        if verdict not in (None, PASSED):
            problems.append(f"in {command}, {verdict}")
    return problems
