"""Each gene's nearest neighbours."""

from math import isqrt

from gpulag.icore.tight import tuning
from gpulag_backends import Array, Backend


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
        blocks = _highest(backend, xp.max(xp.reshape(similar, (n_rows, depth, -1)), axis=1), count)
        candidates = xp.reshape(blocks[:, None, :] + offsets, (n_rows, -1))
        values = _pick(backend, similar, candidates)
        chosen = _highest(backend, values, count)
        return _pick(backend, candidates, chosen), _pick(backend, values, chosen)

    tiles = backend.map_tiles(best, backend.tiles(queries.shape[0], 2 * n_points))
    rows, similarities = (xp.concat(parts) for parts in zip(*tiles, strict=True))
    return rows, similarities


def link(backend: Backend, points: Array) -> Array:
    """[gene, neighbour]. A hub, which is near to many genes, is less welcome as a neighbour."""
    xp, n_genes = backend.xp, points.shape[0]
    count = min(tuning.NEIGHBOURS, n_genes // tuning.FEWEST_GENES + 1)
    rows, similar = nearest(backend, points, points, min(tuning.CANDIDATES + 1, n_genes))
    rows, similar = rows[:, 1:], similar[:, 1:]
    closeness = xp.mean(similar[:, :count], axis=1)
    penalty = tuning.HUB_PENALTY * backend.take_rows(closeness, rows)
    return _pick(backend, rows, _highest(backend, similar - penalty, count))


def _highest(backend: Backend, values: Array, count: int) -> Array:
    return backend.xp.argsort(-values, axis=1, stable=False)[:, :count]


def _pick(backend: Backend, array: Array, columns: Array) -> Array:
    """`take_along_axis`, in half its time."""
    starts = backend.arange(array.shape[0])[:, None] * array.shape[1]
    return backend.take_rows(backend.xp.reshape(array, (-1,)), columns + starts)
