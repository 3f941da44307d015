"""The GPU back end. CuPy is imported only when it is opened."""

import os
import re
from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path
from typing import Self, cast

from array_api_compat import is_cupy_array

from gpulag_backends.base import Array, Backend, Formula, Item

# A formula holds a few dozen temporaries at once, beside the cube and the memory pool's slack.
_TILES_IN_MEMORY = 128
_KERNEL_CACHE = "~/.cupy/kernel_cache"
_ITEMS_AHEAD = 3
# CuPy's pool has its own error. Thrust, cuBLAS, the driver and the runtime each have a message.
_OUT_OF_MEMORY = ("bad_alloc", "ALLOC_FAILED", "OUT_OF_MEMORY", "cudaErrorMemoryAllocation")


class CupyBackend(Backend):
    @classmethod
    def open(cls, cpu_threads: int | None = None) -> Self:
        import cupy

        device = cupy.cuda.Device()
        # Importing succeeds with no driver, compiler or cuBLAS: run a product and a kernel.
        ones = cupy.ones((2, 2), dtype=cupy.float32)
        float((ones @ ones).sum())
        import array_api_compat.cupy as xp

        _, total_bytes = device.mem_info
        runtime = cupy.cuda.runtime
        card = runtime.getDeviceProperties(device.id)
        versions = cupy.__version__, runtime.runtimeGetVersion(), runtime.driverGetVersion()
        return cls(
            name="cupy",
            xp=xp,
            device=device,
            hardware=f"{card['name'].decode()}, {total_bytes / 2**30:.0f} GiB",
            # Not by what is free, which would change the order of sums from run to run.
            tile_bytes=total_bytes // _TILES_IN_MEMORY,
            cpu_threads=cpu_threads,
            software=repr((*versions, os.environ.get("CUPY_TF32"))),
            serial=repr(card.get("uuid")),
            kernel_cache=Path(os.environ.get("CUPY_CACHE_DIR") or _KERNEL_CACHE).expanduser(),
        )

    def to_host(self, array: Array) -> Array:
        return array.get()

    def fuse(self, formula: Formula) -> Formula:
        import cupy

        # CUDA takes no name such as "<lambda>", and a `partial` has none.
        name = re.sub(r"\W", "", getattr(formula, "func", formula).__name__)
        return cast(Formula, cupy.fuse(kernel_name=f"gpulag_{name.lstrip('_')}")(formula))

    def ahead(self, items: Iterator[Item]) -> Iterator[Item]:
        # The current device is each thread's own.
        pool = ThreadPoolExecutor(1, initializer=self.device.use)
        try:
            coming = deque(pool.submit(list, islice(items, 1)) for _ in range(_ITEMS_AHEAD))
            while following := coming.popleft().result():
                coming.append(pool.submit(list, islice(items, 1)))
                yield from following
        finally:
            pool.shutdown(cancel_futures=True)

    def is_own_memory_error(self, error: Exception) -> bool:
        is_from_pool = type(error).__name__ == "OutOfMemoryError"
        return is_from_pool or any(sign in str(error) for sign in _OUT_OF_MEMORY)

    def release_memory(self) -> None:
        import cupy

        cupy.get_default_memory_pool().free_all_blocks()


def to_numpy(array: Array) -> Array:
    """Bring a user's CuPy array to the host. Anything else is returned as it is."""
    return array.get() if is_cupy_array(array) else array
