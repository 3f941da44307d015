"""A sample's times, and what is found in it, whether time is a line or a circle."""

from typing import NamedTuple

import numpy as np

from gpulag_backends import Array

FEWEST_TIMES = 3


class Series(NamedTuple):
    name: str
    sample: int
    """As the design numbers it."""
    steps: Array
    """The places on the time axis at which it has a library."""
    times: Array
    """Those, on its clock."""


class Findings(NamedTuple):
    timing: dict[str, Array]
    """Columns of timing.tsv."""
    change: Array
    """[gene, later time], like the rest, which are the columns of changes.tsv."""
    standard_error: Array
    measured_change: Array
    q_value: Array


def with_interval(name: str, bounds: Array, is_known: Array) -> dict[str, Array]:
    """Three columns from `bounds[gene, 3]`: the estimate, and its low and high ends."""
    columns = np.where(is_known, bounds.T, np.nan)
    return dict(zip((name, f"{name}_low", f"{name}_high"), columns, strict=True))
