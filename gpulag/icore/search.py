"""The search for profiles: many starts on a sample of the genes, then the best one on all."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from gpulag.errors import InputError
from gpulag.icore import tuning
from gpulag.icore.alternation import Fits, alternate, best_start
from gpulag.icore.observations import Observations
from gpulag.icore.seeding import draw, partition_means, spread_seeds
from gpulag.icore.shapes import Shapes
from gpulag.icore.swaps import swap
from gpulag.parameters import one_of, real_number, whole_number
from gpulag.wording import counted
from gpulag_backends import Array

Outcome = TypeVar("Outcome")

_FLOAT32_RESOLVES = 1e-4


@dataclass(frozen=True)
class FitSettings:
    init: str = "k-means++"
    n_init: int = 10
    max_iter: int = 300
    tol: float = 1e-5

    def __post_init__(self) -> None:
        one_of("init", self.init, ("k-means++", "random"))
        whole_number("n_init", self.n_init, least=1)
        whole_number("max_iter", self.max_iter, least=1)
        real_number("tol", self.tol)


def require_genes(count: int, n_clusters: int) -> None:
    if count < n_clusters:
        raise InputError(
            f"{counted(n_clusters, 'cluster')} cannot be made from {counted(count, 'gene')}. "
            "A gene counts if it is expressed, changes, and has values in three conditions or more."
        )


def in_enough_digits(
    data: Observations,
    n_clusters: int,
    fit: Callable[[Shapes], tuple[Outcome, float]],
    *,
    positive: bool,
) -> Outcome:
    """Fit in float32 if its digits suffice. `fit` also gives the share that it left unexplained."""
    backend, xp = data.backend, data.backend.xp
    genes = Shapes.of(data, xp.float32, positive=positive)
    require_genes(genes.n_genes, n_clusters)
    lopsided = xp.astype(xp.max(genes.shares, axis=1) > 1 - _FLOAT32_RESOLVES, xp.float32)
    if backend.to_host(xp.mean(lopsided)) < tuning.MOST_LOPSIDED_GENES:
        outcome, unexplained = fit(genes)
        if unexplained > _FLOAT32_RESOLVES:
            return outcome
    del genes
    return fit(Shapes.of(data, xp.float64, positive=positive))[0]


def search(genes: Shapes, n_clusters: int, settings: FitSettings, rng: np.random.Generator) -> Fits:
    """One fit for each data set."""
    size = sample_size(n_clusters)
    sample = draw_sample(genes, genes.total, size, rng)
    is_spread = settings.init == "k-means++"
    seeds = (spread_seeds if is_spread else partition_means)(
        sample, n_clusters, settings.n_init, rng
    )
    starts = alternate(
        sample, seeds, max_steps=tuning.START_STEPS, tolerance=tuning.START_TOLERANCE
    )
    profiles = best_start(genes.backend, starts).profiles
    if is_spread and n_clusters > 1:
        # Favouring the genes that fit badly brings in clusters too small for the first sample.
        sample = draw_sample(genes, genes.distances(profiles), tuning.SWAP_SAMPLES * size, rng)
        fits = alternate(
            sample, profiles, max_steps=tuning.START_STEPS, tolerance=tuning.START_TOLERANCE
        )
        profiles = swap(sample, fits, rng)
    return alternate(genes, profiles, max_steps=settings.max_iter, tolerance=settings.tol)


def sample_size(n_clusters: int) -> int:
    return max(tuning.SMALLEST_SAMPLE, tuning.SAMPLE_PER_CLUSTER * n_clusters)


def draw_sample(genes: Shapes, importance: Array, size: int, rng: np.random.Generator) -> Shapes:
    """Draw half by `importance` and half evenly, and weigh each draw so that totals stay fair."""
    backend, xp = genes.backend, genes.backend.xp
    if genes.n_genes <= size:
        return genes
    average = xp.mean(importance, axis=-1, keepdims=True)
    odds = 1 + importance / xp.where(average > 0, average, 1.0)
    drawn = draw(backend, odds, backend.to_device((np.arange(size) + rng.random(size)) / size))
    return genes.take(drawn[:, 0, :]).counted(1 / xp.take_along_axis(odds, drawn, axis=-1))
