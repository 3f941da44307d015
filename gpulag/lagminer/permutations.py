"""Family-wise p-values, from the largest cluster in each of many shuffled cubes."""

from functools import partial

import numpy as np

from gpulag.lagminer.rules.thresholds import Thresholds
from gpulag.lagminer.search import Search, triplet_cells
from gpulag.lagminer.work_limits import WorkLimits
from gpulag.pipeline.progress import progress_bar
from gpulag.pipeline.workers import Workers
from gpulag_backends import Array, Backend


def shuffle(values: Array, rng: np.random.Generator) -> Array:
    """Permute each gene's samples, and reverse its time axis at random."""
    n_genes, n_samples, _ = values.shape
    samples = np.broadcast_to(np.arange(n_samples)[:, None], (n_samples, n_genes))
    shuffled = values[np.arange(n_genes)[:, None], rng.permuted(samples, axis=0).T]
    backwards = rng.random(n_genes) < 0.5
    shuffled[backwards] = shuffled[backwards, :, ::-1]
    return shuffled


def null_sizes(
    workers: Workers,
    backend: Backend,
    values: Array,
    limits: Thresholds,
    count: int,
    seed: int,
    *,
    progress: bool,
) -> Array:
    """The size of the largest cluster in each shuffled cube; 0 where there is none."""
    task = partial(_largest_after_shuffling, values, limits, seed)
    work = count * triplet_cells(values.shape)
    sizes = workers.map(backend, task, range(count), work=work)
    return np.array(list(progress_bar(sizes, "Permutations", "cube", total=count, show=progress)))


def _largest_after_shuffling(
    values: Array, limits: Thresholds, seed: int, backend: Backend, number: int
) -> int:
    rng = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(number,)))
    search = Search(backend, shuffle(values, rng), limits, WorkLimits.for_default_list())
    found = search.default_list()
    return found[0].size if found else 0


def p_values(sizes: list[int], null: Array) -> Array:
    at_least_as_large = len(null) - np.searchsorted(np.sort(null), sizes)
    return (1 + at_least_as_large) / (1 + len(null))
