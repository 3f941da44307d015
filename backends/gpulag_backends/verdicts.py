"""Checking a device against NumPy, and remembering the verdict in the user's cache folder."""

import json
from collections.abc import Callable
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from threading import Lock
from typing import NamedTuple

from gpulag_backends.base import Backend

PASSED = "passed"

# For where the folders cannot be written.
_known_here: dict[Path, str] = {}
_one_check_at_a_time = Lock()


class Check(NamedTuple):
    name: str
    """Of the code that is checked, with its version."""
    find_problem: Callable[[Backend], str | None]

    def is_warm(self, backend: Backend) -> bool:
        """Whether this code's kernels are compiled."""
        return backend.kernel_cache is None or self._recall(self._warmth_file(backend)) is not None

    def remembered(self, backend: Backend) -> str | None:
        """`PASSED`, what the device got wrong, or None if it has not been checked."""
        return self._recall(self._verdict_file(backend))

    def verdict(self, backend: Backend) -> str:
        """The remembered one, if there is one. A cold device is checked again, which warms it."""
        with _one_check_at_a_time:
            known = self.remembered(backend)
            if known is None or (known == PASSED and not self.is_warm(backend)):
                return self.run(backend)
            return known

    def run(self, backend: Backend) -> str:
        """An error is no verdict, since its cause may pass: another job may be filling the card."""
        verdict = self.find_problem(backend) or PASSED
        self._keep(self._verdict_file(backend), backend, verdict)
        if backend.kernel_cache is not None:
            self._keep(self._warmth_file(backend), backend, verdict)
        return verdict

    def _verdict_file(self, backend: Backend) -> Path:
        return cache_folder() / self._file_name(backend.hardware, backend.software, backend.serial)

    def _warmth_file(self, backend: Backend) -> Path:
        """Among the kernels, so that it goes when they do. Cards of one model share them."""
        assert backend.kernel_cache is not None
        return backend.kernel_cache / self._file_name(backend.hardware, backend.software)

    def _file_name(self, *device: str) -> str:
        return f"gpulag-{sha256(repr((self.name, *device)).encode()).hexdigest()[:24]}.json"

    def _keep(self, path: Path, backend: Backend, verdict: str) -> None:
        record = {"check": self.name, "hardware": backend.hardware, "verdict": verdict}
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(json.dumps(record), encoding="utf-8")
        except OSError:
            _known_here[path] = verdict

    @staticmethod
    def _recall(path: Path) -> str | None:
        if path not in _known_here:
            # A file that is damaged, or half written by another process, counts as none.
            with suppress(OSError, ValueError, KeyError, TypeError):
                return str(json.loads(path.read_text(encoding="utf-8"))["verdict"])
        return _known_here.get(path)


def cache_folder() -> Path:
    from platformdirs import user_cache_path

    return user_cache_path("gpulag", appauthor=False)
