"""The back end of an analysis: under `auto`, a GPU is checked first and left if it fails."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

import gpulag
from gpulag.errors import GpulagError
from gpulag_backends import Backend, Check, choose_backend, with_fallback

Outcome = TypeVar("Outcome")


def check_of(command: str | None) -> Check:
    """Each analysis has its own, so that a first run compiles only the kernels that it needs."""
    return Check(f"gpulag {gpulag.__version__} {command or 'all'}", partial(_problem, command))


def _problem(command: str | None, backend: Backend) -> str | None:
    # The check runs whole analyses, as a user would, so it is called by its public name.
    return gpulag.check_backend(backend, command)


def backend_for(
    command: str | None, request: str | Backend, *, work: float, threads: int | None
) -> Backend:
    return choose_backend(request, work=work, threads=threads, check=check_of(command))


def run_on(backend: Backend, task: Callable[[Backend], Outcome]) -> Outcome:
    return with_fallback(backend, task, refusals=GpulagError)
