"""One module's curve, fitted once more to its members alone, with a weight for every value."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gpulag.modules.model.curves import Basis, fit_curves
from gpulag.modules.model.genes import TINY, floats
from gpulag_backends import Array, Backend

ROUNDS = 5
"""Of expectation and maximisation, from the search's rough delays."""


class Curve(NamedTuple):
    coefficients: Array
    """[sample, coefficient]"""
    is_pinned: bool
    likelihood: float
    """The log, for each member."""
    centre: float
    spread: float
    """With the `centre`, the normal distribution of the members' delays."""

    def at(self, basis: Basis, delays: Array) -> Array:
        """[delay, sample, time]"""
        return np.vecdot(basis.at(delays, self.is_pinned), self.coefficients[:, None])


@dataclass(frozen=True, eq=False)
class Weighted:
    """Some members, on the host. Each has a scale, and a level in each sample."""

    backend: Backend
    values: Array
    """[member, sample, time], turned so that the scale is positive."""
    weights: Array

    def take(self, members: Array) -> "Weighted":
        return Weighted(self.backend, self.values[members], self.weights[members])

    @cached_property
    def df(self) -> Array:
        is_seen = self.weights > 0
        return np.maximum(is_seen.sum(axis=(1, 2)) - is_seen.any(axis=2).sum(axis=1) - 2, 1)

    @cached_property
    def _on_device(self) -> tuple[Array, Array]:
        """`[sample, member, time]`: the weights, and the centred values."""
        levels = np.vecdot(self.weights, self.values) / (self.weights.sum(axis=2) + TINY)
        weights, values = self.weights, self.values - levels[..., None]
        return floats(self.backend, weights.swapaxes(0, 1)), floats(
            self.backend, values.swapaxes(0, 1)
        )

    def misfits(self, shown: Array) -> Array:
        """[member, delay], on the host: the squares that `shown[delay, sample, time]` leaves."""
        left = self._fit(floats(self.backend, shown.transpose(1, 2, 0)))[1]
        return self.backend.to_host(left).astype(float)

    def curve(self, basis: Basis, is_pinned: bool, delays: Array, rough: Array) -> Curve:
        """Members are spread over the `delays` that they might have, from their `rough` ones."""
        backend, xp, (weights, values) = self.backend, self.backend.xp, self._on_device
        n_samples = values.shape[0]
        design = basis.at(delays, is_pinned).transpose(1, 2, 0, 3)
        penalty = floats(backend, basis.penalty(design.shape[3]))
        design = floats(backend, design.reshape(1, n_samples, -1, design.shape[3]))
        grid, df = floats(backend, delays), floats(backend, self.df[:, None])
        spreads = floats(backend, np.geomspace((delays[1] - delays[0]) / 3, np.ptp(delays), 16))
        prices, floor = floats(backend, np.arange(16) / 2), 1.0 if basis.clock.period else 1e-3
        chances = floats(
            backend,
            np.abs(rough[:, None] - delays).argmin(axis=1)[:, None] == np.arange(len(delays)),
        )
        left = xp.sum(xp.vecdot(weights * values, values), axis=0)[:, None] + TINY
        scales, levels = xp.sqrt(left / df) + 0 * chances, 0 * chances
        for _ in range(ROUNDS):
            pulls = chances * scales * df / left
            mass = weights.mT @ (pulls * scales)
            totals = (weights * values).mT @ pulls + weights.mT @ (pulls * scales * levels)
            flat = (xp.reshape(each, (1, n_samples, -1)) for each in (mass, totals))
            coefficients = fit_curves(xp, design, penalty, *flat)
            scales, left, levels = self._fit(
                xp.reshape(design @ coefficients[..., None], mass.shape)
            )
            centre = xp.vecdot(xp.mean(chances, axis=0), grid)
            priors = xp.exp(-(((grid - centre) / spreads[:, None]) ** 2) / 2) + floor
            priors = priors / xp.sum(priors, axis=1, keepdims=True)
            logs = -df / 2 * xp.log(left)
            highest = xp.max(logs, axis=1, keepdims=True)
            likelihoods = xp.exp(xp.maximum(logs - highest, -40.0))
            # A wider spread must gain something, so that a steady rise gets no delays.
            fits = xp.sum(xp.log(likelihoods @ priors.T) + highest, axis=0) - prices
            best = xp.argmax(fits, keepdims=True)
            chances = likelihoods * xp.take(priors, best, axis=0)
            chances = chances / xp.sum(chances, axis=1, keepdims=True)
        figures = xp.stack([xp.max(fits) / values.shape[1], centre, xp.take(spreads, best)[0]])
        found = backend.to_host(xp.concat([figures, xp.reshape(coefficients, (-1,))])).astype(float)
        return Curve(found[3:].reshape(n_samples, -1), is_pinned, *found[:3])

    def _fit(self, shown: Array) -> tuple[Array, Array, Array]:
        """For `shown[sample, time, delay]`: each `[member, delay]` scale, and the squares left.

        The third is `[sample, member, delay]`: the curve's mean under the member's weights.
        """
        xp, (weights, values) = self.backend.xp, self._on_device
        sums = weights @ shown
        levels = sums / (xp.sum(weights, axis=2, keepdims=True) + TINY)
        raw = xp.sum(weights @ (shown * shown), axis=0)
        squares = xp.maximum(raw - xp.sum(sums * levels, axis=0), 1e-5 * raw + TINY)
        products = xp.maximum(xp.sum((weights * values) @ shown, axis=0), 0.0)
        total = xp.sum(xp.vecdot(weights * values, values), axis=0)[:, None]
        left = xp.maximum(total - products * products / squares, 1e-4 * total + TINY)
        return products / squares, left, levels
