"""The heat map of a sample's responding genes, in order of half-time or phase."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from gpulag.report.responses.courses import Courses
from gpulag.report.responses.responders import DOWN, UP
from gpulag.stats.means import mean_of_present
from gpulag.wording import counted
from gpulag_backends import Array

# More rows than pixels would be dropped unseen, so neighbours are averaged instead.
_MOST_ROWS = 300


class Wave(NamedTuple):
    sample: str
    values: Array
    """[row, time], from -1 to 1."""
    edges: Array
    """Of the cells, along real time."""
    marks: Array
    """For each row: its half-time or phase."""
    genes: Array | None
    """For each row, the input's row. None if rows are means."""
    n_rising: int
    """How many rows lie above the genes that go down."""
    counts: str
    on_rows: str
    """How the rows were made."""


def scale_label(courses: Courses) -> str:
    if courses.calls.period:
        return "deviation from mean / largest"
    return "log2 change / largest"


def waves_of(courses: Courses) -> list[Wave]:
    """One for each sample that has a responding gene."""
    calls, lists = courses.calls, courses.calls.lists()
    # Fitted cosines would look perfect whatever the data.
    values = courses.by_condition("measured_change" if calls.period else "change")
    waves = []
    for series in courses.layout.series:
        blocks = {way: genes for (sample, way), genes in lists.items() if sample == series.name}
        if blocks:
            times = courses.layout.x[series.conditions]
            waves.append(_wave(courses, series.name, blocks, times, values[:, series.conditions]))
    return waves


def _wave(
    courses: Courses, sample: str, blocks: dict[str, pd.DataFrame], times: Array, values: Array
) -> Wave:
    calls, genes = courses.calls, pd.concat(blocks.values())
    values = values[np.searchsorted(courses.rows, genes.row)]
    if calls.period:
        values -= mean_of_present(values, axis=1, keepdims=True)
    largest = np.fmax.reduce(np.abs(values), axis=1, keepdims=True)
    values /= np.where(largest > 0, largest, 1)

    each = -(-len(genes) // _MOST_ROWS)
    is_down = (genes.direction == DOWN).to_numpy()
    keys = [is_down, genes.groupby("direction").cumcount().to_numpy() // each]
    marks = genes[calls.when].groupby(keys).median()

    counts = counted(len(genes), f"{calls.adjective} gene")
    if not calls.period:
        counts = f"{len(blocks.get(UP, ())):,} up, {len(blocks.get(DOWN, ())):,} down"
    order = f"by {calls.when_name}"
    return Wave(
        sample,
        pd.DataFrame(values).groupby(keys).mean().to_numpy(),
        _edges(times, calls.period),
        marks.to_numpy(),
        genes.row.to_numpy() if each == 1 else None,
        -(-int(np.count_nonzero(~is_down)) // each),
        counts,
        f"genes {order}" + f", each row a mean of up to {each:,}" * (each > 1),
    )


def _edges(times: Array, period: float | None) -> Array:
    """A cell reaches halfway to the next time. A cycle has no first time, so its ends do too."""
    first, last = np.diff(times)[[0, -1]] / 2 if period else (0, 0)
    return np.r_[times[0] - first, (times[1:] + times[:-1]) / 2, times[-1] + last]


def in_each_cycle(times: Array, period: float | None, low: float, high: float) -> Array:
    """[repeat, ...]: a phase recurs in every cycle that is in sight from `low` to `high`."""
    if not period:
        return np.asarray(times)[None]
    cycles = np.arange(low // period - 1, high // period + 2)
    return np.add.outer(period * cycles, times)
