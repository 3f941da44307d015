"""What an analysis supplies to the pipeline, and what it gets from it."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from time import perf_counter
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

from gpulag.cube import Cube
from gpulag.pipeline.workers import Workers
from gpulag.preparation.prepare import Prepared
from gpulag.preparation.roles import RoleRequest
from gpulag.results.analysed import Analysed
from gpulag_backends import Array, Backend

Found = TypeVar("Found", bound=Analysed)


class Cost(NamedTuple):
    n_bytes: float
    """A lower bound on the memory."""
    work: float
    """In element-wise steps, by which `auto` chooses a back end."""


class Timings(dict[str, float]):
    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        started = perf_counter()
        yield
        self[name] = round(perf_counter() - started, 4)


@dataclass(frozen=True)
class Run:
    """One attempt at a search. If a GPU fails, there is another."""

    prepared: Prepared
    backend: Backend
    workers: Workers
    seed: int
    progress: bool
    timings: Timings
    notes: list[str]


class Analysis(ABC, Generic[Found]):
    """One method, with its own options already checked."""

    command: ClassVar[str]
    roles: RoleRequest
    """Unless it takes each column as it is, as `mine` does."""

    @abstractmethod
    def cost(self, cube: Cube) -> Cost:
        """Raise at once if the data is too small or too large for this analysis."""

    def given_errors(self, cube: Cube, inputs: list[dict[str, str]]) -> Array | None:
        """The user's own standard errors. A file of them joins `inputs`."""
        return None

    def admit(self, prepared: Prepared) -> Prepared:
        """The last step of preparation: raise if too little is left, or set more genes aside."""
        return prepared

    @abstractmethod
    def search(self, run: Run) -> tuple[Found, dict[str, Any]]:
        """The tables, with this analysis's findings in their record; and its options as used."""
