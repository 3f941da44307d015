"""A fast test of every triplet and window, which never rejects what the exact test accepts.

For samples i, j and k, the share `|Pj - Pi| / (|Pj - Pi| + |Pk - Pi|)` moves no faster than the
S²Score's ratio, whichever sample is in the middle. So within a coherent window it changes by at
most epsilon from one time to the next. It costs one addition and one division.
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from gpulag.lagminer.rules.regulation import is_regulated
from gpulag.lagminer.rules.windows import Windows
from gpulag_backends import Array

_ROUNDING_MARGIN = 1e-6
# Differences of values in this range neither overflow nor underflow in float32.
_FLOAT32_SAFE = (1e-21, 1e37)


class Gaps(NamedTuple):
    """The later samples' distances from sample `first`: tiles of starts, each with its cells."""

    first: int
    tiles: list[tuple[slice, Array]]


class Candidates(NamedTuple):
    """The (window, third sample) rows that may be coherent with a pair, sorted by window.

    The first sample is regulated against both the others, by the exact test.
    """

    first: int
    second: int
    window: Array
    third: Array


class Screen:
    def __init__(self, data: Windows) -> None:
        self.data = data
        backend, xp = data.backend, data.backend.xp
        by_sample = list(backend.map(self._has_extremes, range(data.n_samples)))
        extreme = backend.to_host(xp.any(xp.stack(by_sample)))
        self.dtype: Any = xp.float64 if extreme else xp.float32

    def _has_extremes(self, sample: int) -> Array:
        xp = self.data.backend.xp
        size = xp.abs(self.data.series[sample, :])
        return xp.any(((size < _FLOAT32_SAFE[0]) & (size > 0)) | (size > _FLOAT32_SAFE[1]))

    def gaps_from(self, first: int) -> Gaps:
        data = self.data
        # A tile serves every later pair, whose rows shrink to none: size it for their average.
        tiles = data.backend.tiles(data.n_starts, bytes_each=3 * (data.n_samples - first))
        gaps = data.backend.map(partial(self._gaps, first), tiles)
        return Gaps(first, list(zip(tiles, gaps, strict=True)))

    def _gaps(self, first: int, starts: slice) -> Array:
        data, xp = self.data, self.data.backend.xp
        cells = slice(starts.start, starts.stop + data.limits.min_times - 1)
        anchor, later = data.series[first, cells], data.series[first + 1 :, cells]
        # Subtract in float64: values near 1e6 can differ by 0.01. NaN then fails every test.
        gaps = xp.abs(later - anchor)
        regulated = is_regulated(xp, anchor, later, gaps, data.limits)
        return xp.where(regulated, xp.astype(gaps, self.dtype, copy=False), xp.nan)

    def candidates(self, gaps: Gaps, second: int) -> Candidates:
        """A window is kept only if it passes with enough third samples to reach `min_samples`."""
        data, backend, xp = self.data, self.data.backend, self.data.backend.xp
        n_thirds = data.n_samples - second - 1
        windows, passes = [], []
        for starts, tile in gaps.tiles:
            passed = self._passes(tile[second - gaps.first - 1, :], tile[second - gaps.first :, :])
            enough = backend.count_rows(passed) >= max(1, data.limits.min_samples - 2)
            (kept,) = xp.nonzero(enough & data.in_gene[starts])
            windows.append(kept + starts.start)
            passes.append(xp.take(passed, kept, axis=1).T)
        kept = xp.concat(windows)
        if kept.shape[0] == 0:
            return Candidates(gaps.first, second, kept, kept)
        (rows,) = xp.nonzero(xp.reshape(xp.concat(passes), (-1,)))
        position = rows // n_thirds
        third = rows - position * n_thirds + (second + 1)
        return Candidates(gaps.first, second, xp.take(kept, position), third)

    def _passes(self, to_second: Array, to_thirds: Array) -> Array:
        xp, limits = self.data.backend.xp, self.data.limits
        with np.errstate(all="ignore"):
            share = to_second / (to_thirds + to_second)
        if limits.min_times == 1:
            return ~xp.isnan(share)
        change = share[:, 1:] - share[:, :-1]
        change *= change
        steady = change <= (limits.max_span + _ROUNDING_MARGIN) ** 2
        run = 1
        while run < limits.min_times - 1:
            more = min(run, limits.min_times - 1 - run)
            steady = steady[:, more:] & steady[:, :-more]
            run += more
        return steady
