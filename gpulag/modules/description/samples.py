"""When a module responds in each sample, and how that differs from the reference."""

from typing import Any, NamedTuple

import numpy as np

from gpulag.modules.description.activity import Activity
from gpulag.modules.description.delays import DELAYS_TRIED, Delays
from gpulag.modules.model.curves import Basis
from gpulag.modules.model.genes import TINY
from gpulag.stats.fit import fit_scale_and_shift
from gpulag.timing.curves import Posterior
from gpulag.timing.landmarks import Deviates, Landmarks, read_landmarks, summarise
from gpulag_backends import Array, NumpyBackend

SAME_SHAPE = 0.9
"""The least correlation of a sample's course with the reference's, for a delay to make sense."""

_Z = 1.96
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
    if sample not in activity.module.samples:  # outside a window
        return {"note": "no response"}
    if len(activity.steps(sample)) < 3:
        return {"note": "too few values"}
    if sample == reference and is_listed:
        return {"delay": np.zeros(3), "amplitude": np.ones(3)}
    if reference not in activity.samples:
        return {"note": "no response in the reference" if is_listed else "no response"}
    both = [reference, sample]
    return _against(activity, delays, both, is_listed) | {"q_differs": activity.p_differs(both)}


class _Course(NamedTuple):
    """One sample's activity, from its first time."""

    basis: Basis
    values: Array
    variances: Array

    @classmethod
    def of(
        cls, activity: Activity, sample: int, changes: Array, covariance: Array, unevenness: Array
    ) -> "_Course":
        clock = activity.table.clock
        times = clock.times[None, sample, activity.steps(sample)]
        values, n_times = np.append(0, changes), len(changes) + 1
        centring = np.eye(n_times)[:, 1:] - 1 / n_times
        variances = np.vecdot(centring @ covariance, centring) * n_times / (n_times - 1)
        return cls(
            Basis(clock._replace(times=times)),
            values,
            variances * unevenness[activity.steps(sample)] + 1e-300,
        )

    def until(self, last: int) -> "_Course":
        clock, kept = self.basis.clock, slice(last + 1)
        basis = Basis(clock._replace(times=clock.times[:, kept]))
        return _Course(basis, self.values[kept], self.variances[kept])

    def raised(self, power: float) -> "_Course":
        """On the scale where the module's members have one shape."""
        if not (rate := power * np.log(2)):
            return self
        logs = np.clip(rate * self.values, -20, 20)
        return self._replace(
            values=np.expm1(logs) / rate, variances=self.variances * np.exp(2 * logs)
        )

    def moved(self, delays: Array, times: Array, is_pinned: bool) -> tuple[Array, Array]:
        """[delay, time]: its interpolated values at these `times`, and their variances."""
        basis, seen = self.basis, times - delays[:, None]
        if is_pinned and not basis.clock.period:
            seen = np.clip(seen, *basis.clock.times[0, [0, -1]])
        design, moved = basis.of_times(basis.clock.times)[0], basis.of_times(seen[:, None])[:, 0]
        mean = design.mean(axis=0)
        design, moved = design - mean, moved - mean
        inverse = np.linalg.solve(design.T @ design + 1e-3 * basis.penalty(len(mean)), design.T)
        covariance = (inverse * self.variances) @ inverse.T
        return moved @ (inverse @ self.values), np.vecdot(moved @ covariance, moved)


class _Fits(NamedTuple):
    """Of a sample against the reference. Each is `[delay]`."""

    amplitude: Array
    error: Array
    """Of the amplitude."""
    misfit: Array
    """In units of the two courses' noise."""
    correlation: Array


def _fits(reference: _Course, sample: _Course, delays: Array, is_pinned: bool) -> _Fits:
    """The later course is fitted by the earlier, so none is needed past its end. `delays` rise."""
    sides = []
    for early, late, some in (
        (sample, reference, -delays[delays < 0]),
        (reference, sample, delays[delays >= 0]),
    ):
        shown, variances = early.moved(some, late.basis.clock.times[0], is_pinned)
        ratio = late.values.var() / (early.values.var() + 1e-300)
        weights = 1 / (late.variances + min(ratio, 1e6) * variances)[:, None]
        fit = fit_scale_and_shift(np, late.values, shown[:, None], weights)
        total = fit_scale_and_shift(np, late.values, 0 * shown[:, None], weights).distance
        size = fit_scale_and_shift(np, shown[:, None], 0 * shown[:, None], weights).distance
        scale, error = fit.scale, np.maximum(size, TINY) ** -0.5
        misfit = np.where(scale > 0, fit.distance, total)
        if late is reference:
            scale, error = 1 / (scale + TINY), error / (scale**2 + TINY)
        sides.append([scale, error, misfit, np.sqrt(np.maximum(1 - misfit / (total + TINY), 0))])
    return _Fits(*np.hstack(sides))


def _against(activity: Activity, found: Delays, both: list[int], may_move: bool) -> dict[str, Any]:
    values, covariance = activity.changes(both)
    first, unevenness = len(activity.steps(both[0])) - 1, activity.unevenness(both)
    parts = zip(both, (slice(first), slice(first, None)), strict=True)
    # The one that goes on for longer is cut, since the other cannot say what it would have done.
    last = min(activity.steps(each)[-1] for each in both)
    reference, sample = (
        _Course.of(activity, each, values[at], covariance[at, at], unevenness).until(
            max(np.searchsorted(activity.steps(each), last), 2)
        )
        for each, at in parts
    )
    basis, df = reference.basis, max(len(sample.values) - 3, 1)
    reach = (
        basis.reach if basis.clock.period or not found.is_pinned else np.ptp(basis.clock.times) / 2
    )
    grid = (
        reach * np.sinh(np.linspace(-3, 3, 2 * DELAYS_TRIED[1] - 1)) / np.sinh(3)
        if may_move
        else np.zeros(1)
    )
    logs = _fits(reference, sample, grid, found.is_pinned)
    fits = _fits(reference.raised(found.power), sample.raised(found.power), grid, found.is_pinned)
    best = fits.misfit.argmin()
    # What the fit leaves beyond the noise is a difference of shape, and blurs the answer as much.
    excess = (fits.misfit - fits.misfit[best]) / max(fits.misfit[best] / df, 1)
    is_possible = excess <= _Z**2
    margins = logs.error * np.sqrt(np.maximum(_Z**2 - excess, 0) * max(logs.misfit[best] / df, 1))
    low, high = (logs.amplitude[is_possible] + side * margins[is_possible] for side in (-1, 1))
    amplitude = np.array([logs.amplitude[best], low.min(), high.max()])
    if not may_move:
        return {"amplitude": amplitude, "note": "no response"}
    if fits.correlation[best] < SAME_SHAPE:
        return {"note": "another shape"}
    if amplitude[1] <= 0:
        return {"note": "too weak to compare"}
    ends = np.clip(np.flatnonzero(is_possible)[[0, -1]] + [-1, 1], 0, len(grid) - 1)
    return {"delay": grid[[best, *ends]], "amplitude": amplitude}
