"""The record of a run, which becomes run.json."""

from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from time import perf_counter
from typing import Any

import numpy as np
import pandas as pd

from gpulag import __version__
from gpulag.cube import Cube
from gpulag.enrichment import Enrichment, GeneSets
from gpulag_backends import Array, Backend


class RunRecord:
    def __init__(self, command: str, cube: Cube) -> None:
        self.command, self.cube = command, cube
        self.notes = list(cube.notes)
        self.timings: dict[str, float] = {}
        self._enrichment: Enrichment | None = None
        self._more_inputs: list[dict[str, str]] = []

    def match_gene_sets(self, gene_sets: GeneSets | None, rows: Array) -> None:
        """Before the computation, so that sets with the wrong IDs waste no time."""
        if gene_sets is not None:
            analysed = (self.cube.genes[row] for row in np.sort(rows))
            self._enrichment = Enrichment.of(gene_sets, analysed, self._more_inputs)
            self.notes.append(self._enrichment.note)

    def enrich(self, members: pd.DataFrame) -> pd.DataFrame | None:
        if self._enrichment is None:
            return None
        with self.stage("enrichment"):
            return self._enrichment.test(members)

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        started = perf_counter()
        yield
        self.timings[name] = round(perf_counter() - started, 4)

    def finish(self, parameters: dict[str, Any], backend: Backend) -> dict[str, Any]:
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
            "inputs": inputs + self._more_inputs,
            "shape": list(cube.shape),
            "samples": list(cube.samples),
            "times": list(cube.times),
            "notes": self.notes,
            "timings": cube.source.get("timings", {}) | self.timings,
        }
