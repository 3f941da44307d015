"""Finding where to look, from a small share of the triplets.

Of any five samples, three lie in one half of the samples; of any seven, three lie in one third.
So each window of a cluster is in a large enough group on some triplet within one part. With two
parts those are a quarter of all triplets, and few windows are left for the full scan.
"""

from functools import partial
from itertools import pairwise

from gpulag.lagminer import tuning
from gpulag.lagminer.rules.keys import distinct
from gpulag.lagminer.rules.windows import Windows
from gpulag.lagminer.scan.batches import Pair, batches, leading_pairs, screen_tiles
from gpulag.lagminer.scan.candidates import Candidates, by_pair
from gpulag.lagminer.scan.grouping import Grouping, in_batches
from gpulag.lagminer.scan.screen import Screen
from gpulag_backends import Array


def where_to_look(data: Windows) -> Array | None:
    """The windows that can be in a cluster, or None if looking at all of them is quicker."""
    n_parts = (data.limits.min_samples - 1) // 2
    if n_parts < 2 or data.n_samples < tuning.FEWEST_SAMPLES_TO_NARROW:
        return None
    backend = data.backend
    found = [backend.arange(0)]
    for begin, end in pairwise(data.n_samples * at // n_parts for at in range(n_parts + 1)):
        if (candidates := _screen_part(data, range(begin, end))) is None:
            return None
        cut = in_batches(candidates, tuning.ROWS_IN_FIRST_LOOK)
        found += backend.map(partial(_in_large_groups, data), cut)
    windows = distinct(backend, found, data.n_cells)
    return windows if windows.shape[0] * data.limits.min_times < data.n_cells else None


def _screen_part(data: Windows, samples: range) -> list[Candidates] | None:
    """Tile by tile, so that each is laid out only once. None if too many rows pass."""
    backend, pairs = data.backend, leading_pairs(samples, least_samples=3)
    if not pairs:
        return []
    found, count = [], 0
    tiles = screen_tiles(backend, data.n_genes, data.n_times, len(samples))
    for rows in backend.map(partial(_screen_tile, data, samples, pairs), tiles):
        found += rows
        count += sum(each.shape[0] for each in rows)
        if count > tuning.MOST_ROWS_IN_FIRST_LOOK:
            return None
    return by_pair(backend, found, pairs, range(len(pairs)))


def _screen_tile(data: Windows, samples: range, pairs: list[Pair], genes: slice) -> list[Array]:
    screen, found, count = Screen.of_genes(data, samples, genes), [], 0
    for numbers in batches(pairs, samples.stop, screen.windows.shape[0], data.backend.tile_bytes):
        found.append(screen.rows(pairs, numbers, thirds_needed=1))
        if (count := count + found[-1].shape[0]) > tuning.MOST_ROWS_IN_FIRST_LOOK:
            break
    return found


def _in_large_groups(data: Windows, batch: list[Candidates]) -> Array:
    grouping = Grouping(data, batch)
    rows = grouping.coherent(thirds_needed=1)
    return (grouping.with_shared_tords(rows)[0] if rows.window.shape[0] else rows).window
