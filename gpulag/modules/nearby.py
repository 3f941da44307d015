"""The windows near one start: finding the closest to many templates, and averaging them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from gpulag.modules.windows import Windows
from gpulag_backends import Array

BLOCKS = 64
"""Genes are in blocks, and the best window of each block stands in for a search's nearest."""

_LEAST_RELATIVE_AGREEMENT = 0.55
_MOST_AGREEMENT = 0.98
_FEWEST_SEEDS_IN_TILE = 48
_TEMPORARIES = 3


class Templates(NamedTuple):
    """Each has a leading axis of templates."""

    direction: Array
    """[template, sample * direction], each sample weighted by how well the members agree there."""
    agreement: Array
    """The log likelihood ratio of an average member, against directions at random."""
    members: Array
    """Positions among the nearby windows."""


@dataclass(frozen=True)
class Nearby:
    """The windows at a few neighbouring starts, numbered `gene * starts + start`."""

    windows: Windows
    columns: Array
    """[sample, direction, window]"""
    rows: Array
    """[window, sample * direction]"""
    positive: bool

    @classmethod
    def of(cls, windows: Windows, directions: Array, positive: bool) -> "Nearby":
        xp = windows.backend.xp
        n_samples, n_directions, n_genes, _ = directions.shape
        padding = xp.zeros_like(directions[..., :1, :])
        padded = xp.concat([directions, *[padding] * (-n_genes % BLOCKS)], axis=2)
        columns = xp.reshape(padded, (n_samples, n_directions, -1))
        flat = xp.reshape(xp.reshape(columns, (n_samples * n_directions, -1)).mT, (-1,))
        return cls(windows, columns, xp.reshape(flat, (-1, n_samples * n_directions)), positive)

    @property
    def n_samples(self) -> int:
        return int(self.columns.shape[0])

    def closest_by_sample(self, seeds: Array) -> tuple[Array, Array]:
        """By the sum of r⁵, in which a few close samples outweigh the rest."""
        xp = self.windows.backend.xp

        def score(some: Array, part: slice) -> Array:
            by_sample = xp.permute_dims(
                xp.reshape(some, (some.shape[0], self.n_samples, -1)), (1, 0, 2)
            )
            correlations = by_sample @ self.columns[..., part]
            powers = correlations * correlations
            powers *= powers
            powers *= correlations
            return xp.sum(powers, axis=0)

        return self._winners(seeds, score, self.n_samples)

    def closest(self, directions: Array) -> Array:
        return self._winners(directions, lambda some, part: some @ self.rows[part, :].mT, 1)[0]

    def _winners(
        self, queries: Array, score: Callable[[Array, slice], Array], depth: int
    ) -> tuple[Array, Array]:
        """[query, block]: the best window of each block, and its score."""
        backend, xp = self.windows.backend, self.windows.backend.xp
        block = self.rows.shape[0] // BLOCKS
        bytes_each = 4 * _TEMPORARIES * depth * block
        parts = backend.tiles(BLOCKS, bytes_each * _FEWEST_SEEDS_IN_TILE * max(1, 4 // depth))
        groups = backend.tiles(
            queries.shape[0],
            min(bytes_each * parts[0].stop, backend.tile_bytes // _FEWEST_SEEDS_IN_TILE),
        )
        winners, scores = [], []
        for part in parts:
            found = []
            for group in groups:
                values = score(queries[group, :], slice(part.start * block, part.stop * block))
                values = xp.reshape(values if self.positive else xp.abs(values), (-1, block))
                best = xp.argmax(values, axis=1)
                at = backend.arange(best.shape[0]) * block + best
                found.append((best, xp.take(xp.reshape(values, (-1,)), at)))
            best, top = (
                xp.reshape(xp.concat(each), (queries.shape[0], -1))
                for each in zip(*found, strict=True)
            )
            winners.append(best)
            scores.append(top)
        return xp.concat(winners, axis=1) + backend.arange(BLOCKS) * block, xp.concat(
            scores, axis=1
        )

    def refine(
        self, directions: Array, pools: Array, size: int, closeness: Array | None = None
    ) -> Templates:
        """Twice: average the `size` windows of each pool that are closest to its template."""
        backend, xp = self.windows.backend, self.windows.backend.xp

        def some(part: slice) -> Templates:
            pool, direction = pools[part, :], directions[part, :]
            shapes = xp.take(self.rows, xp.reshape(pool, (-1,)), axis=0)
            shapes = xp.reshape(shapes, (*pool.shape, -1))
            for given in (closeness, None):
                overlap = (shapes @ direction[..., None])[..., 0]
                nearness = (
                    (overlap if self.positive else xp.abs(overlap))
                    if given is None
                    else given[part, :]
                )
                chosen = nearness >= xp.sort(nearness, axis=1, stable=False)[:, -size][:, None]
                votes = xp.astype(chosen, xp.float32)
                votes = votes if self.positive else xp.copysign(votes, overlap)
                direction, agreement = self._weigh((votes[:, None, :] @ shapes)[:, 0, :] / size)
            closest = xp.argsort(-nearness, axis=1, stable=False)[:, :size]
            return Templates(direction, agreement, xp.take_along_axis(pool, closest, axis=1))

        parts = map(some, backend.tiles(pools.shape[0], 4 * BLOCKS * self.rows.shape[1]))
        return Templates(*map(xp.concat, zip(*parts, strict=True)))

    def _weigh(self, means: Array) -> tuple[Array, Array]:
        """Fit a von Mises-Fisher distribution in each sample where the members agree well."""
        xp = self.windows.backend.xp
        by_sample = xp.reshape(means, (means.shape[0], self.n_samples, -1))
        n_directions = by_sample.shape[2]
        squares = xp.minimum(xp.vecdot(by_sample, by_sample), _MOST_AGREEMENT**2)
        used = squares > _LEAST_RELATIVE_AGREEMENT**2 * xp.max(squares, axis=1, keepdims=True)
        concentration = xp.where(used, (n_directions - squares) / (1 - squares), 0.0)
        gains = xp.where(used, squares / 2 - (n_directions - 1) / 2 * xp.log(1 - squares), 0.0)
        return xp.reshape(by_sample * concentration[..., None], means.shape), xp.sum(gains, axis=1)
