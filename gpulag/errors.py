"""Errors whose message tells a user what to change.

A message puts the name of an option in backticks, so that the command line can spell it as a flag.
"""

from typing import Any


class GpulagError(Exception):
    """The base of every error that gpulag raises on purpose."""


class InputError(GpulagError, ValueError):
    """A file or array cannot be used as it is."""


class UnclearDesignError(InputError):
    """Without a sheet, what the columns hold is in doubt."""

    sheet: Any
    """The best reading, as a DataFrame to correct and give as `design`."""
    doubts: list[str]


class ParameterError(GpulagError, ValueError):
    """An option is out of range."""


class SearchLimitError(GpulagError):
    """Listing every optimal cluster would pass the limit on clusters or on work."""


class OutputError(GpulagError):
    """A result cannot be written where it was asked for."""


class TooLargeError(GpulagError):
    """A job is beyond the limits of size, or cannot fit in memory."""


class SchedulerError(GpulagError):
    """A scheduler cannot be reached, or its workers cannot run the jobs."""
