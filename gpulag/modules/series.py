"""Time series with their weights, and the fit of one template at every start of every gene."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from gpulag_backends import Array, Backend

# Sliding sums in float32 cannot tell a smaller share of a window's size from nothing.
RESOLUTION = 1e-5
# Small counts fit perfectly by chance, so a closer fit than this earns little more.
_TIES = 0.02
_LEAST_SHARE_OBSERVED = 0.5
_TEMPORARIES = 2


class Template(NamedTuple):
    samples: Array
    """Their positions, in order."""
    pattern: Array
    """[sample, time], with mean 0 in each sample and norm 1."""
    log_prior: Array
    """For each start: how much less likely than the commonest it is for a member to begin there."""

    @property
    def length(self) -> int:
        return int(self.pattern.shape[1])


class Matches(NamedTuple):
    """For each gene, on the host."""

    score: Array
    """The `evidence` at its best start, plus that start's prior. Minus infinity if it has none."""
    start: Array
    correlation: Array


@dataclass(frozen=True, eq=False)
class Series:
    backend: Backend
    values: Array
    """[sample, time, gene], in float32 on the device, centred in each series."""
    weights: Array
    """Likewise, but with one gene if they are all equal."""

    @classmethod
    def of(cls, backend: Backend, values: Array, weights: Array) -> Self:
        """From `[gene, sample, time]` on the host."""
        return cls(backend, on_device(backend, values), on_device(backend, weights))

    def take(self, genes: Array) -> Self:
        xp, rows = self.backend.xp, self.backend.to_device(genes)
        weights = (
            self.weights if self.weights.shape[2] == 1 else xp.take(self.weights, rows, axis=2)
        )
        return type(self)(self.backend, xp.take(self.values, rows, axis=2), weights)

    def without(self, genes: Array, samples: Array, times: Array) -> Self:
        """With weight 0 at these cells, given on the host. Each gene needs weights of its own."""
        backend, xp, shape = self.backend, self.backend.xp, self.weights.shape
        cells = backend.to_device(np.ravel_multi_index((samples, times, genes), shape).ravel())
        claimed = xp.reshape(backend.flag(cells, self.weights.size), shape)
        return replace(self, weights=xp.where(claimed, 0.0, self.weights))

    def match(self, template: Template, *, sign: int) -> Matches:
        """Each gene's best start, with a scale of that `sign`, or of either if it is 0."""
        backend, xp = self.backend, self.backend.xp
        _, n_times, n_genes = self.values.shape
        samples = backend.to_device(template.samples)
        ones, pattern, squares = (
            backend.to_device(sliding(each, n_times))
            for each in (np.ones(template.length), template.pattern, template.pattern**2)
        )
        log_prior = backend.to_device(template.log_prior.astype(np.float32))[:, None]

        def best(genes: slice) -> Array:
            values = xp.take(self.values[..., genes], samples, axis=0)
            shared = self.weights.shape[2] == 1
            weights = xp.take(self.weights if shared else self.weights[..., genes], samples, axis=0)
            pull = values if shared else weights * values
            # The sums of `fit_scale_and_shift`, for all starts as matrix products.
            weight, value_sum, pattern_sum = ones @ weights, ones @ pull, pattern @ weights
            share = 1 / (weight + RESOLUTION**2)
            value_mean = value_sum * share
            size = ones @ xp.sum(pull * values, axis=0)
            variance = size * (1 + RESOLUTION) - xp.sum(value_sum * value_mean, axis=0)
            spread = xp.sum((1 + RESOLUTION) * (squares @ weights) - pattern_sum**2 * share, axis=0)
            covariance = xp.sum(pattern @ pull - pattern_sum * value_mean, axis=0)
            correlation = covariance / xp.sqrt(xp.abs(variance * spread) + RESOLUTION**6)

            observed = ones @ xp.sum(xp.astype(weights > 0, xp.float32), axis=0)
            df = observed - xp.sum(xp.astype(weight > 0, xp.float32), axis=0) - 1
            allowed = (observed >= _LEAST_SHARE_OBSERVED * template.pattern.size) & (df > 0)
            allowed = allowed & (sign * correlation > 0 if sign else correlation != 0)
            score = xp.where(allowed, evidence(xp, correlation, df) + log_prior, -xp.inf)
            start = backend.lowest_row(-score)
            at_start = xp.take_along_axis(correlation, start[None, :], axis=0)[0, :]
            return xp.stack([xp.max(score, axis=0), xp.astype(start, xp.float32), at_start])

        tiles = backend.tiles(n_genes, 4 * _TEMPORARIES * len(template.samples) * n_times)
        found = backend.to_host(xp.concat(list(backend.map_tiles(best, tiles)), axis=1))
        return Matches(found[0], found[1].astype(np.int64), found[2])


def on_device(backend: Backend, array: Array) -> Array:
    """`[gene, sample, time]` as `Series` holds it."""
    return backend.to_device(np.ascontiguousarray(array.transpose(1, 2, 0), np.float32))


def evidence(xp: Array, correlation: Array, df: Array) -> Array:
    """The log likelihood ratio of a fit. Among independent normal values it is about -log p."""
    return -0.5 * df * xp.log((xp.maximum(1 - correlation**2, 0.0) + _TIES) / (1 + _TIES))


def sliding(pattern: Array, n_times: int) -> Array:
    """[..., start, time]: `pattern[..., step]` at each start, with zeros around it."""
    length = pattern.shape[-1]
    placed = np.zeros((*pattern.shape[:-1], n_times - length + 1, n_times), dtype=np.float32)
    for start in range(placed.shape[-2]):
        placed[..., start, start : start + length] = pattern
    return placed
