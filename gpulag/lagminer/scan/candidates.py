"""The rows that pass the screen, and their compaction from its flags."""

from typing import Any, NamedTuple

import numpy as np

from gpulag.lagminer.rules.keys import append_digit, joined, split_digit
from gpulag.lagminer.scan.batches import Pair
from gpulag_backends import Array, Backend

# A row is one integer that holds its pair, its window and its third sample, and sorts by them.
_WINDOW_UNIT, _PAIR_UNIT = 1 << 10, 1 << 44


class Candidates(NamedTuple):
    """The (window, third sample) rows that may be coherent with one leading pair."""

    pair: Pair
    number: int
    """The pair's position in the scan."""
    rows: Array
    """The array that holds them, which the pairs of a batch share."""
    span: range


def unpack(backend: Backend, rows: Array, first_number: int) -> tuple[Array, Array, Array]:
    """Each row's pair, counted from `first_number`, its window and its third sample."""
    pair, rest = backend.fused(split_digit, rows, _PAIR_UNIT, -first_number)
    window, third = backend.fused(split_digit, rest, _WINDOW_UNIT, 0)
    return pair, window, third


def compact(
    backend: Backend, flags: list[Array], windows: Array, numbers: range, least: int, stop: int
) -> Array:
    """The rows of the windows that pass with at least `least` thirds, in three waits in all.

    `flags` has `[third, pair, window]` for each block. All thirds end before sample `stop`.
    """
    xp, width = backend.xp, windows.shape[0]
    flags = [xp.reshape(each, (each.shape[0], -1)) for each in flags]
    counts = xp.concat([backend.count_rows(each) for each in flags])
    (kept,) = xp.nonzero(counts >= least)
    if kept.shape[0] == 0:
        return kept

    n_thirds, n_columns = np.array([each.shape for each in flags]).T
    offsets = np.cumulative_sum(n_columns, include_initial=True)
    edges = _edges(backend, kept, offsets)
    (filled,) = np.nonzero(n_kept := np.diff(edges))
    columns = kept - xp.take(backend.to_device(offsets), _runs(backend, offsets[1:], kept))
    taken = [xp.take(flags[at], columns[edges[at] : edges[at + 1]], axis=1) for at in filled]
    (passed,) = xp.nonzero(xp.concat([xp.reshape(each, (-1,)) for each in taken]))

    sizes = n_thirds * n_kept
    table = np.stack([np.cumsum(sizes) - sizes, n_kept, edges[:-1], stop - n_thirds])[:, filled]
    block = _runs(backend, np.cumsum(sizes)[filled], passed)
    described = (xp.take(backend.to_device(row.copy()), block) for row in table)
    position, third = backend.fused(_locate, passed, *described)
    pair, start = backend.fused(split_digit, kept, width, numbers.start)
    leading = backend.fused(append_digit, pair, _PAIR_UNIT // _WINDOW_UNIT, xp.take(windows, start))
    return backend.fused(append_digit, xp.take(leading, position), _WINDOW_UNIT, third)


def by_pair(
    backend: Backend, parts: list[Array], pairs: list[Pair], numbers: range
) -> list[Candidates]:
    rows = backend.xp.sort(joined(backend, parts), stable=False)
    edges = _edges(backend, rows, np.arange(numbers.start, numbers.stop + 1) * _PAIR_UNIT)
    return [
        Candidates(pairs[number], number, rows, range(edges[at], edges[at + 1]))
        for at, number in enumerate(numbers)
    ]


def _runs(backend: Backend, ends: Array, positions: Array) -> Array:
    """Which of the runs with these `ends` holds each position."""
    return backend.xp.searchsorted(backend.to_device(ends - 1), positions)


def _edges(backend: Backend, ascending: Array, marks: Array) -> list[int]:
    return list(
        backend.to_host(backend.xp.searchsorted(ascending, backend.to_device(marks))).tolist()
    )


def _locate(
    _: Any, passed: Array, begin: Array, n_kept: Array, first_kept: Array, first_third: Array
) -> tuple[Array, Array]:
    within = passed - begin
    row = within // n_kept
    return within - row * n_kept + first_kept, row + first_third
