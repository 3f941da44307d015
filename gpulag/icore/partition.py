"""From means and errors to profiles and labels."""

from typing import NamedTuple

import numpy as np

from gpulag.icore.alternation import Fits
from gpulag.icore.assignment import Assignment, assign
from gpulag.icore.observations import Observations
from gpulag.icore.search import FitSettings, in_enough_digits, search
from gpulag.icore.shapes import Shapes, repeats, standardise
from gpulag.stats.fit import majority_sign
from gpulag_backends import Array, NumpyBackend


class Partition(NamedTuple):
    profiles: Array
    """[cluster, condition], the largest cluster first."""
    genes: Assignment
    n_filled: int
    """Fewer than the profiles, if the genes have too few different shapes."""
    steps: int
    settled: bool


def partition(
    data: Observations, n_clusters: int, settings: FitSettings, seed: int, *, positive: bool
) -> Partition:
    backend, xp = data.backend, data.backend.xp

    def fit(genes: Shapes) -> tuple[Fits, float]:
        fits = search(genes, n_clusters, settings, np.random.default_rng(seed))
        unexplained = fits.distance[0, 0] / xp.astype(xp.sum(genes.total), xp.float64)
        return fits, float(backend.to_host(unexplained))

    with backend.own_threads_only():
        fits = in_enough_digits(data, n_clusters, fit, positive=positive)
        found = backend.to_host(fits.profiles)[0, 0].astype(np.float64)
        host = NumpyBackend.open()
        profiles = standardise(host, found)
        # Rounding alone would share genes out among equal profiles.
        spare = repeats(host, profiles, positive=positive)
        genes = assign(data, profiles[~spare], positive=positive)
    profiles = np.concatenate([profiles[~spare], profiles[spare]])

    placed = genes.label >= 0
    labels = genes.label[placed]
    sizes = np.bincount(labels, minlength=n_clusters)
    if not positive:  # the sign is free, so most members get a positive scale
        signs = majority_sign(genes.scale[placed], labels, n_clusters)
        profiles *= signs[:, None]
        genes.scale[placed] *= signs[labels]
        genes.correlation[placed] *= signs[labels]
    order = np.argsort(-sizes, kind="stable")
    renumbered = np.append(np.argsort(order), -1)
    genes = genes._replace(label=renumbered[genes.label], next_label=renumbered[genes.next_label])
    return Partition(profiles[order], genes, int(np.count_nonzero(sizes)), fits.steps, fits.settled)


def work_of(shape: tuple[int, ...], n_profiles: int) -> float:
    """The size of a job, as `choose_backend` counts it."""
    return shape[0] * n_profiles * (100 + 2 * shape[1])
