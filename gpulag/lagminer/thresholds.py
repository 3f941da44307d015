"""The thresholds that define a cluster."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from gpulag.errors import InputError
from gpulag.parameters import real_number, whole_number
from gpulag.wording import counted

if TYPE_CHECKING:  # the command line reads the defaults here, and must start without NumPy
    from gpulag.cube import Cube

MAX_CLUSTERS = 100_000

TOLERANCE = 1e-9
"""Keeps a value that lies exactly on a threshold from being lost to rounding."""


@dataclass(frozen=True)
class Thresholds:
    min_genes: int = 10
    min_samples: int = 3
    min_times: int = 4
    epsilon: float = 0.1
    gamma: float = 0.1
    min_diff: float = 0.0

    def __post_init__(self) -> None:
        for name in ("min_genes", "min_samples", "min_times"):
            object.__setattr__(self, name, whole_number(name, getattr(self, name), least=1))
        object.__setattr__(self, "epsilon", real_number("epsilon", self.epsilon, most=1))
        for name in ("gamma", "min_diff"):
            object.__setattr__(self, name, real_number(name, getattr(self, name)))

    @property
    def max_span(self) -> float:
        return self.epsilon + TOLERANCE

    def require_room_in(self, cube: "Cube") -> None:
        """Refuse a minimum that the data cannot meet."""
        nouns = {"min_genes": "gene", "min_samples": "sample", "min_times": "time point"}
        excesses = [
            f"`{name}` is {getattr(self, name)}, but the data has only {counted(size, noun)}."
            for (name, noun), size in zip(nouns.items(), cube.shape, strict=True)
            if getattr(self, name) > size
        ]
        if excesses:
            hints = [note for note in cube.notes if "`time`" in note]
            raise InputError(" ".join(excesses + hints))
