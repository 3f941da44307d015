"""Genes' means and errors on a back end, and the weights that follow from them."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from gpulag.errors import InputError
from gpulag.stats.fit import FEWEST_CONDITIONS
from gpulag.wording import counted
from gpulag_backends import Array, Backend

# Means of equal values can differ in their last digits.
_ROUNDING = 1e-13
_TEMPORARIES = 4


class Weighted(NamedTuple):
    """Some genes, in float64 and in units of each one's smallest error, so nothing overflows."""

    values: Array
    """[condition, gene]: (mean - level) / unit, and 0 where it is missing."""
    weights: Array
    """[condition, gene], from 0 to 1."""
    level: Array
    unit: Array
    observed: Array
    """The number of conditions with a weight."""
    varies: Array


class Centred(NamedTuple):
    """Genes as `fit_all_pairs` takes them, scaled so that a variance is a distance."""

    weighted: Array
    shares: Array
    total: Array
    """Each gene's distance to a flat line."""


@dataclass(frozen=True, eq=False)
class Observations:
    backend: Backend
    means: Array
    """[gene, condition], on the host. A value that is not finite is missing."""
    errors: Array | None
    """Likewise, and above 0. None gives every value the error 1."""

    @cached_property
    def _on_device(self) -> list[Array]:
        given = (self.means, self.errors)
        return [self.backend.to_device(each) for each in given if each is not None]

    def tiles(self, width: int = 0) -> list[slice]:
        n_genes, n_conditions = self.means.shape
        return self.backend.tiles(n_genes, 8 * _TEMPORARIES * max(n_conditions, width))

    def take(self, rows: Array) -> "Observations":
        errors = None if self.errors is None else self.errors[rows]
        return Observations(self.backend, self.means[rows], errors)

    def weigh(self, rows: slice) -> Weighted:
        xp = self.backend.xp
        means, *given = (self._genes_last(each[rows, :]) for each in self._on_device)
        errors = xp.where(xp.isfinite(means), given[0] if given else xp.ones_like(means), xp.inf)
        unit = xp.min(errors, axis=0)
        unit = xp.where(unit < xp.inf, unit, 1.0)
        weights = (unit / errors) ** 2
        present = weights > 0
        highest = xp.max(xp.where(present, means, -xp.inf), axis=0)
        level = xp.where(highest > -xp.inf, highest, 0.0)
        values = xp.where(present, means, level) - level
        varies = -xp.min(values, axis=0) > _ROUNDING * xp.abs(level)
        observed = xp.astype(self.backend.count_rows(present), xp.int64)
        return Weighted(values / unit, weights, level, unit, observed, varies)

    def centre(self, genes: Weighted) -> Centred:
        xp = self.backend.xp
        # A gene with no value at all still needs shares that sum to 1.
        weights = genes.weights + xp.astype(genes.observed == 0, xp.float64)
        weight = xp.sum(weights, axis=0)
        shares = weights / weight
        values = genes.values - xp.sum(shares * genes.values, axis=0)
        # Again, since a dominant weight multiplies what rounding left of the mean.
        values -= xp.sum(shares * values, axis=0)
        values *= xp.sqrt(weight)
        weighted = shares * values
        return Centred(weighted, shares, xp.sum(weighted * values, axis=0))

    def _genes_last(self, array: Array) -> Array:
        # Flattening lays the genes side by side, where sums over a few conditions are fast.
        xp = self.backend.xp
        flat = xp.astype(xp.reshape(array.mT, (-1,)), xp.float64, copy=False)
        return xp.reshape(flat, array.shape[::-1])


def can_cluster(genes: Weighted) -> Array:
    return genes.varies & (genes.observed >= FEWEST_CONDITIONS)


def require_conditions(count: int) -> None:
    if count < FEWEST_CONDITIONS:
        raise InputError(
            f"the data has {counted(count, 'condition')}, but clustering needs at least three: "
            "scale and shift fit any two points exactly, so every gene would fit every cluster"
        )
