"""A module's curve in each sample, as its members see it at their delays."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from gpulag.preparation.clock import Clock, usual_step
from gpulag_backends import Array

REACH = 0.3
"""The longest delay, as a share of the course. Beyond it, early and late members barely overlap."""
MOST_KNOTS = 40
"""Bounds the cost of a curve in a long course."""
HARMONICS = 3
"""With more, a rhythm follows the noise of single libraries."""
STIFFNESS = 3e-3
"""The penalty on a curve's second differences. It matters only where no member sees the curve."""


@dataclass(frozen=True, eq=False)
class Basis:
    """Harmonics if time is a circle, and else cubic B-splines with a knot at each time."""

    clock: Clock
    harmonics: int = HARMONICS

    @cached_property
    def step(self) -> float:
        return usual_step(self.clock.times)

    @cached_property
    def reach(self) -> float:
        """The longest delay, either way."""
        if period := self.clock.period:
            return period / 2
        return float(REACH * self.step * (self.clock.times.shape[1] - 1))

    @property
    def n_parameters(self) -> int:
        """Of a curve in all samples, as far as the times can tell them apart."""
        n_samples, n_times = map(int, self.clock.times.shape)
        return n_samples * min(n_times - 1, 2 * self.harmonics if self.clock.period else MOST_KNOTS)

    def at(self, delays: Array, is_pinned: bool) -> Array:
        """[delay, sample, time, coefficient].

        Members of a pinned curve all start from its first value, and wait there until their delay.
        """
        times = self.clock.times
        seen = times - delays[:, None, None]
        if is_pinned and not self.clock.period:
            seen = np.maximum(seen, times[:, :1])
            seen[..., 0] = times[:, 0]
        return self.of_times(seen)

    def of_times(self, seen: Array) -> Array:
        """From `[..., sample, time]`. The result has the coefficients as its last axis."""
        times = self.clock.times
        if period := self.clock.period:
            count = int(np.clip(period / self.step // 2.5, 1, self.harmonics))
            angles = 2 * np.pi / period * seen[..., None] * np.arange(1, count + 1)
            return np.concatenate([np.cos(angles), np.sin(angles)], axis=-1)
        n_knots, beyond = min(times.shape[1], MOST_KNOTS), 3
        places = np.empty(seen.shape)
        for sample, own in enumerate(times):
            knots = np.interp(np.linspace(0, len(own) - 1, n_knots), np.arange(len(own)), own)
            first, last = beyond * np.diff(knots)[[0, -1]]
            steps = [-beyond, *range(n_knots), n_knots - 1 + beyond]
            knots = np.r_[knots[0] - first, knots, knots[-1] + last]
            places[..., sample, :] = np.interp(seen[..., sample, :], knots, steps)
        apart = np.abs(places[..., None] - np.arange(-beyond - 1, n_knots + beyond + 1))
        return (np.maximum(2 - apart, 0) ** 3 - 4 * np.maximum(1 - apart, 0) ** 3) / 6

    def penalty(self, n_coefficients: int) -> Array:
        identity = np.eye(n_coefficients)
        bends = identity if self.clock.period else np.diff(identity, 2, axis=0)
        return STIFFNESS * (bends.T @ bends + 0.01 * identity)


def fit_curves(xp: Any, design: Array, penalty: Array, mass: Array, totals: Array) -> Array:
    """[module, sample, coefficient], by penalised least squares.

    `design[module, sample, point, coefficient]` has a point for each delay and time. `mass` and
    `totals` are `[module, sample, point]`: the members' summed weights, and weighted values.
    """
    normal = (design.mT * mass[..., None, :]) @ design
    size = xp.linalg.trace(normal)[..., None, None] / design.shape[3] + 1e-6
    return xp.linalg.solve(normal + size * penalty, design.mT @ totals[..., None])[..., 0]
