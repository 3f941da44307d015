"""From the screen's candidates to groups: the exact test, equal keys, and pruning."""

from itertools import pairwise

import numpy as np

from gpulag.lagminer.rules.keys import Key, combine, is_shared, renumber, select
from gpulag.lagminer.rules.s2score import LANES, is_coherent, middle_of
from gpulag.lagminer.rules.windows import Windows
from gpulag.lagminer.scan.compactness import offering_enough, prune
from gpulag.lagminer.scan.funnel import Funnel, Stage
from gpulag.lagminer.scan.groups import Level
from gpulag.lagminer.scan.screen import Candidates
from gpulag_backends import Array


def group_triplets(
    data: Windows, funnel: Funnel, batch: list[Candidates]
) -> dict[tuple[int, int], Level]:
    """The surviving groups of each leading pair that has any, on the host."""
    backend, xp, limits = data.backend, data.backend.xp, data.limits
    pairs = [(each.first, each.second) for each in batch]
    table = backend.to_device(np.array(pairs).T)

    def leading(pair: Array) -> tuple[Array | int, ...]:
        return (
            pairs[0]
            if len(pairs) == 1
            else (xp.take(table[0, :], pair), xp.take(table[1, :], pair))
        )

    def owners(pair: Array, window: Array) -> Key:
        return combine(backend, Key(pair, len(pairs)), Key(window, data.n_starts))

    pair = xp.concat([xp.full_like(each.window, at) for at, each in enumerate(batch)])
    window = xp.concat([each.window for each in batch])
    third = xp.concat([each.third for each in batch])
    low, high = data.ratio_range((*leading(pair), third), window, limits.min_times, known_pairs=2)
    (rows,) = xp.nonzero(is_coherent(low, high, limits))
    rows = offering_enough(backend, rows, owners(pair, window), limits.min_samples - 2)
    pair, window, third, low, high = (
        xp.take(each, rows) for each in (pair, window, third, low, high)
    )
    funnel.record_on_device(Stage.COHERENT, window)

    tords = (data.tord(sample, window) for sample in leading(pair))
    families = renumber(backend, combine(backend, Key(pair, len(pairs)), *tords))
    earliest = min(second for _, second in pairs) + 1
    later = Key(third - earliest, data.n_samples - earliest)
    middle = Key(middle_of(xp, low), LANES)
    key = combine(backend, families, later, data.tord(third, window), middle)
    populous = is_shared(backend, key, limits.min_genes)
    pair, window, third, family, keys, low, high = select(
        backend, populous, pair, window, third, families.values, key.values, low, high
    )
    funnel.record_on_device(Stage.SAME_TORD, window)

    group = renumber(backend, Key(keys, key.size))
    compact = prune(
        backend, group, owners(pair, window), limits.min_samples - 2, (low, high), limits
    )
    columns = [xp.take(each, compact.rows) for each in (pair, window, third, family)]
    survivors = xp.stack([*columns, compact.group.values, compact.bound])
    return _by_pair(data, pairs, backend.to_host(survivors))


def _by_pair(
    data: Windows, pairs: list[tuple[int, int]], survivors: Array
) -> dict[tuple[int, int], Level]:
    levels = {}
    edges = np.searchsorted(survivors[0], np.arange(len(pairs) + 1)).tolist()
    for pair, (begin, end) in zip(pairs, pairwise(edges), strict=True):
        if begin < end:
            _, window, third, family, group, bound = survivors[:, begin:end]
            levels[pair] = Level.collect(
                data,
                data.limits.min_times,
                window,
                group - group.min(),
                samples=[*pair, third],
                family=family,
                root=family,
                bound=bound,
            )
    return levels
