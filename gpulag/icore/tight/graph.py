"""Each gene's nearest neighbours."""

from gpulag.icore.tight import tuning
from gpulag.stats.directions import highest, nearest, pick, take_rows
from gpulag_backends import Array, Backend


def link(backend: Backend, points: Array) -> Array:
    """[gene, neighbour]. A hub, which is near to many genes, is less welcome as a neighbour."""
    xp, n_genes = backend.xp, points.shape[0]
    count = min(tuning.NEIGHBOURS, n_genes // tuning.FEWEST_GENES + 1)
    rows, similar = nearest(backend, points, points, min(tuning.CANDIDATES + 1, n_genes))
    rows, similar = rows[:, 1:], similar[:, 1:]
    closeness = xp.mean(similar[:, :count], axis=1)
    penalty = tuning.HUB_PENALTY * take_rows(backend, closeness, rows)
    return pick(backend, rows, highest(backend, similar - penalty, count))
