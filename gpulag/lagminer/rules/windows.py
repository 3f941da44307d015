"""The cube as the search sees it: gene-time periods, called windows here."""

from functools import cached_property, reduce
from itertools import combinations
from typing import Any

import numpy as np

from gpulag.lagminer import tuning
from gpulag.lagminer.rules.keys import Key, append_digit, joined, renumber
from gpulag.lagminer.rules.regulation import are_regulated, margins
from gpulag.lagminer.rules.s2score import ratio_range
from gpulag.lagminer.rules.thresholds import Thresholds
from gpulag.lagminer.rules.tord import tord_key
from gpulag_backends import Array, Backend


class Windows:
    """A cube on one back end.

    Cell `gene * n_times + time` is one gene at one time, and a window is named by its first cell.
    """

    def __init__(self, backend: Backend, values: Array, limits: Thresholds) -> None:
        """`values[gene, sample, time]` is on the host, with NaN for each missing value."""
        self.backend, self.limits = backend, limits
        self.n_genes, self.n_samples, self.n_times = values.shape
        self.n_cells: int = self.n_genes * self.n_times
        self.n_starts: int = self.n_times - limits.min_times + 1
        """In each gene, at the shortest length."""
        self.values = backend.to_device(np.ascontiguousarray(values))
        self._flat = backend.xp.reshape(self.values, (-1,))
        self._tords: dict[int, Key] = {}
        self._times = backend.arange(self.n_times + 1)  # a search may try one time too many

    def fits(self, windows: Array, length: int) -> Array:
        """Flag the windows that end within their own gene."""
        return self.backend.fused(_fits, windows, self.n_times, length)

    def gather(self, samples: Array | int, windows: Array, length: int) -> Array:
        """Values with time on axis 0, then the shape of `samples` and `windows` broadcast."""
        axes = max(getattr(samples, "ndim", 0), windows.ndim)
        return self._values_at(self._cells(windows, length, axes), samples)

    def _cells(self, windows: Array, length: int, axes: int = 1) -> Array:
        """Where the windows' values are in the first sample."""
        times = self.backend.xp.reshape(self._times[:length], (length, *[1] * axes))
        return self.backend.fused(_positions, windows, times, self.n_samples, self.n_times)

    def _values_at(self, cells: Array, samples: Array | int) -> Array:
        if isinstance(samples, int):
            return self.backend.take(self._flat[samples * self.n_times :], cells)
        return self.backend.take(
            self._flat, self.backend.fused(append_digit, samples, self.n_times, cells)
        )

    def ratio_range(
        self, triplet: tuple[Array | int, ...], windows: Array, length: int, known_pairs: int = 0
    ) -> tuple[Array, Array]:
        """Each window's least and greatest ratio. A sample is one number, or one per window."""

        def in_tile(tile: slice) -> tuple[Array, Array]:
            cells = self._cells(windows[tile], length)
            samples = (each if isinstance(each, int) else each[tile] for each in triplet)
            values = [self._values_at(cells, each) for each in samples]
            return ratio_range(self.backend, values, self.limits, known_pairs)

        tiles = self.backend.tiles(windows.shape[0], bytes_each=32 * length + 32)
        lows, highs = zip(*self.backend.map_tiles(in_tile, tiles), strict=True)
        return joined(self.backend, list(lows)), joined(self.backend, list(highs))

    def is_usable(self, samples: tuple[Array | int, ...], windows: Array, length: int) -> Array:
        """Flag the windows that are present and regulated on one or two samples."""
        xp = self.backend.xp
        values = [self.gather(sample, windows, length) for sample in samples]
        usable = xp.isfinite(values[0])
        for first, second in combinations(values, 2):
            usable &= are_regulated(xp, first, second, *margins(self.limits))
        return xp.all(usable, axis=0)

    @cached_property
    def tords(self) -> Key:
        """The TORD of every start at the shortest length, as `[sample, cell]` in one row."""
        keys = list(self.backend.map(self.tords_in, range(self.n_samples)))
        return Key(self.backend.xp.concat([key.values for key in keys]), max(k.size for k in keys))

    def tords_in(self, sample: int) -> Key:
        """One sample's row of `tords`."""
        if sample not in self._tords:
            xp, length = self.backend.xp, self.limits.min_times
            # Wrapping round lets the last starts slide too. They leave their gene, so go unused.
            series = xp.reshape(self.values[:, sample, :], (-1,))
            row = xp.concat([series, series[: length - 1]])
            slid = [row[time : time + self.n_cells] for time in range(length)]
            key = renumber(self.backend, tord_key(self.backend, slid))
            narrow = xp.astype(key.values, xp.int8 if key.size < 128 else xp.int32)
            self._tords[sample] = Key(narrow, key.size)
        return self._tords[sample]

    def with_tords_of(self, window: int, samples: tuple[int, ...], length: int) -> Array:
        """On the host: the windows of a length that begin with the same TORDs as one."""
        rows = (self.tords_in(sample).values for sample in samples)
        (alike,) = reduce(np.logical_and, (row == row[window] for row in rows)).nonzero()
        return alike.compress(self.fits(alike, length))

    def tords_of(self, samples: tuple[Array | int, ...], windows: Array) -> list[Key]:
        """The windows' TORDs on each of `samples`. Codes keep only their order between calls."""
        backend, length = self.backend, self.limits.min_times
        if windows.shape[0] * tuning.WINDOWS_PER_LOOKUP > self.n_samples * self.n_cells:
            return [self.tord(each, windows) for each in samples]
        cells = self._cells(windows, length)
        values = [self._values_at(cells, each) for each in samples]
        keys = (tord_key(backend, [each[at, :] for at in range(length)]) for each in values)
        return [renumber(backend, key) for key in keys]

    def tord(self, samples: Array | int, windows: Array) -> Key:
        codes = self.backend.xp.take(self.tords.values, samples * self.n_cells + windows)
        return Key(codes, self.tords.size)


def _positions(_: Any, windows: Array, times: Array, n_samples: int, n_times: int) -> Array:
    return windows // n_times * ((n_samples - 1) * n_times) + windows + times


def _fits(_: Any, windows: Array, n_times: int, length: int) -> Array:
    return windows - windows // n_times * n_times <= n_times - length
