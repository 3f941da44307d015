"""Time order (TORD): how a window ranks its values, up to turning the ranks upside down."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from gpulag.lagminer.rules.keys import Key, combine
from gpulag_backends import Array, Backend


def rank_steps(xp: Any, values: Sequence[Array], since: int = 1) -> Iterator[Key]:
    """For each time from `since`, where its value falls among the earlier ones.

    `values` holds one array for each time. Two windows have the same TORD exactly when all their
    steps agree. Each window is turned so that its first change is a rise.
    """
    dtype = xp.int8 if len(values) < 64 else xp.int32

    def compare(later: Array, earlier: Array) -> Array:
        return xp.astype(later > earlier, dtype) - xp.astype(later < earlier, dtype)

    direction = xp.zeros_like(values[0], dtype=dtype)
    for time in range(1, len(values)):
        balance = compare(values[time], values[0])
        direction += balance * (1 - xp.abs(direction))
        if time >= since:
            for earlier in values[1:time]:
                balance += compare(values[time], earlier)
            yield Key(balance * direction + time, 2 * time + 1)


def tord_key(backend: Backend, values: Sequence[Array]) -> Key:
    """A key that is equal for windows with equal TORDs."""
    xp = backend.xp
    if len(values) == 1:
        return Key(xp.zeros_like(values[0], dtype=xp.int8), 1)
    return combine(backend, *rank_steps(xp, values))


def like_first(values: Array) -> Array:
    """On the host: flag where `values[time, sample, window]` has the first window's TORD.

    Unlike a key, this takes a sort and not a comparison of all pairs, which suits long windows.
    """
    ordered = np.take_along_axis(values, values[:, :, :1].argsort(axis=0), axis=0)
    moves = np.sign(np.diff(ordered, axis=0))
    return (moves == moves[:, :, :1]).all(axis=0) | (moves == -moves[:, :, :1]).all(axis=0)
