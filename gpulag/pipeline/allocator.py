"""Tuning glibc's allocator, only in a process that is ours: the command's, or a worker's."""

import ctypes
import sys
from functools import cache

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


@cache
def reuse_freed_memory() -> None:
    """Else glibc maps fresh pages for every temporary, which costs more than the arithmetic.

    It can reach these settings by itself, but not in a Dask worker, which starts with others.
    They hold for the whole process, and cannot be undone.
    """
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        mallopt(_M_TRIM_THRESHOLD, 64 << 20)
