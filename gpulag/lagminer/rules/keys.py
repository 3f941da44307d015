"""Integer keys that group rows, on any back end."""

from typing import NamedTuple

from gpulag.lagminer import tuning
from gpulag_backends import Array, Backend

_LARGEST_KEY = 1 << 62


class Key(NamedTuple):
    """One value for each row, from 0 to `size - 1`."""

    values: Array
    size: int


def combine(backend: Backend, *keys: Key) -> Key:
    """A key that is equal where all of `keys` are, and sorts as they do."""
    xp = backend.xp
    joint = Key(xp.astype(keys[0].values, xp.int64, copy=False), keys[0].size)
    for key in keys[1:]:
        if joint.size * key.size > _LARGEST_KEY:
            joint = renumber(backend, joint)
        joint = Key(joint.values * key.size + key.values, joint.size * key.size)
    return joint


def renumber(backend: Backend, key: Key) -> Key:
    """Number the values in use from 0, in order."""
    xp = backend.xp
    if _is_sparse(key):
        distinct = xp.unique_inverse(key.values)
        return Key(distinct.inverse_indices, distinct.values.shape[0])
    used = backend.flag(key.values, max(1, key.size))
    numbers = xp.cumulative_sum(xp.astype(used, xp.int64))
    return Key(xp.take(numbers, key.values) - 1, int(backend.to_host(numbers[-1])))


def is_shared(backend: Backend, key: Key, least: int) -> Array:
    """Flag the rows whose key occurs at least `least` times."""
    if _is_sparse(key):
        key = renumber(backend, key)
    return backend.xp.take(backend.bincount(key.values, key.size) >= least, key.values)


def select(backend: Backend, keep: Array, *columns: Array) -> list[Array]:
    """Keep the flagged rows of each column."""
    (rows,) = backend.xp.nonzero(keep)
    return [backend.xp.take(column, rows, axis=-1) for column in columns]


def _is_sparse(key: Key) -> bool:
    return bool(key.size > tuning.TABLE_ENTRIES_PER_ROW * key.values.shape[0] + 4096)
