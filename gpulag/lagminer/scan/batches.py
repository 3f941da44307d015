"""How the screen's work is cut up. None of it changes which rows pass."""

from collections.abc import Iterator
from itertools import combinations, groupby, pairwise
from math import isqrt
from typing import NamedTuple

from gpulag.lagminer import tuning
from gpulag_backends import Backend

Pair = tuple[int, int]


class Block(NamedTuple):
    """One first sample with a run of second samples, screened against all later thirds at once."""

    first: int
    seconds: range


def leading_pairs(samples: range, least_samples: int) -> list[Pair]:
    """The first two samples of the sets of so many, and of at least three."""
    return list(combinations(samples[: -max(1, least_samples - 2)], 2))


def screen_tiles(backend: Backend, n_columns: int, n_times: int, n_samples: int) -> list[slice]:
    """Runs of genes, or of windows, of nearly equal size."""
    count = len(backend.tiles(n_columns, n_times * n_samples * tuning.SCREEN_BYTES_PER_VALUE))
    count = max(
        count, min(backend.threads, n_columns * n_times // tuning.FEWEST_CELLS_FOR_A_THREAD)
    )
    edges = [n_columns * at // count for at in range(count + 1)]
    return [slice(begin, end) for begin, end in pairwise(edges) if begin < end]


def batches(pairs: list[Pair], n_samples: int, n_cells: int, tile_bytes: int) -> Iterator[range]:
    """Runs of pairs, as positions in `pairs`. The rows of each run are compacted together.

    Pairs with one first sample share their gaps from it, so they are parted less readily.
    """
    begin, cells = 0, 0
    for at, (first, second) in enumerate(pairs):
        room = tile_bytes if second == first + 1 else max(tile_bytes, tuning.TRIPLET_CELLS_IN_BATCH)
        if cells > room:
            yield range(begin, at)
            begin, cells = at, 0
        cells += (n_samples - second - 1) * n_cells
    if pairs:
        yield range(begin, len(pairs))


def blocks(pairs: list[Pair], n_cells: int, tile_bytes: int) -> Iterator[Block]:
    """A block is a rectangle, so it wastes a triangle: the thirds that precede their second."""
    width = max(1, isqrt(tile_bytes // tuning.TILE_BYTES_PER_WASTED_CELL * 2 // max(1, n_cells)))
    for first, run in groupby(pairs, key=lambda pair: pair[0]):
        seconds = [second for _, second in run]
        for begin in range(seconds[0], seconds[-1] + 1, width):
            yield Block(first, range(begin, min(begin + width, seconds[-1] + 1)))
