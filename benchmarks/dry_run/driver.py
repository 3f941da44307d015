"""An H100 that only keeps count, in place of CUDA's driver and libraries.

This reaches into CuPy, so the `dry-run` extra pins its version.
"""

import ctypes
import os
import sys
from collections import Counter
from types import ModuleType
from typing import NamedTuple

from dry_run.cython_exports import replace_export

MEMORY_BYTES = 80 << 30
# By CUDA's numbers: threads in a block, shared memory, warp, multiprocessors, and sm_90.
ATTRIBUTES = {1: 1024, 8: 48 << 10, 10: 32, 16: 132, 75: 9, 76: 0}
# Far above any address of the host, so that an address tells where a copy goes.
FIRST_ADDRESS = 1 << 60
ALIGNMENT = 512
MOST_BLOCKS_ACROSS = 65_535

ANSWERS = {
    "getDevice": 0,
    "getDeviceCount": 1,
    "getDeviceProperties": {"name": b"dry run", "warpSize": ATTRIBUTES[10]},
    "driverGetVersion": 12090,
    "runtimeGetVersion": 12090,
    "memGetInfo": (MEMORY_BYTES, MEMORY_BYTES),
    "pointerGetMemoryType": 0,
    "streamIsCapturing": 0,
    "eventCreate": 1,
    "eventCreateWithFlags": 1,
    "eventQuery": 0,
}
IGNORED = (
    *("_ensure_context", "setDevice", "free", "deviceSynchronize", "streamSynchronize"),
    *("eventRecord", "eventSynchronize", "eventDestroy"),
)


class Kernel(NamedTuple):
    name: str
    source: str
    options: tuple


class Card:
    def __init__(self):
        self.counts = Counter()
        self.kernels = []
        self.launched = set()
        self.bad_launches = set()
        self.reply = 0
        """What the host reads, when CuPy asks the device for the size of a result."""
        self._compiled, self._pinned = None, {}
        self._next_address = FIRST_ADDRESS

    def allocate(self, size, *_):
        address = self._next_address
        self._next_address += (size // ALIGNMENT + 1) * ALIGNMENT
        return address

    def pin(self, size, *_):
        buffer = (ctypes.c_char * size)()
        self._pinned[ctypes.addressof(buffer)] = buffer
        return ctypes.addressof(buffer)

    def unpin(self, address, *_):
        del self._pinned[address]

    def copy(self, target, source, size, *_):
        if target < FIRST_ADDRESS:
            self.counts.update(waits=1, bytes_to_host=size)
            if size <= 8:
                ctypes.memmove(target, self.reply.to_bytes(8, sys.byteorder), size)
        elif source < FIRST_ADDRESS:
            self.counts.update(uploads=1, bytes_to_device=size)
        else:
            self.queue()

    def queue(self, *_, **__):
        """Work that needs no compiling: a fill, a copy, or a call into CUDA's libraries."""
        self.counts["launches"] += 1

    def compile(self, source, options=(), *, name_expressions=None, **_):
        from cupy.cuda.function import Module

        self._compiled, module = (source, tuple(options)), Module()
        module._set_mapping({name: name for name in name_expressions or ()})
        return module

    def look_up(self, _module, name, *_):
        """CuPy asks for a kernel straight after compiling it."""
        self.kernels.append(Kernel(name, *self._compiled))
        return len(self.kernels)

    def launch(self, handle, *sizes):
        kernel, grid, (x, y, z) = self.kernels[handle - 1], sizes[:3], sizes[3:6]
        self.queue()
        self.launched.add(kernel)
        if (
            min(grid) < 1
            or max(grid[1:]) > MOST_BLOCKS_ACROSS
            or not 0 < x * y * z <= ATTRIBUTES[1]
        ):
            self.bad_launches.add(kernel.name)


CARD = Card()


class _Library(ModuleType):
    """cuBLAS or cuSOLVER, in which every routine does nothing."""

    def __getattr__(self, name):
        if name.startswith("__"):
            raise AttributeError(name)
        if name.isupper():
            return 0
        is_query = name.startswith(("create", "destroy", "get", "set", "check")) or "Size" in name
        return (lambda *_: 1) if is_query else CARD.queue


def install():
    if "cupy" in sys.modules:
        raise RuntimeError("the dry run must start before CuPy is imported")
    # CUB is linked to a runtime of its own, which must not reach a real card with these addresses.
    os.environ["CUDA_VISIBLE_DEVICES"] = ""
    _replace_runtime()
    _replace_libraries()


def _replace_runtime():
    from cupy_backends.cuda.api import driver, runtime

    constants = ANSWERS | dict.fromkeys(IGNORED)
    functions = {name: lambda *_, value=value: value for name, value in constants.items()}
    functions |= {"malloc": CARD.allocate, "hostAlloc": CARD.pin, "freeHost": CARD.unpin}
    functions |= dict.fromkeys(("memcpy", "memcpyAsync"), CARD.copy)
    functions |= dict.fromkeys(("memset", "memsetAsync"), CARD.queue)
    functions["deviceGetAttribute"] = lambda number, *_: ATTRIBUTES.get(number, 0)
    for name, function in functions.items():
        replace_export(runtime, name, function)
    replace_export(driver, "moduleGetFunction", CARD.look_up)
    replace_export(driver, "launchKernel", CARD.launch)
    replace_export(driver, "funcGetAttribute", lambda *_: ATTRIBUTES[1])


def _replace_libraries():
    from cupy_backends.cuda import libs

    for name in ("cublas", "cusolver"):
        setattr(libs, name, sys.modules.setdefault(f"{libs.__name__}.{name}", _Library(name)))
    sys.modules["cupyx.cusolver"] = libs.cusolver
    import cupyx
    from cupy._core import new_fusion
    from cupy.cuda import compiler, cub, thrust

    cupyx.cusolver, libs.cusolver.syevj = libs.cusolver, _batched_eigh
    new_fusion.Fusion = _refuse_second_tracer
    compiler._compile_module_with_cache = CARD.compile
    thrust.sort = thrust.argsort = thrust.lexsort = CARD.queue
    cub.cub_reduction, cub.cub_scan = map(_counted, (cub.cub_reduction, cub.cub_scan))


def _batched_eigh(matrices, *_):
    import cupy

    CARD.queue()
    return cupy.empty(matrices.shape[:-1], matrices.dtype), cupy.empty_like(matrices)


def _counted(routine):
    def run(*args, **options):
        outcome = routine(*args, **options)
        if outcome is not None:  # else CUB declined, and CuPy writes a kernel
            CARD.queue()
        return outcome

    return run


def _refuse_second_tracer(formula, *_):
    """`cupy.fuse` would quietly try a tracer whose kernels wait for each other across the grid."""
    raise TypeError(f"cupy.fuse cannot make one plain kernel of {formula}")
