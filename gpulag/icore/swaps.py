"""Leaving local optima: add a profile where genes fit worst, then drop the least useful one.

This parts two clusters that share a profile, at the cost of one that has two.
"""

import operator
from functools import reduce
from typing import Any

import numpy as np

from gpulag.icore import tuning
from gpulag.icore.alternation import Fits, alternate, best_start
from gpulag.icore.seeding import draw, next_seed
from gpulag.icore.shapes import Shapes
from gpulag_backends import Array, Backend


def swap(genes: Shapes, fits: Fits, rng: np.random.Generator) -> Array:
    """Improve each set's single fit, until its swaps stop gaining and it leaves the batch."""
    backend, xp = genes.backend, genes.backend.xp
    profiles, distance = fits.profiles, fits.distance
    draws = backend.to_device(rng.random((profiles.shape[2], 1, tuning.SWAP_CANDIDATES)))
    failures = xp.zeros_like(distance, dtype=xp.int64)
    numbers = np.arange(genes.n_sets)
    latest: dict[int, Array] = {}
    for at in range(draws.shape[0]):
        distances = genes.distances(profiles)
        # Squared, or the many genes that are only noisy would take nearly every draw.
        seed, _ = next_seed(genes, distances, draw(backend, distances**2, draws[at, ...]))
        grown = _settle(genes, xp.concat([profiles, seed], axis=2))
        losses = losses_without(genes, grown.profiles)
        # Where even the least useful old profile is worth far more than the new, nothing can gain.
        least = xp.astype(xp.min(losses[..., :-1], axis=-1), xp.float64)
        gains = least < tuning.MOST_LOSS_OVER_GAIN * (distance - grown.distance)
        if backend.to_host(xp.any(gains)):
            starts = dropping(backend, grown.profiles, losses, tuning.DROPS_TRIED)
            trial = best_start(backend, _settle(genes, starts))
            gains = gains & (trial.distance < (1 - tuning.SWAP_TOLERANCE) * distance)
            profiles = xp.where(gains[..., None, None], trial.profiles, profiles)
            distance = xp.where(gains, trial.distance, distance)
        failures = xp.where(gains, 0, failures + 1)
        latest |= {number: profiles[place, ...] for place, number in enumerate(numbers.tolist())}
        going = np.flatnonzero(backend.to_host(failures) < tuning.MOST_FAILED_SWAPS)
        if len(going) == 0:
            break
        if len(going) < len(numbers):
            numbers, kept = numbers[going], backend.to_device(going)
            genes = genes.only_sets(kept)
            profiles, distance, failures = (
                xp.take(each, kept, axis=0) for each in (profiles, distance, failures)
            )
    return xp.stack(list(latest.values()))


def _settle(genes: Shapes, profiles: Array) -> Fits:
    return alternate(genes, profiles, max_steps=tuning.SWAP_STEPS, tolerance=tuning.SWAP_TOLERANCE)


def losses_without(genes: Shapes, profiles: Array) -> Array:
    """[set, 1, cluster]: what dropping each profile would add, if the others stayed as they are."""
    backend, xp = genes.backend, genes.backend.xp

    def of_tile(tile: Shapes) -> Array:
        explained = tile.fit(profiles).explained
        others = backend.fused(_all_but, explained, xp.max(explained, axis=2, keepdims=True))
        lead = backend.fused(_lead, explained, xp.max(others, axis=2, keepdims=True))
        return xp.sum(lead, axis=-1)

    return reduce(operator.add, genes.over_tiles(of_tile, profiles.shape[2]))


def _all_but(xp: Any, explained: Array, best: Array) -> Array:
    return explained * xp.astype(explained < best, explained.dtype)


def _lead(xp: Any, explained: Array, second: Array) -> Array:
    return explained - xp.minimum(explained, second)


def dropping(backend: Backend, profiles: Array, losses: Array, n_starts: int) -> Array:
    """A start without each of the least useful profiles, since moving the rest changes a loss."""
    xp = backend.xp
    least = xp.argsort(losses, axis=-1, stable=True)[:, 0, : min(n_starts, profiles.shape[2])]
    before = backend.arange(profiles.shape[2] - 1)[:, None] < least[..., None, None]
    return xp.where(before, profiles[:, :, :-1, :], profiles[:, :, 1:, :])
