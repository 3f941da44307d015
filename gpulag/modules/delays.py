"""Each member's delay in real time, finer than a step, with its interval."""

from typing import NamedTuple

import numpy as np

from gpulag.modules import tuning
from gpulag.modules.aligned import Aligned
from gpulag.modules.competition import Module
from gpulag.modules.curves import Cells, Curve, centred, fit_curve
from gpulag.modules.intervals import delays_with_intervals, variance_inflation
from gpulag.modules.measurements import Measurements
from gpulag.modules.scoring import evidence
from gpulag.modules.series import TINY
from gpulag_backends import Array


class Timing(NamedTuple):
    """The arrays follow the module's members. Delays are on the curve's own clock."""

    curve: Curve
    delay: Array
    low: Array
    high: Array
    sign_unclear: Array
    counted_times: Array | None
    """[gene, time]: those that the delays rest on, if not all."""

    @property
    def median(self) -> float:
        """The delay of the median member."""
        return float(np.quantile(self.delay, 0.5, method="lower"))


def time_members(module: Module, data: Measurements) -> Timing:
    """The curve is fitted once more, to the best of the final members."""
    timeline, genes, core = data.timeline, module.members.genes, module.scored.core
    samples, signs, delays = core.template.samples, module.signs, module.delays
    kept, knots = None, slice(None)
    if core.length:
        window = module.aligned(data)
        usual = int(np.quantile(delays, 0.5, method="lower"))
        if not _is_quiet_outside(window):
            kept, knots = window.covered, slice(usual, usual + core.length)
        middles = np.convolve(timeline.times[samples].mean(axis=0), np.ones(core.length), "valid")
        delays = (middles[delays] - middles[usual]) / core.length
    best = module.best_members(data)
    some = Cells.of(data, genes[best], samples, None if kept is None else kept[best])
    curve = _best_curve(some, delays[best], signs[best], knots)

    prior = curve.prior
    grid = prior.grid(timeline, tuning.FINE_DELAYS)
    if timeline.period:
        grid = np.sort(grid)
    else:
        wide = timeline.grid(prior.centre, 1.5 * timeline.reach, tuning.COARSE_DELAYS)
        grid = np.r_[
            wide[wide < grid[0] - 1e-9 * timeline.step],
            grid,
            wide[wide > grid[-1] + 1e-9 * timeline.step],
        ]
    cells, shown = Cells.of(data, genes, samples, kept), curve.shown(grid)
    found = cells.compared_with(shown)
    correlations = found.correlation(np) * signs
    unexplained = 1 - np.maximum(correlations, 0).astype(float) ** 2
    df = np.maximum(found.df[0] - 1, 1) + 0 * signs
    logs = evidence(np, 1 - unexplained, df, tuning.ROUNDING_FLOOR)
    inflation = variance_inflation(cells, shown, logs.argmax(axis=0))
    delay, low, high = delays_with_intervals(curve, grid, unexplained, df, inflation)
    unclear = np.zeros(len(genes), dtype=bool)
    if not timeline.period:
        unclear = _sign_unclear(cells, curve, delay, signs, correlations.max(axis=0), knots)
    return Timing(curve, delay, low, high, unclear, kept)


def _best_curve(cells: Cells, delays: Array, signs: Array, knots: slice) -> Curve:
    """A library's own error moves all members at once, and would draw their delays to 0.

    So a curve with a term for each library is tried too, and kept if it fits clearly better.
    """
    plain = fit_curve(cells, delays, signs, tuning.FINAL_ROUNDS, knots)
    if plain.prior.spread > cells.timeline.step or cells.timeline.n_times > tuning.MOST_KNOTS:
        return plain
    stiff = fit_curve(cells, delays, signs, tuning.CURVE_ROUNDS, knots, libraries=True)

    def log_likelihoods(curve: Curve) -> Array:
        template = curve.template()
        found = cells.compared_with(template.shown)
        logs = evidence(np, np.maximum(found.correlation(np) * signs, 0) ** 2, found.df)
        logs += (template.log_prior - np.logaddexp.reduce(template.log_prior))[:, None]
        return logs.max(axis=0) + np.log(np.exp(logs - logs.max(axis=0)).sum(axis=0))

    gains = log_likelihoods(stiff) - log_likelihoods(plain)
    return stiff if gains.mean() > 2 * gains.std() / np.sqrt(len(gains)) else plain


def _is_quiet_outside(window: Aligned) -> bool:
    """Whether the members lie still outside their windows, which helps to place them in time."""
    rows = window.genes[:, None], window.samples
    weights = window.data.weights[rows] * ~window.covered[:, None, :]
    df = np.maximum(np.count_nonzero(weights, axis=2) - 1, 0).sum(axis=1)
    outside = (weights * centred(window.data.values[rows], weights) ** 2).sum(
        axis=(1, 2)
    ) / np.maximum(df, 1)
    inside = window.pattern.fit.distance / (len(window.samples) * (window.length - 1))
    return bool(
        np.median(df) > 0 and np.quantile(outside / (inside + TINY), 0.75) < tuning.QUIET_OUTSIDE
    )


def _sign_unclear(
    cells: Cells, curve: Curve, delays: Array, signs: Array, own: Array, knots: slice
) -> Array:
    """In periodic data, half a period's delay looks like a change of sign.

    That delay may look beyond the part of the curve that is known, so only this part counts.
    """
    timeline = curve.timeline
    clock = timeline.times[curve.samples].mean(axis=0)
    known, (early, late) = clock[knots], np.quantile(delays, [0.1, 0.9])
    first, last = known[[0, -1]] - ([late, early] if len(known) == len(clock) else 0)
    grid = timeline.grid(
        (early + late) / 2, (late - early) / 2 + np.ptp(known) / 3, 2 * tuning.COARSE_DELAYS
    )
    looks_at = clock - grid[:, None]
    covered = (looks_at >= first - timeline.step / 4) & (looks_at <= last + timeline.step / 4)
    found = cells.compared_with(curve.shown(grid), covered)
    other = np.where(
        found.cells >= 0.6 * found.cells.max(axis=0), -signs * found.correlation(np), 0
    ).max(axis=0)
    return (other >= tuning.NEARLY_AS_WELL * own) & (1 - other**2 <= 2 * (1 - own**2) + 0.01)
