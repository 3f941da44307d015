"""The contract between numerical code and a back end."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

from gpulag_backends.heap import keep_room

# The Array API has no static type that NumPy and CuPy arrays both satisfy.
Array: TypeAlias = Any

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")
Formula = TypeVar("Formula", bound=Callable[..., Any])

_FEWEST_TILES_FOR_THREADS = 6


@dataclass(frozen=True)
class Backend(ABC):
    """An Array API namespace on one device, with the operations that the standard lacks."""

    name: str
    xp: Any
    device: Any
    hardware: str
    tile_bytes: int
    """The size to aim for in each temporary array of an element-wise formula."""
    threads: int = 1
    cpu_threads: int | None = None
    """What the user allows for work on the CPU, beside a device or in its place."""
    reason: str = "requested"
    note: str | None = None
    """For the user, if this back end stands in for a GPU that let them down."""
    software: str = ""
    """The versions and settings that decide what a device computes."""
    serial: str = ""
    kernel_cache: Path | None = None
    """Where compiled kernels are kept, if the device needs any."""
    steps_between_waits: int = 3
    """How many steps of a loop to queue before the host asks whether it may stop."""
    _fused: dict[Any, Callable[..., Any]] = field(default_factory=dict, repr=False, compare=False)

    @abstractmethod
    def to_host(self, array: Array) -> Array:
        """Return `array` as a NumPy array."""

    def to_device(self, array: Array) -> Array:
        return self.xp.asarray(array, device=self.device)

    def fuse(self, formula: Formula) -> Formula:
        """Make one kernel of an element-wise formula, which may use operators and `self.xp`."""
        return formula

    def fused(self, formula: Callable[..., Any], *operands: Array | float) -> Any:
        """`formula(xp, *operands)` as one kernel, which is traced only the first time."""
        if formula not in self._fused:
            self._fused[formula] = self.fuse(partial(formula, self.xp))
        return self._fused[formula](*operands)

    def arange(self, stop: int) -> Array:
        return self.xp.arange(stop, dtype=self.xp.int64, device=self.device)

    def take(self, values: Array, positions: Array) -> Array:
        """A flat array's values at `positions`, which have any shape and are all in range."""
        flat = self.xp.take(values, self.xp.reshape(positions, (-1,)))
        return self.xp.reshape(flat, positions.shape)

    def bincount(self, keys: Array, size: int) -> Array:
        """Count how often each of `0 ... size - 1` occurs in `keys`."""
        # CuPy's `bincount` would wait twice, to check the range of the keys.
        counts = self.xp.zeros(size, dtype=self.xp.int64, device=self.device)
        self.xp.add.at(counts, keys, 1)
        return counts

    def count_rows(self, flags: Array) -> Array:
        """Count the true rows in each column, without widening every flag to 64 bits."""
        xp = self.xp
        dtype = xp.uint8 if flags.shape[0] < 256 else xp.int32
        return xp.sum(flags.view(xp.uint8), axis=0, dtype=dtype)

    def lowest_row(self, values: Array) -> Array:
        """`argmin` down each column."""
        return self.xp.argmin(values, axis=0)

    def is_own_memory_error(self, error: Exception) -> bool:
        """Whether a device ran out, and not the host."""
        return False

    def release_memory(self) -> None:
        """Hand back what the device keeps for reuse."""
        return

    def own_threads_only(self) -> AbstractContextManager[object]:
        """While open, matrix products start no threads, which would change their rounding."""
        return nullcontext()

    def tiles(self, count: int, bytes_each: int) -> list[slice]:
        """Split `count` items into tiles. There is always one, so results can be joined."""
        step = max(1, self.tile_bytes // max(1, bytes_each))
        return [slice(at, min(at + step, count)) for at in range(0, max(count, 1), step)]

    def ahead(self, items: Iterator[Item]) -> Iterator[Item]:
        """On a device, work on the next few items while the host deals with the last."""
        return items

    def map_tiles(self, task: Callable[[slice], Outcome], tiles: list[slice]) -> Iterator[Outcome]:
        """`map` for one quick pass, in which a few tiles would not repay starting threads."""
        return (
            self.map(task, tiles) if len(tiles) >= _FEWEST_TILES_FOR_THREADS else map(task, tiles)
        )

    def map(
        self, task: Callable[[Item], Outcome], items: Iterable[Item]
    ) -> Generator[Outcome, None, None]:
        """Run `task` on the threads and yield outcomes in order, only a few items ahead."""
        if self.threads == 1:
            yield from map(task, items)
            return
        pool = ThreadPoolExecutor(self.threads, initializer=keep_room)
        running: deque[Future[Outcome]] = deque()
        try:
            for item in items:
                running.append(pool.submit(task, item))
                if len(running) > 2 * self.threads:
                    yield running.popleft().result()
            while running:
                yield running.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)
