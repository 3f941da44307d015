"""What is read off a curve: its largest change, its peak, its half-time, and how much lasts."""

from typing import Any, NamedTuple, Self

import numpy as np

from gpulag.timing.curves import Posterior
from gpulag_backends import Array, Backend

DRAWS = 200
# If the whole change comes between two times, any moment between them is about as likely.
_UNSEEN_STEP = 1.2
_LARGEST_LOG = 100.0
_TINY = 1e-30


class Landmarks(NamedTuple):
    """Each is `[gene, draw]`, on the device. The first draw is the posterior's mean."""

    change: Array
    half_time: Array
    peak_time: Array
    lasting: Array


class Deviates(NamedTuple):
    """The random numbers behind the draws. All genes share them, so their order does not matter."""

    curves: Array
    """[later time, draw]"""
    crossings: Array
    peaks: Array

    @classmethod
    def draw(cls, n_later: int, rng: np.random.Generator) -> Self:
        from scipy.special import ndtri

        # Each row has every quantile once, which steadies the ends of an interval.
        even = (np.arange(DRAWS) + 0.5) / DRAWS
        shares = rng.permuted(np.tile(even, (n_later + 2, 1)), axis=1)
        shares = np.hstack([np.full((len(shares), 1), 0.5), shares]).astype(np.float32)
        return cls(ndtri(shares[2:]), ndtri(shares[0]), 2 * shares[1] - 1)


def read_landmarks(
    backend: Backend, posterior: Posterior, times: Array, deviates: Deviates
) -> Landmarks:
    xp, n_later = backend.xp, posterior.mean.shape[1]
    normal, crossings = backend.to_device(deviates.curves), backend.to_device(deviates.crossings)
    mean, root = (xp.astype(each, xp.float32) for each in posterior)
    curves = [root[:, at, :] @ normal + mean[:, at, None] for at in range(n_later)]
    highest, peak = xp.abs(curves[0]), xp.zeros_like(curves[0])
    for at, values in enumerate(curves[1:], 1):
        highest, peak = backend.fused(_higher, highest, peak, values, float(at))
    # On a plateau a draw's highest value is too high, so it is read at another draw's peak.
    elsewhere = xp.concat([peak[:, :1], peak[:, 2:], peak[:, 1:2]], axis=1)
    change = curves[0] * (_is(xp, elsewhere, 0.0))
    for at, values in enumerate(curves[1:], 1):
        change = backend.fused(_picked, change, elsewhere, values, float(at))

    # The steps before the crossing are counted, and the values on both sides of it fetched.
    sign, threshold = backend.fused(_halfway, change)
    waiting, step = xp.ones(change.shape, dtype=xp.bool, device=backend.device), 0 * peak
    for values in curves[:-1]:
        waiting, step = backend.fused(_still_waiting, waiting, step, values, sign, threshold)
    stacked = xp.reshape(xp.stack([xp.zeros_like(change), *curves]), (-1,))
    steps = xp.astype(step, xp.int64)
    place = steps * change.size + xp.reshape(backend.arange(change.size), change.shape)
    before, after = (backend.take(stacked, place + each) for each in (0, change.size))
    share = backend.fused(_share_of_step, before, after, change, crossings)

    def at_steps(values: Array, positions: Array) -> Array:
        return backend.take(backend.to_device(values.astype(np.float32)), positions)

    gaps, top = np.diff(times), xp.astype(peak, xp.int64)
    half_time = at_steps(times - times[0], steps) + share * at_steps(gaps, steps)
    # The true peak may lie anywhere nearer to this time than to its neighbours.
    reach = np.where(deviates.peaks > 0, np.append(gaps[1:], 0)[:, None], gaps[:, None]) / 2
    moments = (times[1:, None] - times[0] + deviates.peaks * reach).ravel()
    peak_time = at_steps(moments, top * (DRAWS + 1) + backend.arange(DRAWS + 1))
    lasting = backend.fused(_lasting, curves[-1], change)
    change = backend.fused(_up_to_own_peak, change, highest, sign, highest[:, :1])
    return Landmarks(change, half_time, peak_time, lasting)


def summarise(backend: Backend, draws: Array) -> Array:
    """[gene, 3], on the host: the estimate, and a 95% interval that holds it."""
    xp, tail = backend.xp, round(0.025 * DRAWS) - 1
    estimate, ordered = draws[:, 0], xp.sort(draws[:, 1:], axis=1, stable=False)
    low = (ordered[:, tail] + ordered[:, tail + 1]) / 2
    high = (ordered[:, -1 - tail] + ordered[:, -2 - tail]) / 2
    bounds = [estimate, xp.minimum(low, estimate), xp.maximum(high, estimate)]
    return backend.to_host(xp.stack(bounds, axis=1))


def _higher(xp: Any, highest: Array, peak: Array, values: Array, at: float) -> tuple[Array, Array]:
    size = xp.abs(values)
    return xp.maximum(highest, size), xp.maximum(peak, xp.astype(size > highest, xp.float32) * at)


def _is(xp: Any, peak: Array, at: float) -> Array:
    return xp.astype(peak == at, xp.float32)


def _picked(xp: Any, change: Array, peak: Array, values: Array, at: float) -> Array:
    return change + values * _is(xp, peak, at)


def _halfway(xp: Any, change: Array) -> tuple[Array, Array]:
    """The log2 change at which the linear one is half its extreme, turned to be positive."""
    sign = 1 - 2 * xp.astype(change < 0, xp.float32)
    return sign, sign * (xp.maximum(change, 0) + xp.log2(1 + _power(xp, -xp.abs(change))) - 1)


def _still_waiting(
    xp: Any, waiting: Array, step: Array, values: Array, sign: Array, threshold: Array
) -> tuple[Array, Array]:
    waiting = waiting & (values * sign < threshold)
    return waiting, step + xp.astype(waiting, xp.float32)


def _share_of_step(xp: Any, before: Array, after: Array, change: Array, normal: Array) -> Array:
    """Where a straight line on the linear scale crosses, moved as far as the step could hide."""
    top = xp.maximum(change, 0)
    # As shares of the higher end, of which the lower end is then `low`.
    low, before, after = (_power(xp, each) for each in (-xp.abs(change), before - top, after - top))
    middle = (1 + low) / 2
    first, second = xp.abs(middle - before), xp.abs(after - middle)
    held = xp.minimum((first + second) / (1 - low + _TINY), 1)
    first = first * xp.exp(_UNSEEN_STEP * held * held * held * normal)
    return first / (first + second + _TINY)


def _power(xp: Any, logs: Array) -> Array:
    return xp.exp(xp.minimum(logs, _LARGEST_LOG) * 0.6931472)


def _up_to_own_peak(xp: Any, change: Array, highest: Array, sign: Array, estimate: Array) -> Array:
    """Another draw's peak would make the far end of the interval too low on a steady rise."""
    return xp.where(xp.abs(change) > estimate, sign * highest, change)


def _lasting(xp: Any, last: Array, change: Array) -> Array:
    return xp.maximum(xp.minimum(last * change / (change * change + _TINY), 1), -1)
