"""The paper's loop: assign genes to profiles, and fit profiles to genes, for many fits at once."""

from functools import reduce
from typing import Any, NamedTuple

from gpulag.icore import tuning
from gpulag.icore.seeding import pick
from gpulag.icore.shapes import Shapes, repeats, standardise
from gpulag_backends import Array, Backend


class Fits(NamedTuple):
    profiles: Array
    """[set, start, cluster, condition]"""
    distance: Array
    """[set, start]: the total distance, in float64."""
    steps: int = 0
    settled: bool = True


def alternate(genes: Shapes, profiles: Array, *, max_steps: int, tolerance: float) -> Fits:
    """Step until no total falls by more than the share `tolerance`.

    A fit that has settled stays as it is, so its outcome does not depend on the rest of the batch.
    """
    backend, xp = genes.backend, genes.backend.xp
    previous = xp.full(profiles.shape[:2], xp.inf, dtype=xp.float64, device=backend.device)
    moving, rounding = previous > 0, _rounding(genes)
    for step in range(1, max_steps + 1):
        refitted, distance, weight = _step(genes, profiles)
        moving = backend.fused(_is_moving, moving, previous, distance, tolerance)
        if step == max_steps:
            break
        profiles, previous = xp.where(moving[..., None, None], refitted, profiles), distance
        if step % backend.steps_between_waits:
            continue
        empty = ~xp.any(weight > 0, axis=-1) | repeats(backend, profiles, positive=genes.positive)
        # With nothing left to explain, there are fewer shapes than clusters.
        empty = empty & (distance > rounding)[..., None]
        any_moving, any_empty = backend.to_host(xp.stack([xp.any(moving), xp.any(empty)]))
        if any_empty and step % tuning.STEPS_BETWEEN_RESEEDS == 0:
            profiles, reseeded = _reseed(genes, profiles, empty), xp.any(empty, axis=-1)
            moving, previous = moving | reseeded, xp.where(reseeded, xp.inf, previous)
        elif not any_moving and not any_empty:
            break
    return Fits(profiles, distance, step, step < max_steps)


def refine(genes: Shapes, profiles: Array, steps: int) -> Array:
    """A fixed number of steps, for which the host need not wait. A profile of zeros stays so."""
    for steps_left in reversed(range(steps)):
        profiles, _, _ = _step(genes, profiles, tuning.OVERSHOOT if steps_left else 1.0)
    return profiles


def best_start(backend: Backend, fits: Fits) -> Fits:
    best = backend.xp.argmin(fits.distance, axis=1)
    return Fits(*(each[:, None, ...] for each in pick(backend, best, *fits[:2])))


def _step(genes: Shapes, profiles: Array, stride: float = 1.0) -> tuple[Array, Array, Array]:
    """The profiles refitted to their nearest genes; the total before; and each value's weight."""
    backend, xp = genes.backend, genes.backend.xp

    def over_members(factors: Array, terms: Array) -> Array:
        # In this order, BLAS is faster for a few profiles.
        sums = terms @ xp.reshape(factors, (genes.n_sets, -1, terms.shape[-1])).mT
        return xp.reshape(sums.mT, profiles.shape)

    def sums(tile: Shapes) -> list[Array]:
        scale, explained, mean, _ = tile.fit(profiles)
        best = xp.max(explained, axis=2)
        factors = backend.fused(_factors_of_members, scale, mean, explained, best[:, :, None, :])
        distance = xp.astype(xp.sum(tile.unexplained(best), axis=-1), xp.float64)
        return [*map(over_members, factors, (tile.weighted, tile.shares, tile.shares)), distance]

    of_values, of_shifts, weight, distance = reduce(
        lambda so_far, more: [a + b for a, b in zip(so_far, more, strict=True)],
        genes.over_tiles(sums, profiles.shape[1] * profiles.shape[2]),
    )
    refitted = backend.fused(_refitted, profiles, of_values, of_shifts, weight, stride)
    return standardise(backend, refitted), distance, weight


def _factors_of_members(
    xp: Any, scale: Array, mean: Array, explained: Array, best: Array
) -> tuple[Array, Array, Array]:
    """What a gene's values, shift and weights count for in its nearest profile, and 0 elsewhere."""
    own = xp.astype(explained == best, scale.dtype)
    own *= scale
    square = own * own
    # The values are centred, so each gene's shift is its scale times minus this mean.
    return own, square * mean, square


def _refitted(
    xp: Any, profiles: Array, of_values: Array, of_shifts: Array, weight: Array, stride: float
) -> Array:
    seen = weight > 0
    best = xp.where(seen, (of_values + of_shifts) / xp.where(seen, weight, 1.0), profiles)
    return best + (stride - 1) * (best - profiles)


def _is_moving(xp: Any, moving: Array, previous: Array, distance: Array, tolerance: float) -> Array:
    return moving & (previous - distance > tolerance * distance)


def _rounding(genes: Shapes) -> Array:
    xp = genes.backend.xp
    eps = float(xp.finfo(genes.total.dtype).eps)
    return 100 * eps * xp.astype(xp.sum(genes.total, axis=-1), xp.float64)


def _reseed(genes: Shapes, profiles: Array, empty: Array) -> Array:
    """Give the empty clusters of each fit the shapes of its worst-fitted genes."""
    xp = genes.backend.xp
    worst_first = xp.argsort(-genes.distances(profiles), axis=-1, stable=True)
    turn = xp.maximum(xp.cumulative_sum(xp.astype(empty, xp.int64), axis=-1) - 1, 0)
    chosen = xp.reshape(xp.take_along_axis(worst_first, turn, axis=-1), (genes.n_sets, -1))
    seeds = xp.reshape(genes.take(chosen).as_profiles(exact=True), profiles.shape)
    return xp.where(empty[..., None], seeds, profiles)
