"""What a job has asked of the device, and on which of gpulag's lines."""

import sys
from collections import Counter, defaultdict
from math import prod
from pathlib import Path

import gpulag

PACKAGE = str(Path(gpulag.__file__).parent)
# These touch no more of their first array than they read from it or write to it.
SELECTING = {"take", "take_along_axis", "getitem", "setitem", "add.at"}
SHAPE_ONLY = {"zeros_like", "ones_like", "full_like", "empty_like"}


class Ledger:
    def __init__(self):
        self.clear()

    def clear(self):
        self.by_line = defaultdict(Counter)
        self.faults = set()
        self.seconds = 0.0
        """Spent inside calls on device arrays. The rest of a job is the host's own work."""

    def enter(self, counts):
        if counts:
            self.by_line[_line()].update(counts)

    def fault(self, call, problem):
        self.faults.add(f"{_line()}: {call}: {problem}")

    def total(self):
        return sum(self.by_line.values(), Counter())


LEDGER = Ledger()


def bytes_moved(call, given, made):
    """The least traffic in a device's memory: each array once, and no temporaries inside CuPy."""
    read, written = ([_stored_bytes(each) for each in arrays] for arrays in (given, made))
    if call in SHAPE_ONLY:
        read = []
    elif call in SELECTING:
        read[0] = min(read[0], max(written + read[1:], default=read[0]))
    return sum(read) + sum(written)


def _stored_bytes(array):
    """Broadcasting repeats values without storing them again."""
    sizes = (size for size, stride in zip(array.shape, array.strides, strict=True) if stride)
    return array.itemsize * prod(sizes)


def _line():
    frame = sys._getframe()
    while frame and not frame.f_code.co_filename.startswith(PACKAGE + "/"):
        frame = frame.f_back
    if frame is None:
        return "outside gpulag"
    return f"{frame.f_code.co_filename[len(PACKAGE) + 1 :]}:{frame.f_lineno}"
