"""The thresholds that define a cluster."""

from dataclasses import dataclass

from gpulag.parameters import real_number, whole_number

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
