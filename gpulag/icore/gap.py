"""The gap statistic (Tibshirani, Walther and Hastie 2001) under the fit's own distance."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gpulag.icore.search import Effort, draw_sample, search
from gpulag.icore.shapes import Shapes
from gpulag.progress import progress_bar
from gpulag_backends import Array

# More genes than this, and closer convergence, hardly move the curve.
_MOST_GENES = 20_000
_MOST_STEPS = 30
_TOLERANCE = 3e-4
_ROUNDING = 1e-12
# In log distance. Log-normal and Cauchy noise stay below it.
_SHUFFLED_GENES_CLUSTER = 0.75
_TRIAL_GENES = 2000
_GENES_IN_TILE = 600

Reference = Callable[[Shapes, np.random.Generator], Shapes]


class GapCurve(NamedTuple):
    """For each k, from 1."""

    gap: Array
    standard_error: Array
    log_distance: Array
    """Of the data's total distance, as a share of its total distance to flat lines."""
    references: str


def gap_curve(
    genes: Shapes, max_k: int, n_references: int, effort: Effort, seed: int, *, progress: bool
) -> GapCurve:
    """Fit the data and its references with equal effort, at each k."""
    genes = draw_sample(genes, genes.total, _MOST_GENES, np.random.default_rng(seed))
    effort = replace(effort, max_iter=_MOST_STEPS, tol=_TOLERANCE)
    is_hidden = _shuffling_keeps_clusters(genes, max_k, effort, seed)
    makers = [_unchanged, *[_normal if is_hidden else _shuffled] * n_references]
    logs = _log_distances(genes, makers, max_k, effort, seed, progress=progress)
    data, references = logs[0], logs[1:]
    error = references.std(axis=0, ddof=1) * np.sqrt(1 + 1 / n_references)
    kind = "normal" if is_hidden else "shuffled"
    return GapCurve(references.mean(axis=0) - data, error, data, kind)


def _shuffling_keeps_clusters(genes: Shapes, max_k: int, effort: Effort, seed: int) -> bool:
    """Genes that are each high in one condition are still so once shuffled, which hides them."""
    xp = genes.backend.xp
    # The stronger half count alike, or a few outlying values would pass for such genes.
    middle = xp.sort(genes.total, axis=-1)[0, 0, genes.n_genes // 2]
    levelled = genes.counted(1 / (xp.maximum(genes.total, middle) + _ROUNDING))
    sample = draw_sample(levelled, levelled.total, _TRIAL_GENES, np.random.default_rng(seed))
    normal, shuffled = _log_distances(
        sample, [_normal, _shuffled], max_k, replace(effort, n_init=2), seed, progress=False
    )
    return bool(np.max(normal - shuffled) > _SHUFFLED_GENES_CLUSTER)


def _log_distances(
    genes: Shapes,
    makers: Sequence[Reference],
    max_k: int,
    effort: Effort,
    seed: int,
    *,
    progress: bool,
) -> Array:
    """[data set, k]. A batch of sets is one tensor, and threads take a k each."""
    backend, xp = genes.backend, genes.backend.xp
    one_thread = replace(genes, backend=replace(backend, threads=1))
    # Enough sets at once that their starts fill a tile, unless the sets themselves are large.
    starts = min(genes.n_genes, _GENES_IN_TILE) * max_k * effort.n_init
    batches = backend.tiles(len(makers), max(4 * starts, genes.pull.size // 4))

    def jobs() -> Iterator[tuple[Shapes, int]]:
        for batch in batches:
            numbers = range(len(makers))[batch]
            made = [makers[at](one_thread, np.random.default_rng([seed, 1, at])) for at in numbers]
            sets = Shapes.join(made)
            yield from ((sets, k) for k in range(1, max_k + 1))

    def fit(job: tuple[Shapes, int]) -> Array:
        return search(*job, effort, np.random.default_rng(seed)).distance

    count = len(batches) * max_k
    fits = list(
        progress_bar(backend.map(fit, jobs()), "Choosing k", "fit", show=progress, total=count)
    )
    by_batch = [xp.concat(fits[at : at + max_k], axis=1) for at in range(0, count, max_k)]
    flat = xp.astype(xp.sum(genes.total), xp.float64)
    return np.log(backend.to_host(xp.concat(by_batch) / flat) + _ROUNDING)


def _unchanged(genes: Shapes, rng: np.random.Generator) -> Shapes:
    return genes


def _shuffled(genes: Shapes, rng: np.random.Generator) -> Shapes:
    """Each gene's (value, error) pairs in a random order.

    What a condition's errors have in common, such as fewer replicates, stays in its place. Noise
    is larger there in every gene, which would otherwise pass for clusters.
    """
    backend, xp = genes.backend, genes.backend.xp
    _, n_conditions, n_genes = genes.pull.shape
    present = xp.astype(genes.shares > 0, genes.shares.dtype)
    usual = xp.sum(genes.shares, axis=2, keepdims=True) + _ROUNDING
    usual /= xp.sum(present, axis=2, keepdims=True) + _ROUNDING
    # Centring took more from the precise values. A mean like the one it removed evens that out.
    draws = backend.to_device(rng.standard_t(n_conditions - 1, n_genes).astype(np.float32))
    means = draws * xp.sqrt(genes.total / (n_conditions - 1))
    values = genes.pull / (genes.shares + (1 - present)) + means

    order = rng.permuted(np.tile(np.arange(n_conditions, dtype=np.int32), (n_genes, 1)), axis=1)
    on_device = backend.to_device(np.ascontiguousarray(order.T))[None, ...]
    values = xp.take_along_axis(values * xp.sqrt(usual), on_device, axis=1) / xp.sqrt(usual)
    weights = xp.take_along_axis(genes.shares / usual, on_device, axis=1) * usual
    return _in_place_of(genes, values, weights / xp.sum(weights, axis=1, keepdims=True))


def _normal(genes: Shapes, rng: np.random.Generator) -> Shapes:
    """Independent normal values, with each gene's errors shuffled."""
    values = genes.backend.to_device(rng.standard_normal(genes.pull.shape, dtype=np.float32))
    return _in_place_of(genes, values, _shuffled(genes, rng).shares)


def _in_place_of(genes: Shapes, values: Array, shares: Array) -> Shapes:
    """New genes, each as large as the old one."""
    xp = genes.backend.xp
    values = values - xp.sum(shares * values, axis=1, keepdims=True)
    pull = shares * values
    variances = xp.sum(pull * values, axis=1, keepdims=True)
    pull *= xp.sqrt(genes.total / xp.where(variances > 0, variances, 1.0))
    return replace(genes, pull=pull, shares=shares)
