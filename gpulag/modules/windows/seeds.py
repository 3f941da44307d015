"""Proposals for modules in a window, from a tournament among thousands of seed windows.

A seed is compared with every window that starts near it, sample by sample. Its nearest windows are
averaged, and the averages are refined in rounds that each keep the better ones. All starts run
together, and no round waits for the host.
"""

import math
from collections.abc import Iterator
from itertools import chain, zip_longest

import numpy as np

from gpulag.modules.model.module import Members, Module, Rules
from gpulag.modules.windows.directions import WindowShapes
from gpulag.modules.windows.nearby import BLOCKS, Averages, Nearby
from gpulag.stats.directions import highest, pick, take_rows
from gpulag_backends import Array, Backend

SEED_LENGTHS = 5, 8, 13, 21
"""In steps. Any module then holds a seed of most of its length, or one long enough to grow."""
FREE_VALUES = 7, 64
"""Of a seed. With fewer, chance gives each close neighbours. With more, it need be no longer."""
TRACKS = (22, (0.4, 0.2, 0.1, 0.05, 0.03, 0.03)), (8, (0.08, 0.02))
"""Windows in an average, and the share of the seeds in each round. Few windows suit a small
module. Many, over more rounds, can draw a module out of heavy noise."""
FINALISTS = 6
"""Averages kept at each start. The rest are copies or chance."""


def proposals(
    backend: Backend,
    values: Array,
    is_free: Array,
    rules: Rules,
    seeds: float,
    rng: np.random.Generator,
) -> Iterator[Module]:
    """The best first, among `values[sample, time, gene]` on the device.

    Only the cells that are `is_free[gene, sample, time]` take part.
    """
    xp, genes = backend.xp, np.flatnonzero(is_free.any(axis=(1, 2)))
    if (n_real := len(genes)) < rules.min_genes:
        return iter(())
    # The last blocks are padded with windows that are not free.
    genes = np.pad(genes, (0, -n_real % BLOCKS))
    is_free = is_free[genes] & (np.arange(len(genes)) < n_real)[:, None, None]
    values = xp.take(values, backend.to_device(genes), axis=2)
    free = xp.astype(
        backend.to_device(np.ascontiguousarray(is_free.transpose(1, 2, 0))), xp.float32
    )
    rankings = []
    for length, count in _plan(is_free.shape, rules.min_times, seeds).items():
        nearby = Nearby(WindowShapes.of(backend, values, free, length), rules.positive)
        for finalists in _tournament(
            nearby, _seeds(nearby.windows, min(count, n_real), n_real, rng)
        ):
            rankings.append(_ranked(backend, finalists, genes, n_real, length))
    return filter(None, chain.from_iterable(zip_longest(*rankings)))


def _plan(shape: tuple[int, ...], min_times: int, seeds: float) -> dict[int, int]:
    """The lengths of the seeds, and how many of them to try at each start."""
    (_, n_samples, n_times), (fewest, enough) = shape, FREE_VALUES
    lengths = np.unique(np.clip(SEED_LENGTHS, min_times, n_times))
    lengths = lengths[: 1 + np.count_nonzero(n_samples * lengths <= enough)]
    lengths = lengths[n_samples * (lengths - 1) >= fewest].tolist()
    # A long module holds many windows, and in one sample a seed needs less luck. Both need fewer.
    shares = [min(1, n_samples / 2), *[min(0.25, 1 / n_samples)] * len(lengths)]
    return {each: math.ceil(share * seeds) for each, share in zip(lengths, shares, strict=False)}


def _seeds(windows: WindowShapes, count: int, n_real: int, rng: np.random.Generator) -> Array:
    """[start, seed, direction]: the windows that stand out most, and as many of the others."""
    backend, (n_starts, n_genes), half = windows.backend, windows.prominence.shape, count // 2
    drawn = [
        np.r_[:half, half + rng.choice(n_real - half, count - half, False)] for _ in range(n_starts)
    ]
    order = backend.xp.argsort(-windows.prominence, axis=1, stable=True)
    genes = pick(backend, order, backend.to_device(np.array(drawn)))
    return take_rows(backend, windows.rows, genes + backend.arange(n_starts)[:, None] * n_genes)


def _tournament(nearby: Nearby, seeds: Array) -> Iterator[Averages]:
    """The finalists of each track."""
    backend, n_genes = nearby.windows.backend, nearby.windows.prominence.shape[1]
    pools, closeness = nearby.closest(seeds, by_sample=True)
    for size, shares in TRACKS:
        size = min(size, n_genes // 4)
        averages = nearby.refine(seeds, pools, size, closeness)
        for share in shares:
            count = math.ceil(share * seeds.shape[1]) + FINALISTS
            directions = _best(backend, averages, count).direction
            averages = nearby.refine(directions, nearby.closest(directions)[0], size)
        yield _best(backend, averages, FINALISTS)


def _ranked(
    backend: Backend, finalists: Averages, genes: Array, n_real: int, length: int
) -> Iterator[Module]:
    xp, size = backend.xp, finalists.members.shape[2]
    parts = finalists.members, finalists.agreement[..., None], finalists.direction
    table = backend.to_host(xp.concat([xp.astype(each, xp.float64) for each in parts], axis=2))
    table = table.reshape(-1, table.shape[2])
    starts, places = np.divmod(table[:, :size].astype(np.int64), len(genes))
    is_used = table[:, size + 1 :].reshape(len(table), -1, length - 1).any(axis=2)
    # Less what fitting to so few windows would give anyway.
    gains = size * table[:, size] - is_used.sum(axis=1) * (length - 1) / 2 * math.log(size)
    for at in np.argsort(-gains, kind="stable"):
        if (is_real := places[at] < n_real).sum() > 2 and is_used[at].any():
            ones = np.ones(is_real.sum())
            members = Members(genes[places[at, is_real]], ones, starts[at, is_real], ones, 0 * ones)
            yield Module(members, gains[at], np.flatnonzero(is_used[at]), length)


def _best(backend: Backend, averages: Averages, count: int) -> Averages:
    """At each start."""
    xp, (n_starts, n_seeds) = backend.xp, averages.agreement.shape
    rows = highest(backend, averages.agreement, min(count, n_seeds))
    rows = rows + backend.arange(n_starts)[:, None] * n_seeds
    flat = (xp.reshape(each, (-1, *each.shape[2:])) for each in averages)
    return Averages(*(take_rows(backend, each, rows) for each in flat))
