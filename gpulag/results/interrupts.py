"""Ctrl-C, `kill` and a closed terminal. Every handler is put back as it was found."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from types import FrameType
from typing import TypeAlias

Handler: TypeAlias = Callable[[int, FrameType | None], object] | signal.Handlers

_STOPS = [each for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", "SIGHUP")]


@contextmanager
def handled_by(handler: Handler, *, in_place_of: Handler | None = None) -> Iterator[None]:
    """Send the signals that stop a program to `handler`: all, or those of one present handler."""
    with ExitStack() as restore:
        # Python lets no other thread set a handler, and cannot put back one that C code set.
        if threading.current_thread() is threading.main_thread():
            for number in _STOPS:
                present = signal.getsignal(number)
                if present is not None and in_place_of in (None, present):
                    restore.callback(signal.signal, number, present)
                    signal.signal(number, handler)
        yield


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Hold those signals back until the end of a short block."""
    with ExitStack() as afterwards:

        def hold(number: int, _: FrameType | None) -> None:
            afterwards.callback(signal.raise_signal, number)

        with handled_by(hold):
            yield


@contextmanager
def tidied_by(tidy: Callable[[], None]) -> Iterator[None]:
    """Call `tidy` at the end, even if a signal ends the process, which `finally` would miss."""

    def tidy_and_stop(number: int, _: FrameType | None) -> None:
        with uninterrupted():
            tidy()
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)
        raise SystemExit(128 + number)  # a container's first process outlives its own signal

    with handled_by(tidy_and_stop, in_place_of=signal.SIG_DFL):
        try:
            yield
        finally:
            with uninterrupted():
                tidy()
