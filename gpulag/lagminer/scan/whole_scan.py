"""The screen over all leading pairs in order, a batch at a time."""

from collections.abc import Iterator
from itertools import groupby, product

from gpulag.lagminer import tuning
from gpulag.lagminer.rules.windows import Windows
from gpulag.lagminer.scan.batches import batches, leading_pairs, screen_tiles
from gpulag.lagminer.scan.candidates import Candidates, by_pair
from gpulag.lagminer.scan.screen import Screen
from gpulag.lagminer.scan.screen_formulas import MOST_TIMES
from gpulag_backends import Array


class WholeScan:
    """Yields the candidates of one leading pair after another, among `windows` or among all."""

    def __init__(self, data: Windows, windows: Array | None) -> None:
        self.data, self._windows = data, windows
        self._samples = range(data.n_samples)
        self._pairs = leading_pairs(self._samples, data.limits.min_samples)
        self._shape = data.n_genes, data.n_times
        if windows is not None:
            self._shape = windows.shape[0], data.limits.min_times
        table_bytes = data.n_cells * data.n_samples**2
        self._all_pairs = windows is None and table_bytes <= tuning.MOST_BYTES_OF_CROSSINGS
        self.known_pairs = 3 if self._all_pairs and data.limits.min_times <= MOST_TIMES else 0
        """How many of a candidate's pairs of samples are known to be regulated."""

    def __iter__(self) -> Iterator[Candidates]:
        data, backend, pairs = self.data, self.data.backend, self._pairs
        if not pairs:
            return
        tiles = screen_tiles(backend, *self._shape, data.n_samples)
        screens = list(backend.map(self._lay_out, tiles))

        def screen(job: tuple[range, Screen]) -> tuple[range, Array]:
            numbers, part = job
            return numbers, part.rows(pairs, numbers, max(1, data.limits.min_samples - 2))

        n_cells = self._shape[0] * self._shape[1]
        cut = batches(pairs, data.n_samples, n_cells, backend.tile_bytes)
        jobs = product(cut, screens)
        for numbers, done in groupby(backend.map(screen, jobs), key=lambda each: each[0]):
            yield from by_pair(backend, [rows for _, rows in done], pairs, numbers)

    def _lay_out(self, tile: slice) -> Screen:
        if self._windows is None:
            return Screen.of_genes(self.data, self._samples, tile, all_pairs=self._all_pairs)
        return Screen.of_windows(self.data, self._samples, self._windows[tile])
