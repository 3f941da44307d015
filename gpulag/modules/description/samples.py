"""When a module responds in each sample, and how that differs from the reference."""

from typing import Any

import numpy as np

from gpulag.modules.description.activity import Activity
from gpulag.modules.description.delays import DELAYS_TRIED, Delays
from gpulag.modules.model.curves import Basis
from gpulag.modules.model.genes import TINY
from gpulag.timing.curves import Posterior
from gpulag.timing.landmarks import Deviates, Landmarks, read_landmarks, summarise
from gpulag_backends import Array, NumpyBackend

SAME_SHAPE = 0.9
"""The least correlation of a sample's course with the reference's, for a delay to make sense."""

_HOST = NumpyBackend.open(1)


def landmarks_of(activity: Activity, sample: int) -> dict[str, Array]:
    """`change`, `half_time` and the rest, each with its interval, as `timing` reads a gene's."""
    values, covariance = activity.changes([sample])
    times = activity.table.clock.times[sample, activity.steps(sample)]
    root = np.linalg.cholesky(
        covariance + (1e-9 * np.trace(covariance) + 1e-300) * np.eye(len(values))
    )
    deviates = Deviates.draw(len(values), np.random.default_rng(0))
    marks = read_landmarks(_HOST, Posterior(values[None], root[None]), times, deviates)
    return {
        name: summarise(_HOST, each)[0].astype(float) + times[0] * name.endswith("time")
        for name, each in zip(Landmarks._fields, marks, strict=True)
    }


def compare(activity: Activity, delays: Delays, sample: int, reference: int) -> dict[str, Any]:
    """One row of samples.tsv. What it lacks is empty, and the `note` says why."""
    is_listed = sample in activity.samples
    if len(activity.steps(sample)) < 3:
        return {"note": "too few values"}
    if sample == reference and is_listed:
        return {"delay": np.zeros(3), "amplitude": np.ones(3)}
    if reference not in activity.samples:
        return {"note": "no response in the reference" if is_listed else "no response"}
    row: dict[str, Any] = {"p_differs": activity.p_differs([reference, sample])}
    pair = _Pair(activity, reference, sample, delays)
    if not is_listed:
        return row | {"amplitude": pair.amplitude(0), "note": "no response"}
    delay, correlation = pair.delay()
    if correlation < SAME_SHAPE:
        return row | {"note": "another shape"}
    return row | {"delay": delay, "amplitude": pair.amplitude(delay[0])}


class _Pair:
    """The later of two courses is fitted by the earlier, moved. So none is needed past its end."""

    def __init__(self, activity: Activity, reference: int, sample: int, delays: Delays) -> None:
        clock, both = activity.table.clock, [reference, sample]
        self.is_pinned, self.power = delays.is_pinned, delays.power
        self.times = [clock.times[each, activity.steps(each)] for each in both]
        self.bases = [Basis(clock._replace(times=each[None])) for each in self.times]
        changes, first = activity.changes(both), len(self.times[0])
        spread = np.delete(np.eye(len(changes.values) + 2), [0, first], axis=1)
        self.values, self.covariance = (
            spread @ changes.values,
            spread @ changes.covariance @ spread.T,
        )
        self.parts = slice(first), slice(first, None)

    def delay(self) -> tuple[Array, float]:
        """With its interval; and the correlation of the two courses at that delay."""
        rate, basis = self.power * np.log(2), self.bases[0]
        values = np.expm1(rate * self.values) / rate if rate else self.values
        slopes = np.exp(rate * self.values)
        reach = (
            np.ptp(self.times[0]) / 2 if self.is_pinned and not basis.clock.period else basis.reach
        )
        grid = reach * np.sinh(np.linspace(0, 3, DELAYS_TRIED[1] // 2)) / np.sinh(3)
        sides = []
        for early, late in (self.parts, self.parts[::-1]):
            moved = self._moved(int(early is self.parts[1]), grid) @ values[early]
            target = values[late] - values[late].mean()
            sides.append(
                moved @ target / (np.linalg.norm(moved, axis=1) * np.linalg.norm(target) + TINY)
            )
        side, at = np.unravel_index(np.argmax(sides), (2, len(grid)))
        (early, late), tick = self.parts[:: 1 - 2 * side], grid[1]
        moved, before, after = self._moved(int(side), grid[at] + tick * np.array([0, -1, 1]))
        columns = np.column_stack(
            [moved @ values[early], (after - before) @ values[early] / 2 / tick]
        )
        (scale, step), errors = _regress(
            columns, moved, values, self.covariance * np.outer(slopes, slopes), early, late
        )
        scale = max(scale, TINY)
        # One step of Gauss and Newton fills the gap between two delays of the grid.
        gap = np.gradient(grid)[at]
        delay = (1 - 2 * side) * (grid[at] + np.clip(step / scale, -gap, gap))
        return delay + np.array([0, -1, 1]) * min(errors[1] / scale, 2 * reach), float(
            sides[side][at]
        )

    def amplitude(self, delay: float) -> Array:
        """The sample's log2 change over the reference's, with its interval."""
        side = int(delay < 0)
        (early, late), (moved,) = (
            self.parts[:: 1 - 2 * side],
            self._moved(side, np.array([abs(delay)])),
        )
        (scale,), (error,) = _regress(
            (moved @ self.values[early])[:, None], moved, self.values, self.covariance, early, late
        )
        if side:
            scale, error = 1 / scale, error / scale**2
        return scale + np.array([0, -error, error])

    def _moved(self, side: int, delays: Array) -> Array:
        """[delay, later course's time, earlier's]: interpolates the earlier, moved and centred."""
        basis, (own, other) = self.bases[side], self.times[:: 1 - 2 * side]
        seen = other - delays[:, None]
        if self.is_pinned and not basis.clock.period:
            seen = np.clip(seen, own[0], own[-1])
        design = basis.of_times(own[None])[0]
        design -= design.mean(axis=0)
        inverse = np.linalg.solve(
            design.T @ design + 1e-3 * basis.penalty(design.shape[1]), design.T
        )
        moved = basis.of_times(seen[:, None])[:, 0]
        return (moved - moved.mean(axis=1, keepdims=True)) @ inverse


def _regress(
    columns: Array, moved: Array, values: Array, covariance: Array, early: slice, late: slice
) -> tuple[Array, Array]:
    """The coefficients, and half the width of their 95% intervals. Both courses have noise."""
    n_times, inverse = len(columns), np.linalg.pinv(columns)
    target = values[late] - values[late].mean()
    coefficients = inverse @ target
    noise = np.zeros((n_times, len(values)))
    noise[:, late], noise[:, early] = np.eye(n_times) - 1 / n_times, -coefficients[0] * moved
    covariance = noise @ covariance @ noise.T
    leave = np.eye(n_times) - columns @ inverse
    # What the fit leaves beyond that noise is a difference of shape, and blurs the answer as much.
    excess = max(np.sum((leave @ target) ** 2) - np.trace(leave @ covariance), 0)
    covariance += excess / max(n_times - 1 - columns.shape[1], 1) * np.eye(n_times)
    return coefficients, 1.96 * np.sqrt(np.abs(np.vecdot(inverse @ covariance, inverse)))
