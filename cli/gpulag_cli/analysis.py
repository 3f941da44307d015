"""What every analysis command does before and after its own work."""

import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import typer

import gpulag
from gpulag.pipeline.dask_cluster import connected
from gpulag.results.folder import check_destination
from gpulag.wording import counted
from gpulag_cli.command_line import command_line
from gpulag_cli.messages import short_errors, with_flags
from gpulag_cli.options import Preparing, Reading, Running, Writing

if TYPE_CHECKING:
    from gpulag.results.analysed import Analysed


@dataclass(frozen=True)
class Job:
    context: typer.Context
    reading: Reading
    preparing: Preparing
    running: Running
    writing: Writing

    def run(
        self,
        analyse: Callable[..., "Analysed"],
        *,
        over_time: bool,
        aligned: bool,
        scheduler: str | None = None,
        **own: Any,
    ) -> None:
        """`over_time` shows the design as samples and times, and `aligned` demands one clock."""
        out, force, report = self.writing.out, self.writing.force, not self.writing.no_report
        with short_errors(self.context), self._connect(scheduler) as client:
            check_destination(out, str(self.context.command.name), force=force)
            reading: dict[str, Any] = self.reading.keywords() | {"threads": self.running.threads}
            cube = gpulag.read_cube(self.reading.data, **reading, aligned=aligned)
            self._say(*cube.describe(over_time=over_time))
            shared = vars(self.preparing) | vars(self.running)
            shared["backend"] = self.running.backend.value
            shared["progress"] = not self.writing.quiet and sys.stderr.isatty()
            result = analyse(cube, **own, **shared, **({"scheduler": client} if scheduler else {}))
            given = vars(self.reading) | shared | vars(self.writing) | own
            result.run["command_line"] = command_line(self.context, given)
            result.save(out, force=force, report=report)
        self._say(
            *result.run["notes"],
            "Back end: {backend} on {hardware} ({backend_reason}).".format(**result.run),
            f"Wrote {out}" + f". Open {out / 'report.html'}" * report,
        )
        typer.echo(with_flags(self.context, result.summary()))

    @contextmanager
    def _connect(self, address: str | None) -> Iterator[Any]:
        """Before the data is read, so that a wrong address costs no time."""
        if address is None:
            yield None
            return
        # On losing the scheduler, Dask logs tracebacks where our own message is enough.
        logging.disable(logging.ERROR)
        with connected(address) as client:
            count = len(client.nthreads())
            waiting = "" if count else " yet. Jobs will wait until some join"
            self._say(f"The scheduler has {counted(count, 'worker')}{waiting}.")
            yield client

    @cached_property
    def _said(self) -> set[str]:
        return set()

    def _say(self, *messages: str) -> None:
        for message in messages:
            if not self.writing.quiet and message not in self._said:
                self._said.add(message)
                typer.echo(with_flags(self.context, message), err=True)
