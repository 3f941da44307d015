"""A back end on array-api-strict's second device, which refuses to mix with NumPy, as CuPy does."""

from dataclasses import dataclass, field

import array_api_strict as xp
import numpy as np

from gpulag_backends import Backend, NumpyBackend

HOST = NumpyBackend.open(threads=1)


@dataclass(frozen=True)
class StrictBackend(Backend):
    transferred: list = field(default_factory=list)
    """The size of each array that was brought to the host."""

    @classmethod
    def open(cls, cpu_threads=None):
        return cls("strict", xp, xp.Device("device1"), "a stand-in", tile_bytes=1 << 22)

    def to_host(self, array):
        self.transferred.append(array.size)
        return _peek(array)

    def bincount(self, keys, size):
        return self.to_device(HOST.bincount(_peek(keys), size))

    def flag(self, positions, size):
        return self.to_device(HOST.flag(_peek(positions), size))

    def count_rows(self, flags):
        return xp.count_nonzero(flags, axis=0)


def _peek(array):
    assert array.device == xp.Device("device1")
    return np.asarray(array.to_device(xp.Device("CPU_DEVICE")))
