"""Refusing, at once, a job that is beyond the limits or cannot fit in memory."""

import sys
from contextlib import suppress
from pathlib import Path

from gpulag.errors import TooLargeError

MOST_GENES = 5_000_000
MOST_COLUMNS = 20_000
MOST_PACKED_ROWS = 30_000_000
# Tables pack to about a third, and those that are nearly all zeros to a hundredth.
MOST_PACKING = 200
MOST_EMPTY_CELLS = 2_000_000

# Smaller needs are not worth the question.
_SURELY_FITS = 50e6
_SURELY_QUICK = 2 << 20
_BYTES_PER_VALUE_READ = 16
# A file is held as bytes, as text, and as values.
_COPIES_OF_A_FILE = 3
_RESERVED_BY_THREADS = 200_000_000
_CONTAINER = Path("/sys/fs/cgroup")


def require_size(what: str, n_genes: int, n_columns: int, *, is_made: bool = False) -> None:
    """For a table that is about to be made, or already is."""
    size = f"{what} has {n_genes:,} genes and {n_columns:,} columns"
    if n_genes > MOST_GENES or n_columns > MOST_COLUMNS:
        raise TooLargeError(
            f"{size}, but the limits are {MOST_GENES:,} and {MOST_COLUMNS:,}. "
            "Leave some out or, for single cells, first sum the cells of each sample and time."
        )
    if not is_made:
        require_memory(
            f"{size}, which", _BYTES_PER_VALUE_READ * n_genes * n_columns, "genes or columns"
        )


def require_readable(name: str, size: int, unpacked: int = 0, rows: float = 0) -> None:
    """For a file of `size` bytes and, if it is packed, what is known so far of its content."""
    if rows > MOST_PACKED_ROWS or unpacked > max(_SURELY_QUICK, MOST_PACKING * size):
        raise TooLargeError(
            f"{name} unpacks to more than {MOST_PACKED_ROWS:,} rows or {MOST_PACKING} times "
            "its size, which are the limits. If it is really that large, save it as plain text."
        )
    require_memory(f"reading {name}", _COPIES_OF_A_FILE * max(size, unpacked), "genes or columns")


def require_at_most(command: str, count: int, most: int, what: str) -> None:
    if count > most:
        raise TooLargeError(
            f"the data has {count:,} {what}, but {command} takes {most:,} at most. Use fewer."
        )


def require_memory(subject: str, n_bytes: float, reduce: str) -> None:
    if n_bytes > _SURELY_FITS and n_bytes > (free := free_memory()):
        raise TooLargeError(
            f"{subject} needs about {n_bytes / 1e9:.2f} GB of memory, "
            f"but {max(free, 0) / 1e9:.2f} GB is available. Use fewer {reduce}."
        )


def free_memory() -> int:
    """The least that the machine, a container, or a limit on this process leaves."""
    import psutil

    used = psutil.Process().memory_info()
    free = [psutil.virtual_memory().available + psutil.swap_memory().free]
    if sys.platform == "linux":
        import resource

        for kind, taken in (
            (resource.RLIMIT_AS, used.vms + _RESERVED_BY_THREADS),
            (resource.RLIMIT_DATA, used.data),
        ):
            if (limit := resource.getrlimit(kind)[0]) != resource.RLIM_INFINITY:
                free.append(limit - taken)
    with suppress(OSError):
        group = _CONTAINER / Path("/proc/self/cgroup").read_text().rpartition("::/")[2].strip()
        for folder in (group, *group.parents):
            with suppress(OSError, ValueError):  # most have no such file, or no number in it
                free.append(int((folder / "memory.max").read_text()) - used.rss)
    return int(min(free))
