"""Genes' means and errors on a back end, and the weights that follow from them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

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
        backend, xp = self.backend, self.backend.xp
        means, *given = (self._genes_last(each[rows, :]) for each in self._on_device)
        errors = backend.fused(
            _errors_or_infinity, means, given[0] if given else xp.ones_like(means)
        )
        unit = backend.fused(_finite_or, xp.min(errors, axis=0), 1.0)
        weights, present = backend.fused(_weights, unit, errors)
        level = backend.fused(_finite_or, backend.fused(_highest, means, present), 0.0)
        values = backend.fused(_below_level, means, present, level)
        varies = backend.fused(_exceeds_rounding, xp.min(values, axis=0), level)
        observed = xp.astype(backend.count_rows(present), xp.int64)
        values /= unit
        return Weighted(values, weights, level, unit, observed, varies)

    def centre(self, genes: Weighted) -> Centred:
        backend, xp = self.backend, self.backend.xp
        # A gene with no value at all still needs shares that sum to 1.
        shares = genes.weights + xp.astype(genes.observed == 0, xp.float64)
        weight = xp.sum(shares, axis=0)
        shares /= weight
        values = genes.values - backend.fused(_sum_of_products, shares, genes.values)
        # Again, since a dominant weight multiplies what rounding left of the mean.
        values -= backend.fused(_sum_of_products, shares, values)
        values *= xp.sqrt(weight)
        weighted = shares * values
        return Centred(weighted, shares, backend.fused(_sum_of_products, weighted, values))

    def _genes_last(self, array: Array) -> Array:
        # Flattening lays the genes side by side, where sums over a few conditions are fast.
        xp = self.backend.xp
        flat = xp.astype(xp.reshape(array.mT, (-1,)), xp.float64, copy=False)
        return xp.reshape(flat, array.shape[::-1])


def _errors_or_infinity(xp: Any, means: Array, errors: Array) -> Array:
    return xp.where(xp.isfinite(means), errors, xp.inf)


def _finite_or(xp: Any, values: Array, otherwise: float) -> Array:
    return xp.where(xp.isfinite(values), values, otherwise)


def _weights(xp: Any, unit: Array, errors: Array) -> tuple[Array, Array]:
    weights = unit / errors
    weights *= weights
    return weights, weights > 0


def _highest(xp: Any, means: Array, present: Array) -> Array:
    return xp.max(xp.where(present, means, -xp.inf), axis=0)


def _below_level(xp: Any, means: Array, present: Array, level: Array) -> Array:
    return xp.where(present, means, level) - level


def _exceeds_rounding(xp: Any, lowest: Array, level: Array) -> Array:
    return -lowest > _ROUNDING * xp.abs(level)


def _sum_of_products(xp: Any, first: Array, second: Array) -> Array:
    return xp.sum(first * second, axis=0)


def can_cluster(genes: Weighted) -> Array:
    return genes.varies & (genes.observed >= FEWEST_CONDITIONS)


def require_conditions(count: int) -> None:
    if count < FEWEST_CONDITIONS:
        raise InputError(
            f"the data has {counted(count, 'condition')}, but clustering needs at least three: "
            "scale and shift fit any two points exactly, so every gene would fit every cluster"
        )
