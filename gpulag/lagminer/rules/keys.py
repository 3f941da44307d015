"""Integer keys that group rows, on any back end."""

from typing import Any, NamedTuple

import numpy as np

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
        values = backend.fused(append_digit, joint.values, key.size, key.values)
        joint = Key(values, joint.size * key.size)
    return joint


def append_digit(_: Any, leading: Array, size: int, values: Array) -> Array:
    return leading * size + values


def split_digit(_: Any, numbers: Array, size: int, offset: int) -> tuple[Array, Array]:
    """The reverse, with `offset` added to the leading part."""
    leading = numbers // size
    return leading + offset, numbers - leading * size


def renumber(backend: Backend, key: Key) -> Key:
    """Number the values in use from 0, in order."""
    return _number(backend, key, least=1)


def number_shared(backend: Backend, key: Key, least: int) -> tuple[Key, Array]:
    """Number the values that occur at least `least` times, in order, and flag their rows."""
    numbered = _number(backend, key, least)
    return numbered, numbered.values >= 0


def _number(backend: Backend, key: Key, least: int) -> Key:
    """The rarer values become -1."""
    xp, key = backend.xp, _dense(backend, key)
    is_kept = backend.fused(at_least, backend.bincount(key.values, max(1, key.size)), least)
    counted = xp.cumulative_sum(is_kept)
    numbers = backend.fused(_number_or_none, counted, is_kept)
    return Key(backend.take(numbers, key.values), int(backend.to_host(counted[-1])))


def at_least(xp: Any, counts: Array, least: int) -> Array:
    """As numbers, which can be summed."""
    return xp.astype(counts >= least, xp.int64)


def _number_or_none(_: Any, counted: Array, is_kept: Array) -> Array:
    return counted * is_kept - 1


def is_shared(backend: Backend, key: Key, least: int) -> Array:
    """Flag the rows whose key occurs at least `least` times."""
    key = _dense(backend, key)
    return backend.take(backend.bincount(key.values, key.size), key.values) >= least


def select(backend: Backend, keep: Array, *columns: Array) -> list[Array]:
    """Keep the flagged rows of each column."""
    (rows,) = backend.xp.nonzero(keep)
    if rows.shape == keep.shape:
        return list(columns)
    return [backend.take(column, rows) for column in columns]


def sort_rows(major: Array, minor: Array, n_major: int, n_minor: int) -> tuple[Array, Array]:
    """On the host: sort two columns together. Narrow numbers sort twice as fast."""
    bits = int(n_minor).bit_length()
    joint = (major << bits) + minor
    joint = joint.astype(np.uint32) if int(n_major) << bits <= 1 << 32 else joint
    joint.sort()
    return (joint >> bits).astype(np.int64), (joint & ((1 << bits) - 1)).astype(np.int64)


def run_starts(column: Array) -> Array:
    """On the host: flag the rows that differ from the one before."""
    flags = np.ones(len(column), dtype=bool)
    np.not_equal(column[1:], column[:-1], out=flags[1:])
    return flags


def distinct(backend: Backend, parts: list[Array], size: int) -> Array:
    """The numbers below `size` that occur in any part, ascending."""
    return backend.xp.nonzero(backend.bincount(joined(backend, parts), size) >= 1)[0]


def joined(backend: Backend, parts: list[Array]) -> Array:
    """`concat`, without the copy of a single part."""
    return parts[0] if len(parts) == 1 else backend.xp.concat(parts)


def _dense(backend: Backend, key: Key) -> Key:
    """An equivalent key that is small enough for a table of counts."""
    count = key.values.shape[0]
    if key.size <= tuning.TABLE_ENTRIES_PER_ROW * count + 4096:
        return key
    return Key(
        backend.xp.searchsorted(backend.xp.sort(key.values, stable=False), key.values), count
    )
