"""The library's messages and errors, as a shell user should see them."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import typer

import gpulag


def with_flags(context: typer.Context, message: str) -> str:
    """Spell the options that a message names in backticks as this command's flags."""
    flags = {f"`{option.name}`": option.opts[0] for option in context.command.params}
    return re.sub(r"`\w+`", lambda name: flags.get(name[0], name[0]), message)


@contextmanager
def short_errors(context: typer.Context) -> Iterator[None]:
    """Exit with 2 for wrong usage and 1 for other failures, without a traceback."""
    try:
        yield
    except (gpulag.GpulagError, gpulag.BackendError, MemoryError) as error:
        message = str(error)
        if isinstance(error, MemoryError):
            message = f"out of memory: use fewer genes, samples or threads. {message}"
        typer.echo(f"Error: {with_flags(context, message)}", err=True)
        raise typer.Exit(2 if isinstance(error, gpulag.ParameterError) else 1) from error
