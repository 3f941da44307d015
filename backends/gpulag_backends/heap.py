"""Room for temporaries on glibc's heap, made without changing any of the allocator's settings.

glibc returns the free top of a thread's heap to the system, so each tile's temporaries would be
mapped afresh, which costs as much as the arithmetic. Free space below a live block is kept, and is
used first. So we take a run of blocks, and hold on to the highest until the work is done.
"""

import ctypes
import sys
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager

# Blocks of 128 KiB or more would be mapped apart from the heap.
_BLOCK_BYTES = 120 << 10
# Enough for a formula's temporaries. Pages that are never written take no memory.
_ROOM_BYTES = 24 << 20

_this_thread = threading.local()


class _Room:
    """It lasts as long as this object does."""

    def __init__(self) -> None:
        if sys.platform == "linux":
            taken = (_libc.malloc(_BLOCK_BYTES) for _ in range(_ROOM_BYTES // _BLOCK_BYTES))
            blocks = sorted(filter(None, taken))
            weakref.finalize(self, _libc.free, blocks.pop() if blocks else None)
            for block in blocks:
                _libc.free(block)


if sys.platform == "linux":
    # PyDLL keeps the GIL, for which threads would otherwise queue after each call.
    _libc = ctypes.PyDLL(None)
    _libc.malloc.argtypes, _libc.malloc.restype = [ctypes.c_size_t], ctypes.c_void_p
    _libc.free.argtypes, _libc.free.restype = [ctypes.c_void_p], None


def keep_room() -> None:
    """Until this thread ends."""
    _this_thread.room = _Room()


@contextmanager
def room_for_temporaries() -> Iterator[None]:
    if hasattr(_this_thread, "room"):
        yield
        return
    keep_room()
    try:
        yield
    finally:
        del _this_thread.room
