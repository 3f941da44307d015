"""Genes as directions on the device: their nearest neighbours, and spherical k-means."""

from functools import reduce
from math import isqrt
from operator import add
from typing import Any

from gpulag_backends import Array, Backend

_TINY = 1e-30


def unit(xp: Any, vectors: Array, axis: int = -1) -> Array:
    return vectors / xp.sqrt(xp.sum(vectors * vectors, axis=axis, keepdims=True) + _TINY)


def nearest(backend: Backend, queries: Array, points: Array, count: int) -> tuple[Array, Array]:
    """[query, count]: the rows of the most similar points, nearest first; and the similarities.

    The points are dealt into blocks. The best points lie in the blocks with the best maxima, so
    only two short lists are sorted.
    """
    xp, n_points = backend.xp, points.shape[0]
    depth = max(isqrt(n_points // count), 1)
    width = -(-n_points // depth)
    columns = xp.concat([points, points[: depth * width - n_points, :]]).mT
    offsets = backend.arange(depth)[:, None] * width

    def best(rows: slice) -> tuple[Array, Array]:
        similar = queries[rows, :] @ columns
        similar[:, n_points:] = -xp.inf
        n_rows = similar.shape[0]
        blocks = highest(backend, xp.max(xp.reshape(similar, (n_rows, depth, -1)), axis=1), count)
        candidates = xp.reshape(blocks[:, None, :] + offsets, (n_rows, -1))
        values = pick(backend, similar, candidates)
        chosen = highest(backend, values, count)
        return pick(backend, candidates, chosen), pick(backend, values, chosen)

    tiles = backend.map_tiles(best, backend.tiles(queries.shape[0], 2 * n_points))
    rows, similarities = (xp.concat(parts) for parts in zip(*tiles, strict=True))
    return rows, similarities


def k_means(backend: Backend, points: Array, seeds: Array, steps: int) -> Array:
    """[run, gene]: spherical k-means, from the genes `seeds[run, cluster]`."""
    xp, (n_runs, count) = backend.xp, seeds.shape
    centres = take_rows(backend, points, xp.reshape(seeds.mT, (-1,)))
    tiles = backend.tiles(points.shape[0], 2 * n_runs * count)

    def similarities(rows: slice) -> Array:
        return xp.reshape(centres @ points[rows, :].mT, (count, -1))

    def sums(rows: slice) -> Array:
        similar = similarities(rows)
        members = xp.astype(similar == xp.max(similar, axis=0), xp.float32)
        return xp.reshape(members, (count * n_runs, -1)) @ points[rows, :]

    def labels(rows: slice) -> Array:
        return xp.reshape(backend.lowest_row(-similarities(rows)), (n_runs, -1))

    for _ in range(steps - 1):
        centres = unit(xp, reduce(add, backend.map_tiles(sums, tiles)))
    return xp.concat(list(backend.map_tiles(labels, tiles)), axis=1)


def take_rows(backend: Backend, array: Array, rows: Array) -> Array:
    """`array[rows]`, for `rows` of any shape."""
    xp = backend.xp
    taken = xp.take(array, xp.reshape(rows, (-1,)), axis=0)
    return xp.reshape(taken, (*rows.shape, *array.shape[1:]))


def highest(backend: Backend, values: Array, count: int) -> Array:
    return backend.xp.argsort(-values, axis=1, stable=False)[:, :count]


def pick(backend: Backend, array: Array, columns: Array) -> Array:
    """`take_along_axis`, in half its time."""
    starts = backend.arange(array.shape[0])[:, None] * array.shape[1]
    return take_rows(backend, backend.xp.reshape(array, (-1,)), columns + starts)
