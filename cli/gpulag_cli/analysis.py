"""What every analysis command does before and after its own work."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

import gpulag
from gpulag.pipeline.dask_cluster import connected
from gpulag.results.folder import check_destination
from gpulag.wording import counted, listed
from gpulag_cli.messages import with_flags

if TYPE_CHECKING:
    from gpulag.results.tables import Tables


@dataclass(frozen=True)
class Analysis:
    context: typer.Context
    out: Path
    force: bool
    quiet: bool
    _said: set[str] = field(default_factory=set)

    @property
    def shows_progress(self) -> bool:
        return not self.quiet and sys.stderr.isatty()

    @contextmanager
    def connect(self, address: str | None) -> Iterator[Any]:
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

    def read(
        self, data: Path, design: Path | None, by: list[str] | None, time: str, label: str | None
    ) -> "gpulag.Cube":
        command = str(self.context.command.name)
        check_destination(self.out, command, force=self.force)
        is_lagged = command != "cluster"
        cube = gpulag.read_cube(
            data, design, by=by or "condition", time=time, time_label=label, aligned=is_lagged
        )
        if is_lagged:
            self._say("Read {:,} x {:,} x {:,} genes, samples and times.".format(*cube.shape))
            self._say(f"Samples: {listed(cube.samples, most=16)}")
            self._say(f"Times: {listed(cube.times, most=16)}")
        else:
            self._say(f"Read {len(cube.genes):,} x {len(cube.conditions):,} genes and conditions.")
            self._say(f"Conditions: {listed(cube.conditions, most=24)}")
        for note in cube.notes:
            if is_lagged or note not in cube.lag_notes:
                self._say(note)
        return cube

    def finish(self, result: "Tables", *, report: bool) -> None:
        result.save(self.out, force=self.force, report=report)
        for note in result.run["notes"]:
            self._say(note)
        self._say("Back end: {backend} on {hardware} ({backend_reason}).".format(**result.run))
        self._say(f"Wrote {self.out}" + f". Open {self.out / 'report.html'}" * report)
        typer.echo(with_flags(self.context, result.summary()))

    def _say(self, message: str) -> None:
        if not self.quiet and message not in self._said:
            self._said.add(message)
            typer.echo(with_flags(self.context, message), err=True)
