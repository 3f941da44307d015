"""Whether a module comes later or weaker in each sample than in the reference."""

from typing import NamedTuple

import numpy as np

from gpulag.modules import tuning
from gpulag.modules.competition import Module
from gpulag.modules.curves import Cells, centred, fit_curve_at
from gpulag.modules.delays import Timing
from gpulag.modules.measurements import Measurements
from gpulag.modules.series import TINY
from gpulag_backends import Array

COLUMNS = ("delay", "delay_low", "delay_high", "amplitude", "amplitude_low", "amplitude_high")


def compare_samples(module: Module, timing: Timing, data: Measurements, reference: int) -> Array:
    """[sample, column]: the members in each sample, fitted by the reference's curve moved."""
    timeline, n_samples = data.timeline, data.values.shape[1]
    best, own_samples = module.best_members(data), module.samples
    genes, delays, signs = module.members.genes[best], timing.delay[best], module.signs[best]
    kept = None if timing.counted_times is None else timing.counted_times[best]
    table = np.full((n_samples, len(COLUMNS)), np.nan)
    if reference not in own_samples:
        return table
    table[reference] = 0, 0, 0, 1, 1, 1
    if n_samples == 1:
        return table
    # Members with much the same delay are pooled.
    cells = Cells.of(data, genes, np.arange(n_samples), kept)
    tick = timeline.step / tuning.TICKS_IN_SAMPLES
    grid, which = np.unique(np.round(delays / tick) * tick, return_inverse=True)
    curve, scales = fit_curve_at(cells, grid, which, signs, own_samples)
    weights = (cells.weights + 0 * cells.values).transpose(0, 2, 1)
    values = cells.values.transpose(0, 2, 1)
    looks_at = timeline.times[reference] - grid[which, None]
    seen = np.quantile(looks_at[weights[reference] > 0], [0.01, 0.99])
    shifts = timeline.grid(0, timeline.reach, tuning.COARSE_DELAYS)
    margin = 2 * timeline.reach + np.ptp(timeline.times)
    fine = np.linspace(seen[0] - margin, seen[1] + margin, tuning.CURVE_POINTS)

    def reference_at(times: Array) -> Array:
        clocks = np.broadcast_to(times, (len(curve.spline.knots), len(times)))
        return curve.spline.evaluate(curve.coefficients, clocks)[reference]

    # Beyond what the reference shows, the curve may go on as it was going, or stay where it was.
    shapes = [reference_at(fine), *[reference_at(np.clip(fine, *seen))] * (not timeline.period)]
    has_delay = (which == np.arange(len(grid))[:, None]) * scales

    def fit(sample: int) -> _Fit:
        mass, totals = (
            has_delay * scales @ weights[sample],
            has_delay @ (weights[sample] * values[sample]),
        )
        times = timeline.times[sample] - grid[:, None] - shifts[:, None, None]
        tried = centred(np.array([np.interp(times, fine, each) for each in shapes]), mass)
        products = np.einsum("csdt,dt->cs", tried, totals)
        explained = np.maximum(products, 0) ** 2 / (
            np.einsum("csdt,csdt,dt->cs", tried, tried, mass) + TINY
        )
        explained *= 1 - 1e-6 * np.abs(shifts) / timeline.reach
        shape, best = np.unravel_index(np.argmax(explained), explained.shape)
        times = timeline.times[sample] - grid[which, None] - shifts[best]
        shown, earlier, later = (
            scales[:, None]
            * centred(np.interp(times - shift, fine, shapes[shape]), weights[sample])
            for shift in (0, -tick, tick)
        )
        return _linearised(
            values[sample], weights[sample], shown, (later - earlier) / (2 * tick), shifts[best]
        )

    base = fit(reference)
    sizes = centred(curve.shown(np.array([np.median(delays)]))[:, 0], weights.mean(axis=1))
    sizes = np.sqrt(
        np.einsum("st,st,st->s", sizes, sizes, weights.mean(axis=1))
        / (weights.mean(axis=1).sum(axis=1) + TINY)
    )
    for sample in np.flatnonzero((np.arange(n_samples) != reference) & weights.any(axis=(1, 2))):
        found = fit(int(sample))
        is_alike = (
            found.amplitude >= tuning.SAME_SHAPE * sizes[sample] / sizes[reference] * base.amplitude
        )
        if is_alike or sizes[sample] < tuning.SILENT * sizes[reference]:
            table[sample] = _against(found, base, timeline.reach)
            table[sample, :3] = table[sample, :3] if is_alike and sample in own_samples else np.nan
    return table


class _Fit(NamedTuple):
    amplitude: float
    delay: float
    by_gene: Array
    """[2, gene]: how much each gene's residuals move the amplitude and the delay."""
    by_time: Array
    """[2]: their variances, from what the members' residuals share at each time."""
    n_times: int


def _linearised(values: Array, weights: Array, shown: Array, slope: Array, delay: float) -> _Fit:
    """One step of Gauss and Newton from the best `delay` of the grid."""
    design = np.stack([shown, slope])
    inverse = np.linalg.pinv(
        np.einsum("igt,jgt,gt->ij", design, design, weights), rcond=1e-12, hermitian=True
    )
    influence = np.einsum("ij,jgt->igt", inverse, design * weights)
    amplitude, moved = np.einsum("igt,gt->i", influence, values)
    residuals = values - amplitude * shown - moved * slope
    by_gene = np.einsum("igt,gt->ig", influence, residuals)
    # A library's error moves all members at its time, in proportion to their scales.
    at_each_time = np.einsum("igt,gt->it", influence, residuals)
    n_times = int(np.count_nonzero(weights.any(axis=0)))
    leverage = np.einsum("igt,igt->t", influence, design) + 1 / n_times
    by_time = (at_each_time**2 / np.maximum(1 - leverage, 0.1)).sum(axis=1)
    size = max(abs(amplitude), 1e-3)
    return _Fit(
        amplitude, delay + moved / size, by_gene / [[1], [size]], by_time / [1, size**2], n_times
    )


def _against(found: _Fit, base: _Fit, reach: float) -> Array:
    from scipy.special import stdtrit

    n_genes, ratio = found.by_gene.shape[1], found.amplitude / base.amplitude
    by_gene = np.linalg.norm(found.by_gene - [[ratio], [1]] * base.by_gene, axis=1)
    margins = np.maximum(
        by_gene * stdtrit(n_genes - 1, 0.975),
        np.sqrt(found.by_time) * stdtrit(max(found.n_times - 3, 1), 0.975),
    )
    delay = np.clip(found.delay - base.delay, -reach, reach)
    sides = np.array([0, -1, 1])
    return np.r_[
        delay + sides * min(margins[1], 2 * reach), ratio + sides * margins[0] / base.amplitude
    ]
