"""Fits at every k for little more than the price of one: each starts from its neighbour's.

On a sample of the genes, the ladder climbs by adding a profile at each rung, and descends by
dropping one. The better fit at each k then takes a few steps on all genes, with k as a batch axis.
Every number of steps is fixed, so all data sets get equal effort and the host never waits.
"""

import numpy as np

from gpulag.icore import tuning
from gpulag.icore.alternation import Fits, best_start, refine
from gpulag.icore.search import draw_sample, sample_size
from gpulag.icore.seeding import draw, next_seed, pick, spread_seeds
from gpulag.icore.shapes import Shapes
from gpulag.icore.swaps import dropping, losses_without
from gpulag_backends import Array


def distances_at_every_k(genes: Shapes, max_k: int, rng: np.random.Generator) -> Array:
    """[set, k]: the total distance with 1 to `max_k` profiles."""
    backend, xp = genes.backend, genes.backend.xp
    sample = _sample_with_small_clusters(genes, max_k, rng)
    rungs = _descend(sample, climb(sample, max_k + tuning.SPARE_RUNGS, rng))
    totals = []
    for band in backend.tiles(max_k, genes.n_sets * rung_bytes(genes, max_k)):
        profiles = refine(genes, _side_by_side(genes, rungs[band]), tuning.GAP_STEPS)
        totals.append(xp.sum(genes.distances(profiles), axis=-1))
    return xp.concat(totals, axis=1)


def rung_bytes(genes: Shapes, max_k: int) -> int:
    """Of the temporary arrays for one set at one k."""
    return 8 * max_k * min(genes.n_genes, tuning.SWAP_SAMPLES * sample_size(max_k))


def climb(genes: Shapes, top: int, rng: np.random.Generator) -> list[Fits]:
    """A fit for each k up to `top`: the one before, with a profile where genes fit worst."""
    backend, xp = genes.backend, genes.backend.xp
    draws = backend.to_device(rng.random((top, tuning.RUNG_CANDIDATES)))
    rungs: list[Fits] = []
    distances = genes.total
    for at in range(top):
        n_starts = _starts(at + 1)
        drawn = draw(backend, distances, draws[at, : draws.shape[1] // n_starts * n_starts])
        starts, _ = next_seed(genes, distances, xp.reshape(drawn, (genes.n_sets, n_starts, -1)))
        if rungs:
            kept = xp.broadcast_to(rungs[-1].profiles, (*starts.shape[:2], at, starts.shape[3]))
            starts = xp.concat([kept, starts], axis=2)
        starts = refine(genes, starts, tuning.RUNG_STEPS)
        distances = genes.distances(starts)
        totals = xp.sum(distances, axis=-1)
        best = pick(backend, xp.argmin(totals, axis=1), starts, totals, distances)
        profiles, total, distances = (each[:, None, ...] for each in best)
        rungs.append(Fits(profiles, total))
    return rungs


def _descend(genes: Shapes, climbed: list[Fits]) -> list[Fits]:
    """At each k, the better of the climb's fit and the one above without its least useful profile.

    This mends the climb's early choices, such as one profile between two clusters.
    """
    backend, xp = genes.backend, genes.backend.xp
    rungs = [climbed[-1]]
    for rival in reversed(climbed[:-1]):
        above, n_starts = rungs[-1].profiles, _starts(rival.profiles.shape[2])
        starts = dropping(backend, above, losses_without(genes, above), n_starts)
        starts = refine(genes, starts, tuning.RUNG_STEPS)
        fits = Fits(starts, xp.sum(genes.distances(starts), axis=-1))
        both = (xp.concat(pair, axis=1) for pair in zip(fits[:2], rival[:2], strict=True))
        rungs.append(best_start(backend, Fits(*both)))
    return rungs[::-1]


def _starts(k: int) -> int:
    return max(1, min(tuning.MOST_STARTS_IN_RUNG, tuning.PROFILES_IN_RUNG // k))


def _sample_with_small_clusters(genes: Shapes, max_k: int, rng: np.random.Generator) -> Shapes:
    """Favour the genes that a rough fit suits badly, since an even sample may miss their kind."""
    size = sample_size(max_k)
    if genes.n_genes <= tuning.SWAP_SAMPLES * size:
        return genes
    first = draw_sample(genes, genes.total, size, rng)
    rough = refine(first, spread_seeds(first, max_k, 1, rng), tuning.RUNG_STEPS)
    return draw_sample(genes, genes.distances(rough), tuning.SWAP_SAMPLES * size, rng)


def _side_by_side(genes: Shapes, rungs: list[Fits]) -> Array:
    """[set, rung, cluster, condition]. Profiles of zeros, which explain nothing, fill the gaps."""
    widest = rungs[-1].profiles
    shape = (genes.n_sets, len(rungs), *widest.shape[2:])
    padded = genes.backend.xp.zeros(shape, dtype=widest.dtype, device=genes.backend.device)
    for at, rung in enumerate(rungs):
        padded[:, at : at + 1, : rung.profiles.shape[2], :] = rung.profiles
    return padded
