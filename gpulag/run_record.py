"""The record of a run, which becomes run.json."""

from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from time import perf_counter
from typing import Any

import numpy as np

from gpulag import __version__
from gpulag.cube import Cube
from gpulag_backends import Backend


class RunRecord:
    def __init__(self, command: str, cube: Cube) -> None:
        self.command, self.cube = command, cube
        self.notes = list(cube.notes)
        self.timings: dict[str, float] = {}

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
            "inputs": inputs,
            "shape": list(cube.shape),
            "samples": list(cube.samples),
            "times": list(cube.times),
            "notes": self.notes,
            "timings": cube.source.get("timings", {}) | self.timings,
        }
