"""How far each window got, so that an empty result can be explained."""

from enum import IntEnum
from threading import Lock

from gpulag.lagminer.windows import Windows
from gpulag_backends import Array


class Stage(IntEnum):
    PRESENT = 1
    REGULATED = 2
    COHERENT = 3
    GROUPED = 4
    EXTENDED = 5


class Funnel:
    """Flags, kept on the device, for the windows that passed a stage on some set of samples."""

    def __init__(self, data: Windows) -> None:
        self.data = data
        self.passed: dict[Stage, Array] = {}
        self._lock = Lock()

    def record(self, stage: Stage, windows: Array) -> None:
        flags = self.data.backend.bincount(windows, self.data.n_starts) > 0
        with self._lock:
            self.passed[stage] = flags | self.passed.get(stage, flags)
