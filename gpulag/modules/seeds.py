"""Proposals for modules in a window, from a tournament among thousands of seed windows.

A seed is compared with every window that starts near it, sample by sample. Its nearest windows are
averaged, and the averages are refined in rounds that each keep the better ones. All starts run
together, and no round waits for the host.
"""

import math
from collections.abc import Iterator
from itertools import islice

import numpy as np

from gpulag.modules import tuning
from gpulag.modules.aligned import Aligned
from gpulag.modules.measurements import Measurements
from gpulag.modules.nearby import BLOCKS, Averages, Nearby
from gpulag.modules.series import Series, genes_last
from gpulag.modules.shapes import WindowShapes
from gpulag.stats.directions import highest, pick, take_rows
from gpulag_backends import Array, Backend


def seed_plan(shape: tuple[int, ...], min_times: int, seeds_per_start: float) -> dict[int, int]:
    """The lengths of the seeds, and how many of them to try at each start."""
    _, n_samples, n_times = shape
    lengths = [min(max(tuning.SHORTEST_SEED, min_times), n_times)]
    while (longer := round(lengths[-1] * tuning.SEED_LENGTH_RATIO)) <= min(
        n_times, tuning.LONGEST_SEED
    ):
        if n_samples * lengths[-1] > tuning.ENOUGH_SEED_CELLS:
            break
        lengths.append(longer)
    lengths = [each for each in lengths if n_samples * (each - 1) >= tuning.FEWEST_SEED_DF] or [
        n_times
    ]
    # A long module holds many windows, and in one sample a seed needs less luck. Both need fewer.
    shares = [min(1, n_samples / 2), *[min(0.25, 1 / n_samples)] * (len(lengths) - 1)]
    return {
        length: math.ceil(share * seeds_per_start)
        for length, share in zip(lengths, shares, strict=True)
    }


class Candidates:
    """One round's finalists among the cells that no module has claimed."""

    def __init__(self, series: Series, unclaimed: Measurements, positive: bool) -> None:
        backend, xp = series.backend, series.backend.xp
        self.backend, self.unclaimed, self.positive = backend, unclaimed, positive
        is_free = unclaimed.weights[: unclaimed.n_counted] > 0
        genes = np.flatnonzero(is_free.any(axis=(1, 2)))
        # The last blocks are padded with windows that are not free.
        self.n_real, self.genes = len(genes), np.pad(genes, (0, -len(genes) % (3 * BLOCKS)))
        is_free = is_free[self.genes]
        is_free[self.n_real :] = False
        self.values = xp.take(series.filled, backend.to_device(self.genes), axis=2)
        self.free = genes_last(backend, xp.astype(backend.to_device(is_free), xp.float32))
        self.rankings: list[Iterator[Aligned]] = []
        self.tried: list[Aligned] = []

    def propose(self, length: int, n_seeds: int, rng: np.random.Generator) -> Iterator[None]:
        """Yields now and then, to show progress."""
        if self.n_real < tuning.FEWEST_TO_FIT:
            return
        backend, n_seeds = self.backend, min(n_seeds, self.n_real)
        nearby = Nearby(WindowShapes.of(backend, self.values, self.free, length), self.positive)
        seeds, found = self._seeds(nearby.windows, n_seeds, rng), []
        for first in range(
            0, n_seeds, step := max(1, int(tuning.COMPARISONS_PER_STEP // self.values.size))
        ):
            found.append(
                nearby.closest(seeds[:, first : min(first + step, n_seeds), :], by_sample=True)
            )
            yield
        pools, closeness = (backend.xp.concat(each, axis=1) for each in zip(*found, strict=True))
        for size, shares in tuning.TRACKS:
            size = min(size, max(2, self.n_real // 4))
            averages = nearby.refine(seeds, pools, size, closeness)
            for share in shares:
                directions = _best(
                    backend, averages, math.ceil(share * n_seeds) + tuning.FINALISTS
                ).direction
                averages = nearby.refine(directions, nearby.closest(directions)[0], size)
                yield
            self.rankings.append(self._ranked(_best(backend, averages, tuning.FINALISTS), length))

    def next_best(self) -> list[Aligned]:
        """The best few of each length and track that are unlike those tried before."""
        count = -(-tuning.GROWN_TOGETHER // max(len(self.rankings), 1))
        return [each for ranking in self.rankings for each in islice(ranking, count)]

    def _seeds(self, windows: WindowShapes, count: int, rng: np.random.Generator) -> Array:
        """[start, seed, direction]: the windows that stand out most, and as many of the others."""
        backend, (n_starts, n_genes), half = self.backend, windows.prominence.shape, count // 2
        drawn = [
            np.r_[:half, half + rng.choice(self.n_real - half, count - half, False)]
            for _ in range(n_starts)
        ]
        order = backend.xp.argsort(-windows.prominence, axis=1, stable=True)
        genes = pick(backend, order, backend.to_device(np.array(drawn)))
        return take_rows(backend, windows.rows, genes + backend.arange(n_starts)[:, None] * n_genes)

    def _ranked(self, finalists: Averages, length: int) -> Iterator[Aligned]:
        xp, size = self.backend.xp, finalists.members.shape[2]
        parts = finalists.members, finalists.agreement[..., None], finalists.direction
        table = self.backend.to_host(
            xp.concat([xp.astype(each, xp.float64) for each in parts], axis=2)
        )
        table = table.reshape(-1, table.shape[2])
        all_starts, places = np.divmod(table[:, :size].astype(np.int64), len(self.genes))
        used = table[:, size + 1 :].reshape(len(table), -1, length - 1).any(axis=2)
        # Less what fitting to so few windows would give anyway.
        gains = size * table[:, size] - used.sum(axis=1) * (length - 1) / 2 * math.log(size)
        for at in np.argsort(-gains, kind="stable")[: tuning.MOST_CANDIDATES]:
            real = places[at] < self.n_real
            genes, starts = self.genes[places[at, real]], all_starts[at, real]
            window = Aligned(self.unclaimed, genes, starts, np.flatnonzero(used[at]), length)
            if not used[at].any() or any(window.is_like(each) for each in self.tried):
                continue
            free = (window.cells[1] > 0).mean(axis=(1, 2)) > tuning.LEAST_SHARE_SEEN
            if free.sum() >= max(3, size / 2):
                self.tried.append(
                    Aligned(self.unclaimed, genes[free], starts[free], window.samples, length)
                )
                yield self.tried[-1]


def _best(backend: Backend, averages: Averages, count: int) -> Averages:
    """At each start."""
    xp, (n_starts, n_seeds) = backend.xp, averages.agreement.shape
    rows = (
        highest(backend, averages.agreement, min(count, n_seeds))
        + backend.arange(n_starts)[:, None] * n_seeds
    )
    return Averages(
        *(take_rows(backend, xp.reshape(each, (-1, *each.shape[2:])), rows) for each in averages)
    )
