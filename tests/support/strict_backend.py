"""A back end on array-api-strict's second device, which refuses to mix with NumPy, as CuPy does."""

from collections import Counter
from dataclasses import dataclass, field

import array_api_strict
import numpy as np

from gpulag_backends import Backend, NumpyBackend

HOST = NumpyBackend.open(threads=1)
DEVICE = array_api_strict.Device("device1")
# CuPy waits for the GPU inside these: the size of their result depends on the values.
WAITING = {"nonzero", "unique_all", "unique_counts", "unique_inverse", "unique_values", "repeat"}
# array-api-compat's version assigns through a mask, which waits as well.
WAITING |= {"sign"}


class CountingNamespace:
    def __init__(self):
        self.calls = Counter()

    def __getattr__(self, name):
        self.calls[name] += 1
        return getattr(array_api_strict, name)


@dataclass(frozen=True)
class StrictBackend(Backend):
    transferred: list = field(default_factory=list)
    """The size of each array that was brought to the host."""
    uploaded: list = field(default_factory=list)

    @classmethod
    def open(cls, cpu_threads=None):
        return cls("strict", CountingNamespace(), DEVICE, "a stand-in", tile_bytes=1 << 22)

    @property
    def waits(self):
        """How often the host would have waited for a GPU."""
        return len(self.transferred) + sum(self.xp.calls[name] for name in WAITING)

    def to_device(self, array):
        self.uploaded.append(array.size)
        return super().to_device(array)

    def to_host(self, array):
        self.transferred.append(array.size)
        return _peek(array)

    def bincount(self, keys, size):
        return super().to_device(HOST.bincount(_peek(keys), size))

    def count_rows(self, flags):
        return self.xp.count_nonzero(flags, axis=0)


def _peek(array):
    assert array.device == DEVICE
    return np.asarray(array.to_device(array_api_strict.Device("CPU_DEVICE")))
