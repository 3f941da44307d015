"""Leaving local optima: add a profile where genes fit worst, then drop the least useful one.

This parts two clusters that share a profile, at the cost of one that has two.
"""

import numpy as np

from gpulag.icore import tuning
from gpulag.icore.alternation import Fits, alternate, best_start
from gpulag.icore.seeding import draw, next_seed
from gpulag.icore.shapes import Shapes
from gpulag_backends import Array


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
        losses = _losses(genes, grown.profiles)
        # Where even the least useful old profile is worth far more than the new, nothing can gain.
        least = xp.astype(xp.min(losses[..., :-1], axis=-1), xp.float64)
        gains = least < tuning.MOST_LOSS_OVER_GAIN * (distance - grown.distance)
        if backend.to_host(xp.any(gains)):
            trial = best_start(backend, _settle(genes, _dropping(genes, grown.profiles, losses)))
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


def _losses(genes: Shapes, profiles: Array) -> Array:
    """[set, 1, cluster]: what dropping each profile would add, if the others stayed as they are."""
    xp = genes.backend.xp

    def loss_without(tile: Shapes) -> Array:
        explained = tile.fit(profiles).explained
        is_best = explained == xp.max(explained, axis=2, keepdims=True)
        best = explained * xp.astype(is_best, explained.dtype)
        second = xp.max(explained - best, axis=2, keepdims=True)
        return xp.sum(best - xp.minimum(best, second), axis=-1)

    return sum(genes.over_tiles(loss_without, profiles.shape[2]))


def _dropping(genes: Shapes, profiles: Array, losses: Array) -> Array:
    """A start without each of the least useful profiles, since moving the rest changes a loss."""
    backend, xp = genes.backend, genes.backend.xp
    least = xp.argsort(losses, axis=-1, stable=True)[:, 0, : tuning.DROPS_TRIED]
    before = backend.arange(profiles.shape[2] - 1)[:, None] < least[..., None, None]
    return xp.where(before, profiles[:, :, :-1, :], profiles[:, :, 1:, :])
