"""The windows that start near a seed: finding the closest to many seeds, and averaging them."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from gpulag.modules.model.likelihood import LEAST_UNEXPLAINED
from gpulag.modules.windows.directions import WindowShapes
from gpulag.stats.directions import highest, pick, take_rows
from gpulag_backends import Array

BLOCKS = 63
"""Genes are in blocks, and the best window of each block stands in for the nearest. The blocks are
shared out among a seed's own start and the two beside it."""
LEAST_AGREEMENT = 0.55
"""Against the best sample. Below it, agreement is what choosing close windows gives anyway."""


class Averages(NamedTuple):
    """Each has the leading axes [start, seed]."""

    direction: Array
    """[..., sample * direction], each sample weighted by how well the members agree there."""
    agreement: Array
    """The log likelihood ratio of an average member, against directions at random."""
    members: Array
    """Their rows among the windows."""


@dataclass(frozen=True)
class Nearby:
    windows: WindowShapes
    """Their genes fill whole blocks."""
    positive: bool

    def closest(self, directions: Array, *, by_sample: bool = False) -> tuple[Array, Array]:
        """[start, seed, candidate]: the rows of windows close to each direction, and how close.

        `by_sample` takes the sum of r⁵, in which a few close samples outweigh the rest.
        """
        backend, xp = self.windows.backend, self.windows.backend.xp
        n_starts, n_samples, _, n_genes = self.windows.columns.shape
        n_seeds, shifts = directions.shape[1], (0, 1, -1)[:n_starts]
        n_blocks, depth = BLOCKS // 3 * (3 // len(shifts)), n_samples if by_sample else 1
        block = n_genes // n_blocks
        # Each start meets its own seeds and those of its neighbours.
        queries = xp.concat([xp.roll(directions, shift, axis=0) for shift in shifts], axis=1)
        queries = xp.permute_dims(
            xp.reshape(queries, (*queries.shape[:2], depth, -1)), (0, 2, 1, 3)
        )
        columns = xp.reshape(self.windows.columns, (n_starts, depth, -1, n_genes))
        n_queries, size = queries.shape[2], 12 * depth * block
        parts = backend.tiles(n_blocks, size * min(n_queries, max(32, 128 // depth)))
        groups = backend.tiles(n_queries, size * parts[0].stop)

        def winners(starts: slice, group: slice, part: slice) -> tuple[Array, Array]:
            products = (
                queries[starts, :, group, :]
                @ columns[starts, :, :, part.start * block : part.stop * block]
            )
            scores = backend.fused(_sum_of_fifth_powers, products) if depth > 1 else products
            scores = xp.reshape(scores if self.positive else xp.abs(scores), (-1, block))
            best = xp.argmax(scores, axis=1)
            shape = products.shape[0], products.shape[2], -1
            return xp.reshape(best, shape), xp.reshape(xp.max(scores, axis=1), shape)

        def joined(pairs: Any, axis: int) -> tuple[Array, Array]:
            first, second = zip(*pairs, strict=True)
            if len(first) == 1:
                return first[0], second[0]
            return xp.concat(first, axis=axis), xp.concat(second, axis=axis)

        def at(starts: slice) -> tuple[Array, Array]:
            return joined(
                (joined((winners(starts, group, part) for group in groups), 1) for part in parts), 2
            )

        best, scores = joined(
            backend.map(at, backend.tiles(n_starts, size * n_blocks * n_queries)), 0
        )
        best = (
            best
            + backend.arange(n_starts)[:, None, None] * n_genes
            + backend.arange(n_blocks) * block
        )
        return joined(
            (
                [
                    xp.roll(each[:, at * n_seeds : (at + 1) * n_seeds, :], -shift, axis=0)
                    for each in (best, scores)
                ]
                for at, shift in enumerate(shifts)
            ),
            2,
        )

    def refine(
        self, directions: Array, pools: Array, size: int, closeness: Array | None = None
    ) -> Averages:
        """Twice: average the `size` windows of each pool that are closest to its direction."""
        backend, xp, leading = self.windows.backend, self.windows.backend.xp, pools.shape[:2]
        directions, pools = (xp.reshape(each, (-1, each.shape[2])) for each in (directions, pools))
        closeness = None if closeness is None else xp.reshape(closeness, pools.shape)

        def some(part: slice) -> Averages:
            pool, direction = pools[part, :], directions[part, :]
            shapes = take_rows(backend, self.windows.rows, pool)
            for given in (closeness, None):
                overlap = (shapes @ direction[..., None])[..., 0]
                nearness = overlap if self.positive else xp.abs(overlap)
                nearness = nearness if given is None else given[part, :]
                chosen = nearness >= xp.sort(nearness, axis=1, stable=False)[:, -size][:, None]
                votes = xp.astype(chosen, xp.float32)
                votes = votes if self.positive else xp.copysign(votes, overlap)
                direction, agreement = self._weigh((votes[:, None, :] @ shapes)[:, 0, :] / size)
            return Averages(
                direction, agreement, pick(backend, pool, highest(backend, nearness, size))
            )

        parts = backend.map_tiles(
            some, backend.tiles(pools.shape[0], 4 * pools.shape[1] * directions.shape[1])
        )
        joined = map(xp.concat, zip(*parts, strict=True))
        return Averages(*(xp.reshape(each, (*leading, *each.shape[1:])) for each in joined))

    def _weigh(self, means: Array) -> tuple[Array, Array]:
        """Fit a von Mises-Fisher distribution in each sample where the members agree well."""
        xp, (_, n_samples, n_directions, _) = self.windows.backend.xp, self.windows.columns.shape
        by_sample = xp.reshape(means, (-1, n_samples, n_directions))
        squares = xp.minimum(xp.vecdot(by_sample, by_sample), 1 - 2 * LEAST_UNEXPLAINED)
        used = squares > LEAST_AGREEMENT**2 * xp.max(squares, axis=1, keepdims=True)
        concentration = xp.where(used, (n_directions - squares) / (1 - squares), 0.0)
        gains = xp.where(used, squares / 2 - (n_directions - 1) / 2 * xp.log(1 - squares), 0.0)
        return xp.reshape(by_sample * concentration[..., None], means.shape), xp.sum(gains, axis=1)


def _sum_of_fifth_powers(xp: Any, correlations: Array) -> Array:
    powers = correlations * correlations
    powers *= powers
    powers *= correlations
    return xp.sum(powers, axis=1)
