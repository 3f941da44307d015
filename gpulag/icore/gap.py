"""The gap statistic (Tibshirani, Walther and Hastie 2001) under the fit's own distance."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from gpulag.icore import tuning
from gpulag.icore.partition import work_of
from gpulag.icore.references import ROUNDING, Reference, normal, shuffled, unchanged
from gpulag.icore.search import FitSettings, draw_sample, search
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
    genes: Shapes,
    max_k: int,
    n_references: int,
    settings: FitSettings,
    seed: int,
    *,
    progress: bool,
) -> GapCurve:
    """Fit the data and its references with equal effort, at each k."""
    genes = draw_sample(genes, genes.total, tuning.MOST_GENES_IN_GAP, np.random.default_rng(seed))
    settings = replace(settings, max_iter=tuning.GAP_STEPS, tol=tuning.GAP_TOLERANCE)
    is_hidden = _shuffling_keeps_clusters(genes, max_k, settings, seed)
    makers = [unchanged, *[normal if is_hidden else shuffled] * n_references]
    logs = _log_distances(workers, genes, makers, max_k, settings, seed, progress=progress)
    data, references = logs[0], logs[1:]
    error = references.std(axis=0, ddof=1) * np.sqrt(1 + 1 / n_references)
    kind = "normal" if is_hidden else "shuffled"
    return GapCurve(references.mean(axis=0) - data, error, data, kind)


def _shuffling_keeps_clusters(genes: Shapes, max_k: int, settings: FitSettings, seed: int) -> bool:
    """Genes that are each high in one condition are still so once shuffled, which hides them."""
    xp = genes.backend.xp
    # The stronger half count alike, or a few outlying values would pass for such genes.
    middle = xp.sort(genes.total, axis=-1)[0, 0, genes.n_genes // 2]
    levelled = genes.counted(1 / (xp.maximum(genes.total, middle) + ROUNDING))
    sample = draw_sample(levelled, levelled.total, tuning.TRIAL_GENES, np.random.default_rng(seed))
    of_normal, of_shuffled = _log_distances(
        Workers(),
        sample,
        [normal, shuffled],
        max_k,
        replace(settings, n_init=2),
        seed,
        progress=False,
    )
    return bool(np.max(of_normal - of_shuffled) > tuning.SHUFFLED_GENES_CLUSTER)


def _log_distances(
    workers: Workers,
    genes: Shapes,
    makers: Sequence[Reference],
    max_k: int,
    settings: FitSettings,
    seed: int,
    *,
    progress: bool,
) -> Array:
    """[data set, k]. A batch of sets is one tensor, and a job fits one batch at some of the k."""
    backend = genes.backend
    # Enough sets at once that their starts fill a tile, unless the sets themselves are large.
    starts = min(genes.n_genes, tuning.GENES_IN_TILE) * max_k * settings.n_init
    batches = backend.tiles(len(makers), max(4 * starts, genes.weighted.size // 4))
    # Each job makes its own references, so a batch is split no further than the workers need.
    parts = min(max_k, math.ceil(workers.jobs_to_fill(backend) / len(batches)))
    # The largest k go first, so that no long job is left for the end.
    jobs = [
        (batch, np.arange(max_k - part, 0, -parts)) for part in range(parts) for batch in batches
    ]
    arrays = [backend.to_host(each) for each in (genes.weighted, genes.shares, genes.total)]
    task = partial(_distances, arrays, genes.positive, makers, settings, seed)
    work = gap_work((genes.n_genes, genes.weighted.shape[1]), max_k, len(makers) - 1)

    fits = workers.map(backend, task, jobs, work=work)
    fits_shown = progress_bar(fits, "Choosing k", "job", show=progress, total=len(jobs))
    distances = np.empty((len(makers), max_k))
    for (batch, counts), found in zip(jobs, fits_shown, strict=True):
        distances[batch, counts - 1] = found
    return np.log(distances / float(arrays[2].sum()) + ROUNDING)


def _distances(
    arrays: list[Array],
    positive: bool,
    makers: Sequence[Reference],
    settings: FitSettings,
    seed: int,
    backend: Backend,
    job: tuple[slice, Array],
) -> Array:
    """[set, count]: the total distance of each set in a batch, with each count of clusters."""
    batch, counts = job
    genes = Shapes(backend, positive, *map(backend.to_device, arrays))
    numbers = range(len(makers))[batch]
    sets = Shapes.join([makers[at](genes, np.random.default_rng([seed, 1, at])) for at in numbers])
    fits = [search(sets, k, settings, np.random.default_rng(seed)) for k in counts.tolist()]
    return backend.to_host(backend.xp.concat([each.distance for each in fits], axis=1))
