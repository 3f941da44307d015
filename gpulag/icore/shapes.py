"""What the search needs of the genes, for several data sets at once."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self, TypeVar

import numpy as np

from gpulag.icore import tuning
from gpulag.icore.observations import Observations, can_cluster
from gpulag.stats.fit import Pairs, fit_all_pairs
from gpulag_backends import Array, Backend

Outcome = TypeVar("Outcome")

_TEMPORARIES = 2
_NO_SHARE = 1e-30


@dataclass(frozen=True, eq=False)
class Shapes:
    """The fields of `Centred`, with a leading axis of data sets."""

    backend: Backend
    positive: bool
    """Whether scales must be positive, as in iCORE."""
    weighted: Array
    """[set, condition, gene]"""
    shares: Array
    total: Array
    """[set, 1, gene]"""

    @classmethod
    def of(cls, data: Observations, dtype: Any, *, positive: bool) -> Self:
        """One data set, of the genes that can be clustered. Its largest `total` is 1."""
        backend, xp = data.backend, data.backend.xp

        weighted, shares = (
            xp.empty(data.means.shape[::-1], dtype=dtype, device=backend.device) for _ in range(2)
        )

        def prepare(rows: slice) -> tuple[Array, Array]:
            genes = data.weigh(rows)
            centred = data.centre(genes)
            size = xp.sqrt(centred.total)
            weighted[:, rows] = xp.astype(centred.weighted / xp.where(size > 0, size, 1.0), dtype)
            shares[:, rows] = xp.astype(centred.shares, dtype)
            return size, can_cluster(genes)

        size, usable = map(xp.concat, zip(*backend.map_tiles(prepare, data.tiles()), strict=True))
        rows = np.flatnonzero(backend.to_host(usable))
        if len(rows) < len(data.means):
            weighted, shares, size = (
                xp.take(each, backend.to_device(rows), axis=-1) for each in (weighted, shares, size)
            )
        if len(rows):
            size = xp.astype(size / xp.max(size), dtype)
            weighted *= size
        total = (size * size)[None, None, :]
        return cls(backend, positive, weighted[None, ...], shares[None, ...], total)

    @classmethod
    def join(cls, sets: Sequence[Self]) -> Self:
        first = sets[0]
        fields = zip(*((each.weighted, each.shares, each.total) for each in sets), strict=True)
        return cls(first.backend, first.positive, *map(first.backend.xp.concat, fields))

    @property
    def n_sets(self) -> int:
        return int(self.weighted.shape[0])

    @property
    def n_genes(self) -> int:
        return int(self.weighted.shape[2])

    def over_tiles(self, task: Callable[[Self], Outcome], n_profiles: int) -> Iterator[Outcome]:
        """Run `task` on as many genes at a time as can be fitted to `n_profiles` in each set."""
        bytes_each = self.backend.xp.finfo(self.weighted.dtype).bits // 8 * self.n_sets * n_profiles
        return self.backend.map_tiles(
            lambda genes: task(self._select(lambda array: array[..., genes])),
            self.backend.tiles(self.n_genes, _TEMPORARIES * bytes_each),
        )

    def along_genes(self, task: Callable[[Self], Array], n_profiles: int) -> Array:
        """`over_tiles`, for outcomes whose last axis is the genes."""
        first, *rest = self.over_tiles(task, n_profiles)
        return self.backend.xp.concat([first, *rest], axis=-1) if rest else first

    def take(self, genes: Array) -> Self:
        """Each set's own `genes[set, gene]`."""
        xp = self.backend.xp
        return self._select(lambda array: xp.take_along_axis(array, genes[:, None, :], axis=-1))

    def only_sets(self, sets: Array) -> Self:
        return self._select(lambda array: self.backend.xp.take(array, sets, axis=0))

    def counted(self, times: Array) -> Self:
        """As if each gene were present `times[set, 1, gene]`."""
        root = self.backend.xp.sqrt(times)
        return replace(self, weighted=self.weighted * root, total=self.total * times)

    def as_profiles(self, *, exact: bool = False) -> Array:
        """[set, gene, condition]: each gene's shape. Unless `exact`, weak values are shrunk."""
        values = self.weighted / (
            self.shares + (_NO_SHARE if exact else tuning.WEAK_SHARE / self.shares.shape[1])
        )
        return standardise(self.backend, values.mT)

    @cached_property
    def seeds(self) -> Array:
        """`as_profiles`, laid out so that rows are quick to take."""
        xp, profiles = self.backend.xp, self.as_profiles()
        return xp.reshape(xp.reshape(profiles, (-1,)), profiles.shape)

    def fit(self, profiles: Array) -> Pairs:
        """Fit to `profiles[set, start, cluster, condition]`, for [set, start, cluster, gene]."""
        xp = self.backend.xp
        stacked = xp.reshape(profiles, (self.n_sets, -1, profiles.shape[-1]))
        pairs = fit_all_pairs(
            self.backend, stacked, self.weighted, self.shares, positive=self.positive
        )
        return Pairs(*(xp.reshape(each, (*profiles.shape[:-1], -1)) for each in pairs))

    def distances(self, profiles: Array) -> Array:
        """[set, start, gene]: to the nearest profile."""
        xp = self.backend.xp

        def nearest(tile: Self) -> Array:
            return tile.unexplained(xp.max(tile.fit(profiles).explained, axis=2))

        width = profiles.shape[1] * profiles.shape[2]
        return self.along_genes(nearest, width)

    def unexplained(self, explained: Array) -> Array:
        return self.backend.fused(_remainder, self.total, explained)

    def _select(self, choose: Callable[[Array], Array]) -> Self:
        arrays = (choose(each) for each in (self.weighted, self.shares, self.total))
        return type(self)(self.backend, self.positive, *arrays)


def _remainder(xp: Any, total: Array, explained: Array) -> Array:
    return total - xp.minimum(explained, total)


def standardise(backend: Backend, profiles: Array) -> Array:
    """Give `profiles[..., condition]` mean 0 and norm 1. A flat one becomes 0."""
    centred = profiles - backend.xp.mean(profiles, axis=-1, keepdims=True)
    return backend.fused(_normalised, centred, backend.fused(_squared_norm, centred)[..., None])


def _squared_norm(xp: Any, values: Array) -> Array:
    return xp.sum(values * values, axis=-1)


def _normalised(xp: Any, values: Array, squared_norm: Array) -> Array:
    return values / xp.sqrt(xp.where(squared_norm > 0, squared_norm, 1.0))


def repeats(backend: Backend, profiles: Array, *, positive: bool) -> Array:
    """Which of `profiles[..., cluster, condition]` equal an earlier one, within rounding."""
    xp = backend.xp
    correlations = profiles @ profiles.mT
    likeness = correlations if positive else xp.abs(correlations)
    numbers = backend.arange(profiles.shape[-2])
    is_equal = likeness > 1 - 16 * float(xp.finfo(profiles.dtype).eps)
    return xp.any(is_equal & (numbers < numbers[:, None]), axis=-1)
