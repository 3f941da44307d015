"""The record of a run, which becomes run.json."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from hashlib import sha256
from time import perf_counter
from typing import Any, TypeVar

import numpy as np

from gpulag import __version__
from gpulag.cube import Cube
from gpulag.pipeline.enrichment import Enrichment, GeneSets
from gpulag.results.clustering import Clustering
from gpulag.results.lagged import Result
from gpulag.results.measured import Measured
from gpulag_backends import Array, Backend

_Found = TypeVar("_Found", Result, Clustering)


class RunRecord:
    def __init__(self, command: str, cube: Cube) -> None:
        self.command, self.cube = command, cube
        self.notes = list(cube.notes)
        self.timings: dict[str, float] = {}
        self._enrichment: Enrichment | None = None
        self.more_inputs: list[dict[str, str]] = []

    def match_gene_sets(self, gene_sets: GeneSets | None, rows: Array) -> None:
        """Before the computation, so that sets with the wrong IDs waste no time."""
        if gene_sets is not None:
            analysed = (self.cube.genes[row] for row in np.sort(rows))
            self._enrichment = Enrichment.of(gene_sets, analysed, self.more_inputs)
            self.notes.append(self._enrichment.note)

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        started = perf_counter()
        yield
        self.timings[name] = round(perf_counter() - started, 4)

    def finish(
        self,
        result: _Found,
        measured: Measured,
        parameters: dict[str, Any],
        findings: dict[str, Any],
        backend: Backend,
    ) -> _Found:
        """The result with its enrichment, the values for its figures, and this record."""
        enrichment = None
        if self._enrichment is not None:
            with self.stage("enrichment"):
                members = result.members if isinstance(result, Result) else result.genes
                enrichment = self._enrichment.test(members)
        run = result.run | self._entries(parameters, backend) | findings
        return replace(result, enrichment=enrichment, measured=measured, run=run)

    def _entries(self, parameters: dict[str, Any], backend: Backend) -> dict[str, Any]:
        cube = self.cube
        inputs = cube.source.get("inputs") or [
            {"name": "array", "sha256": sha256(np.ascontiguousarray(cube.columns).data).hexdigest()}
        ]
        return {
            "version": __version__,
            "command": self.command,
            "parameters": parameters
            | cube.source.get("options", {})
            | {"threads": backend.threads},
            "backend": backend.name,
            "backend_reason": backend.reason,
            "hardware": backend.hardware,
            "inputs": inputs + self.more_inputs,
            "shape": list(cube.shape),
            "samples": list(cube.samples),
            "times": list(cube.times),
            "notes": self.notes,
            "timings": cube.source.get("timings", {}) | self.timings,
        }
