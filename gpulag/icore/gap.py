"""The gap statistic (Tibshirani, Walther and Hastie 2001) under the fit's own distance."""

from functools import partial
from typing import NamedTuple

import numpy as np

from gpulag.icore import tuning
from gpulag.icore.ladder import climb, distances_at_every_k, rung_bytes
from gpulag.icore.observations import Observations
from gpulag.icore.partition import work_of
from gpulag.icore.references import ROUNDING, Reference, normal, shuffled
from gpulag.icore.search import draw_sample, in_enough_digits
from gpulag.icore.shapes import Shapes
from gpulag.pipeline.progress import progress_bar
from gpulag.pipeline.workers import Workers
from gpulag_backends import Array, Backend


class GapCurve(NamedTuple):
    """For each k, from 1."""

    gap: Array
    standard_error: Array
    log_distance: Array
    """Of the data's total distance, as a share of its total distance to flat lines."""
    references: str


def gap_work(shape: tuple[int, ...], max_k: int, n_references: int) -> float:
    n_profiles = (n_references + 1) * max_k * (max_k + 1) // 2
    return work_of((min(shape[0], tuning.MOST_GENES_IN_GAP), shape[1]), n_profiles)


def gap_curve(
    workers: Workers,
    data: Observations,
    max_k: int,
    n_references: int,
    seed: int,
    *,
    positive: bool,
    progress: bool,
) -> GapCurve:
    """Fit the data and its references with equal effort, at each k."""

    def fit(genes: Shapes) -> tuple[GapCurve, float]:
        curve = _curve(workers, genes, max_k, n_references, seed, progress)
        return curve, float(np.exp(curve.log_distance.min()))

    return in_enough_digits(data, max_k, fit, positive=positive)


def _curve(
    workers: Workers, genes: Shapes, max_k: int, n_references: int, seed: int, progress: bool
) -> GapCurve:
    backend = genes.backend
    genes = draw_sample(genes, genes.total, tuning.MOST_GENES_IN_GAP, np.random.default_rng(seed))
    reference = normal if _shuffling_keeps_clusters(genes, max_k, seed) else shuffled

    # A job is a batch of data sets, of which the first is the data. Workers do not change them.
    set_bytes = max(tuning.RUNGS_IN_TILE * rung_bytes(genes, max_k), 4 * genes.weighted.size)
    jobs = backend.tiles(1 + n_references, set_bytes)
    arrays = [backend.to_host(each) for each in (genes.weighted, genes.shares, genes.total)]
    task = partial(_distances, arrays, genes.positive, reference, max_k, seed)
    work = gap_work((genes.n_genes, genes.weighted.shape[1]), max_k, n_references)
    fits = workers.map(backend, task, jobs, work=work)
    distances = list(progress_bar(fits, "Choosing k", "job", show=progress, total=len(jobs)))

    logs = _log_share(np.concatenate(distances), float(arrays[2].sum()))
    data, references = logs[0], logs[1:]
    error = references.std(axis=0, ddof=1) * np.sqrt(1 + 1 / n_references)
    return GapCurve(references.mean(axis=0) - data, error, data, reference.__name__)


def _shuffling_keeps_clusters(genes: Shapes, max_k: int, seed: int) -> bool:
    """Genes that are each high in one condition are still so once shuffled, which hides them."""
    backend, xp, rng = genes.backend, genes.backend.xp, np.random.default_rng(seed)
    # The stronger half count alike, or a few outlying values would pass for such genes.
    middle = xp.sort(genes.total, axis=-1)[0, 0, genes.n_genes // 2]
    levelled = genes.counted(1 / (xp.maximum(genes.total, middle) + ROUNDING))
    sample = draw_sample(levelled, levelled.total, tuning.TRIAL_GENES, rng)
    both = Shapes.join([normal(sample, [rng]), shuffled(sample, [rng])])
    distances = xp.concat([rung.distance for rung in climb(both, max_k, rng)], axis=1)
    of_normal, of_shuffled = _log_share(backend.to_host(distances / xp.sum(sample.total)), 1)
    return bool(np.max(of_normal - of_shuffled) > tuning.SHUFFLED_GENES_CLUSTER)


def _log_share(distances: Array, total: float) -> Array:
    return np.log(distances.astype(np.float64) / total + ROUNDING)


def _distances(
    arrays: list[Array],
    positive: bool,
    reference: Reference,
    max_k: int,
    seed: int,
    backend: Backend,
    batch: slice,
) -> Array:
    """[set, k]: the total distances of a batch of data sets."""
    genes = Shapes(backend, positive, *map(backend.to_device, arrays))
    sets = [genes] if batch.start == 0 else []
    if numbers := range(max(batch.start, 1), batch.stop):
        sets.append(reference(genes, [np.random.default_rng([seed, 1, at]) for at in numbers]))
    rng = np.random.default_rng(seed)
    return backend.to_host(distances_at_every_k(Shapes.join(sets), max_k, rng))
