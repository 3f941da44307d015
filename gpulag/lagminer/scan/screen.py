"""A fast test of every triplet and window, which never rejects what the exact test accepts."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any

import numpy as np

from gpulag.lagminer.rules.keys import append_digit, split_digit
from gpulag.lagminer.rules.regulation import least_gap, margins
from gpulag.lagminer.rules.windows import Windows
from gpulag.lagminer.scan import screen_formulas as formulas
from gpulag.lagminer.scan.batches import Pair, blocks
from gpulag.lagminer.scan.candidates import compact
from gpulag.lagminer.scan.screen_formulas import Precision
from gpulag_backends import Array

# With its usual buffer, NumPy copies short rows to join them, which is slower than the arithmetic.
_SMALL_BUFFER = 256


class Screen:
    """Some windows on a run of samples, laid out so that sliding in time is slicing a row."""

    def __init__(
        self,
        data: Windows,
        samples: range,
        values: Array,
        windows: Array,
        *,
        all_pairs: bool = False,
    ) -> None:
        """`values[sample, time, column]` holds `windows[start, column]`, which is flat.

        With `all_pairs` it holds every pair's crossings, and tests the second sample against the
        third as well. That rules out far more where samples are alike.
        """
        self.data, self.samples, self.windows = data, samples, windows
        backend, limits = data.backend, data.limits
        self._width = values.shape[2]
        self._series = backend.xp.reshape(values, (len(samples), -1))
        self._times = min(limits.min_times, formulas.MOST_TIMES)
        self._compare: Any = formulas.compare_samples
        self._shares_tested = self._times
        self._crossings: Array = None
        operands = self._series, *margins(limits)
        need = int(backend.to_host(backend.fused(formulas.precision_needed, *operands)))
        if all_pairs or need != Precision.FLOAT32:
            self._least = backend.fused(least_gap, *operands)
        if all_pairs:
            self._crossings = self._all_crossings()
        if need == Precision.FLOAT32:
            self._series, self._least = backend.fused(formulas.in_float32, *operands)
        elif need == Precision.FLOAT32_GAPS:
            self._compare = formulas.compare_with_float32_gaps
        elif need == Precision.NO_SHARES:
            self._shares_tested = 1
        self._level, apart = formulas.Levels.for_span(limits.max_span)
        # Nothing is less than 0 apart, which rules out the thirds that precede their second.
        later = np.tri(len(samples), k=-1, dtype=np.uint8)[:, :, None]
        self._apart = backend.to_device(later * apart)

    @classmethod
    def of_genes(
        cls, data: Windows, samples: range, genes: slice, *, all_pairs: bool = False
    ) -> "Screen":
        backend, xp = data.backend, data.backend.xp
        values = data.values[genes, samples.start : samples.stop, :]
        width = genes.stop - genes.start
        numbers = backend.arange(data.n_starts * width)
        first, column = backend.fused(split_digit, numbers, width, genes.start * data.n_times)
        windows = backend.fused(append_digit, column, data.n_times, first)
        by_time = xp.permute_dims(values, (1, 2, 0))
        return cls(data, samples, by_time, windows, all_pairs=all_pairs)

    @classmethod
    def of_windows(cls, data: Windows, samples: range, windows: Array) -> "Screen":
        backend, xp, width = data.backend, data.backend.xp, windows.shape[0]
        numbers = backend.arange(len(samples) * width)
        sample, column = backend.fused(split_digit, numbers, width, samples.start)
        values = data.gather(sample, xp.take(windows, column), data.limits.min_times)
        by_sample = xp.permute_dims(xp.reshape(values, (-1, len(samples), width)), (1, 0, 2))
        return cls(data, samples, by_sample, windows)

    def rows(self, pairs: list[Pair], numbers: range, thirds_needed: int) -> Array:
        """The candidates of a batch of `pairs`, for the windows that pass with enough thirds."""
        with np.errstate(all="ignore"):  # missing and tied values
            np.setbufsize(_SMALL_BUFFER)
            flags = list(self._flags(pairs[numbers.start : numbers.stop]))
        stop = self.samples.stop
        return compact(self.data.backend, flags, self.windows, numbers, thirds_needed, stop)

    def _flags(self, pairs: list[Pair]) -> Iterator[Array]:
        """For each block, `[third, second, window]`."""
        backend, offset = self.data.backend, self.samples.start
        own_pairs = [(first - offset, second - offset) for first, second in pairs]
        cut = blocks(own_pairs, self._series.shape[1], backend.tile_bytes)
        for first, run in groupby(cut, key=lambda block: block.first):
            gaps, codes = self._against(first, slice(first + 1, None))
            for _, seconds in run:
                begin, end = seconds.start - first - 1, seconds.stop - first - 1
                second, third = (None, slice(begin, end), ...), (slice(begin + 1, None), None, ...)
                levels = self._slid(backend.fused(self._level, gaps[second], gaps[third]))
                block = slice(seconds.start + 1, None), slice(seconds.start, seconds.stop), ...
                tested = self._apart[block], *levels[: self._shares_tested]
                test: Any = formulas.may_be_coherent
                sides = [codes[second], codes[third]]
                if self._crossings is not None:
                    test = formulas.may_be_coherent_on_all_sides
                    sides.append(self._crossings[block])
                yield backend.fused(test, *sides, *tested)

    def _against(self, first: int, others: slice) -> tuple[Array, Array]:
        """The gaps of other samples from one, and their crossings."""
        fused, series, least = self.data.backend.fused, self._series, self._least
        operands = series[first, :], least[first, :], series[others, :], least[others, :]
        gaps, above, regulated = fused(self._compare, *operands)
        if self._crossings is not None:
            return gaps, self._crossings[first, others, :]
        return gaps, fused(formulas.crossings, *self._slid(above), *self._slid(regulated))

    def _all_crossings(self) -> Array:
        """`[sample, sample, window]`, by the exact test."""
        with np.errstate(all="ignore"):
            rows = [self._against(each, slice(None))[1] for each in range(len(self.samples))]
        return self.data.backend.xp.stack(rows)

    def _slid(self, cells: Array) -> list[Array]:
        """For each time of the windows, its cells."""
        shifts = range(0, self._times * self._width, self._width)
        return [cells[..., shift : shift + self.windows.shape[0]] for shift in shifts]
