"""The cube as the search sees it: gene-time periods, called windows here."""

from functools import cached_property
from itertools import combinations

from gpulag.lagminer.rules.keys import Key, renumber
from gpulag.lagminer.rules.regulation import is_regulated
from gpulag.lagminer.rules.s2score import ratio_range
from gpulag.lagminer.rules.thresholds import Thresholds
from gpulag.lagminer.rules.tord import tord_key
from gpulag_backends import Array, Backend


class Windows:
    """A cube on one back end, laid out as `series[sample, cell]`.

    Cell `gene * n_times + time` is one gene at one time. A window is named by its first cell, so
    sliding in time is slicing a contiguous row.
    """

    def __init__(self, backend: Backend, by_sample: Array, limits: Thresholds) -> None:
        """`by_sample[sample, gene, time]` is on the host, with NaN for each missing value."""
        self.backend, self.limits = backend, limits
        self.n_samples, self.n_genes, self.n_times = by_sample.shape
        self.n_cells: int = self.n_genes * self.n_times
        self.n_starts: int = max(0, self.n_cells - limits.min_times + 1)
        self.series = backend.to_device(by_sample.reshape(self.n_samples, self.n_cells))

    def fits(self, windows: Array, length: int) -> Array:
        """Flag the windows that end within their own gene."""
        return windows % self.n_times + length <= self.n_times

    @cached_property
    def in_gene(self) -> Array:
        """`fits` for every start, at the shortest length."""
        return self.fits(self.backend.arange(self.n_starts), self.limits.min_times)

    def gather(self, samples: Array | int, windows: Array, length: int) -> Array:
        """Values with time on axis 0, then the shape of `samples` and `windows` broadcast."""
        xp = self.backend.xp
        first = samples * self.n_cells + windows
        cells = xp.reshape(first, (1, -1)) + self.backend.arange(length)[:, None]
        found = xp.take(xp.reshape(self.series, (-1,)), xp.reshape(cells, (-1,)))
        return xp.reshape(found, (length, *first.shape))

    def ratio_range(
        self, triplet: tuple[Array | int, ...], windows: Array, length: int, known_pairs: int = 0
    ) -> tuple[Array, Array]:
        """Each window's least and greatest ratio. A sample is one number, or one per window."""
        xp = self.backend.xp
        lows, highs = [], []
        for tile in self.backend.tiles(windows.shape[0], bytes_each=16 * length):
            first, second, third = (
                self.gather(each if isinstance(each, int) else each[tile], windows[tile], length)
                for each in triplet
            )
            low, high = ratio_range(xp, first, second, third, self.limits, known_pairs)
            lows.append(low)
            highs.append(high)
        return xp.concat(lows), xp.concat(highs)

    def is_usable(self, samples: tuple[Array | int, ...], windows: Array, length: int) -> Array:
        """Flag the windows that are present and regulated on one or two samples."""
        xp = self.backend.xp
        values = [self.gather(sample, windows, length) for sample in samples]
        usable = xp.isfinite(values[0])
        for first, second in combinations(values, 2):
            usable &= is_regulated(xp, first, second, xp.abs(first - second), self.limits)
        return xp.all(usable, axis=0)

    @cached_property
    def tords(self) -> Key:
        """The TORD of every start at the shortest length, as `[sample, cell]` in one row."""
        keys = list(self.backend.map(self._tords_of, range(self.n_samples)))
        return Key(self.backend.xp.concat([key.values for key in keys]), max(k.size for k in keys))

    def _tords_of(self, sample: int) -> Key:
        xp, length = self.backend.xp, self.limits.min_times
        # Wrapping round lets the last starts slide too. They leave their gene, so are never used.
        row = xp.concat([self.series[sample, :], self.series[sample, : length - 1]])
        slid = [row[time : time + self.n_cells] for time in range(length)]
        key = renumber(self.backend, tord_key(self.backend, slid))
        return Key(xp.astype(key.values, xp.int8 if key.size < 128 else xp.int32), key.size)

    def tord(self, samples: Array | int, windows: Array) -> Key:
        codes = self.backend.xp.take(self.tords.values, samples * self.n_cells + windows)
        return Key(codes, self.tords.size)
