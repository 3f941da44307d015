"""Time order (TORD): how a window ranks its values, up to turning the ranks upside down."""

from collections.abc import Iterator, Sequence
from math import prod
from typing import Any

import numpy as np

from gpulag.lagminer.rules.keys import Key, combine
from gpulag_backends import Array, Backend

_MOST_TIMES_IN_A_NUMBER = 16


def rank_steps(xp: Any, values: Sequence[Array], since: int = 1) -> Iterator[Key]:
    """For each time from `since`, where its value falls among the earlier ones.

    `values` holds one array for each time. Two windows have the same TORD exactly when all their
    steps agree. Each window is turned so that its first change is a rise.
    """
    dtype = xp.int8 if len(values) < 64 else xp.int32

    def compare(later: Array, earlier: Array) -> Array:
        return xp.astype(later > earlier, dtype) - xp.astype(later < earlier, dtype)

    direction = None
    for time in range(1, len(values)):
        balance = compare(values[time], values[0])
        direction = balance if direction is None else direction + balance * (1 - xp.abs(direction))
        if time >= since:
            for earlier in values[1:time]:
                balance = balance + compare(values[time], earlier)
            yield Key(balance * direction + time, 2 * time + 1)


def tord_key(backend: Backend, values: Sequence[Array]) -> Key:
    """A key that is equal for windows with equal TORDs."""
    xp = backend.xp
    if len(values) == 1:
        return Key(xp.zeros_like(values[0], dtype=xp.int64), 1)
    if len(values) > _MOST_TIMES_IN_A_NUMBER:
        return combine(backend, *rank_steps(xp, values))
    return Key(backend.fused(_as_number, *values), prod(range(3, 2 * len(values), 2)))


def _as_number(xp: Any, *values: Array) -> Array:
    first, *later = rank_steps(xp, values)
    number = xp.astype(first.values, xp.int64)
    for step in later:
        number = number * step.size + step.values
    return number


def like_first(values: Array) -> Array:
    """On the host: flag where `values[time, sample, window]` has the first window's TORD.

    Unlike a key, this takes a sort and not a comparison of all pairs, which suits long windows.
    """
    ordered = values[values[:, :, 0].argsort(axis=0), np.arange(values.shape[1])]
    moves = np.sign(ordered[1:] - ordered[:-1])
    return (moves == moves[:, :, :1]).all(axis=0) | (moves == -moves[:, :, :1]).all(axis=0)
