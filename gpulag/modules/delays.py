"""Each member's delay in real time, finer than a step, with its interval."""

from typing import NamedTuple

import numpy as np

from gpulag.modules import tuning
from gpulag.modules.aligned import Aligned
from gpulag.modules.competition import Module
from gpulag.modules.curves import Cells, Curve, DelayPrior, centred, fit_curve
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


def time_members(module: Module, data: Measurements, positive: bool) -> Timing:
    """The curve is fitted once more, to the best of the final members."""
    timeline, genes, (core, matches, _) = data.timeline, module.members.genes, module.scored
    samples, signs = core.template.samples, np.where(matches.correlation[genes] < 0, -1, 1)
    delays, kept, knots = core.template.delays[matches.position[genes]], None, slice(None)
    if core.length:
        window = Aligned(data, genes, delays, samples, core.length, signs)
        usual = int(np.quantile(delays, 0.5, method="lower"))
        if not _is_quiet_outside(window):
            kept, knots = window.covered, slice(usual, usual + core.length)
        middles = np.convolve(timeline.times[samples].mean(axis=0), np.ones(core.length), "valid")
        delays = (middles[delays] - middles[usual]) / core.length
    best = np.argsort(-matches.score[genes] * (genes < data.n_counted), kind="stable")[
        : tuning.MOST_TO_TIME
    ]
    some = Cells.of(data, genes[best], samples, None if kept is None else kept[best])
    curve = fit_curve(some, delays[best], signs[best], tuning.FINAL_ROUNDS, knots)

    prior = curve.prior
    grid = prior.grid(timeline, tuning.FINE_DELAYS)
    if timeline.period:
        grid = np.sort(grid)
    else:
        wide = timeline.grid(prior.centre, 1.5 * timeline.reach, tuning.DELAYS_IN_MERGING)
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
    inflation = _inflation(cells, shown, logs.argmax(axis=0))
    delay, low, high = _estimates(curve, grid, unexplained, df, inflation)
    unclear = np.zeros(len(genes), dtype=bool)
    if not timeline.period:
        unclear = _sign_unclear(cells, curve, delay, signs, correlations.max(axis=0), knots)
    return Timing(curve, delay, low, high, unclear, kept)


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


def _inflation(cells: Cells, shown: Array, positions: Array) -> float:
    """How many times as much a delay varies because the residuals are correlated in time."""
    weights, values = (
        each[..., : tuning.MOST_TO_TIME].transpose(2, 0, 1)
        for each in (cells.weights, cells.values)
    )
    fitted = centred(shown[:, positions[: len(values)]].transpose(1, 0, 2), weights + 0 * values)
    scales = (weights * fitted * values).sum(axis=(1, 2)) / (
        (weights * fitted**2).sum(axis=(1, 2)) + TINY
    )
    residuals, n_times = (
        np.sqrt(weights) * (values - scales[:, None, None] * fitted),
        values.shape[2],
    )
    persistence = np.sum(residuals[..., 1:] * residuals[..., :-1]) / (np.sum(residuals**2) + TINY)
    persistence = np.clip(persistence * (1 + 3 / n_times) + 1 / n_times, 0, 0.9)
    slopes = centred(np.gradient(fitted[:20], axis=2), np.ones(n_times)).reshape(-1, n_times)
    apart = np.abs(np.arange(n_times) - np.arange(n_times)[:, None])
    correlations = persistence**apart
    return max(1.0, float(np.sum(slopes @ correlations * slopes) / (np.sum(slopes**2) + TINY)))


def _estimates(
    curve: Curve, grid: Array, unexplained: Array, df: Array, inflation: float
) -> tuple[Array, Array, Array]:
    """The likeliest delay under the module's prior, and the likelihood's own 95% interval."""
    from scipy.special import stdtrit

    timeline, prior, genes = curve.timeline, curve.prior, np.arange(unexplained.shape[1])
    logs = evidence(np, 1 - unexplained, df, tuning.ROUNDING_FLOOR) / inflation
    broad = DelayPrior(prior.centre, max(2 * prior.spread, timeline.step)).log_odds(timeline, grid)
    peak, rows = np.argmax(logs + broad[:, None], axis=0), np.arange(len(grid))[:, None]
    delays = np.broadcast_to(grid[:, None], logs.shape)
    if timeline.period:
        # Turn each gene's circle so that its peak lies in the middle.
        turned = (rows + peak - len(grid) // 2) % len(grid)
        logs, unexplained = logs[turned, genes], unexplained[turned, genes]
        delays, peak = (
            grid[peak] + (grid - grid[len(grid) // 2])[:, None],
            np.full_like(peak, len(grid) // 2),
        )
    margin = 1 + inflation * stdtrit(df, 0.975) ** 2 / df

    def around(limit: Array) -> tuple[Array, Array]:
        """The last rows on each side of the peak that leave no more than `limit` unexplained."""
        is_out = unexplained > limit
        return (
            np.where(is_out & (rows < peak), rows + 1, 0).max(axis=0),
            np.where(is_out & (rows > peak), rows - 1, len(grid) - 1).min(axis=0),
        )

    first, last = around(unexplained[peak, genes] * margin)
    peak = np.argmin(np.where((rows >= first) & (rows <= last), unexplained, np.inf), axis=0)
    best, least = _vertex(delays, unexplained, peak)
    limit = (np.maximum(least, 0) + tuning.ROUNDING_FLOOR) * margin
    ends = []
    for inner, side in zip(around(limit), (-1, 1), strict=True):
        # The root of the excess is nearly linear in the delay.
        outer = np.clip(inner + side, 0, len(grid) - 1)
        start = np.where(inner == peak, best, delays[inner, genes])
        near = np.sqrt(np.maximum(unexplained[inner, genes] - least, 0)) * (inner != peak)
        far, wanted = (
            np.sqrt(np.maximum(each - least, 0)) for each in (unexplained[outer, genes], limit)
        )
        share = np.clip((wanted - near) / np.maximum(far - near, TINY), 0, 1)
        ends.append(start + share * (delays[outer, genes] - start))
    costs = -logs - prior.log_odds(timeline, delays)
    inside = (delays >= ends[0]) & (delays <= ends[1]) | (rows == peak)
    delay = np.clip(
        _vertex(delays, costs, np.argmin(np.where(inside, costs, np.inf), axis=0))[0], *ends
    )
    # Where the data fix a delay more finely than the grid, the prior has nothing to add.
    delay = np.where(inside.sum(axis=0) < 3, best, delay)
    turns = timeline.wrapped(delay, prior.centre) - delay
    return delay + turns, ends[0] + turns, ends[1] + turns


def _vertex(delays: Array, values: Array, rows: Array) -> tuple[Array, Array]:
    """The lowest point of the parabola through each column's given row and its neighbours."""
    genes, middle = np.arange(len(rows)), np.clip(rows, 1, len(values) - 2)
    (x0, x1, x2), (y0, y1, y2) = (
        [each[middle + step, genes] for step in (-1, 0, 1)] for each in (delays, values)
    )
    left, right = (y1 - y0) / (x1 - x0), (y2 - y1) / (x2 - x1)
    bend = (right - left) / (x2 - x0)
    is_dip = (left < 0) & (right > 0)
    x = (x0 + x1) / 2 - left / (2 * np.where(is_dip, bend, 1))
    return np.where(is_dip, x, delays[rows, genes]), np.where(
        is_dip, y1 - bend * (x1 - x) ** 2, values[rows, genes]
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
        (early + late) / 2, (late - early) / 2 + np.ptp(known) / 3, 2 * tuning.DELAYS_IN_MERGING
    )
    looks_at = clock - grid[:, None]
    covered = (looks_at >= first - timeline.step / 4) & (looks_at <= last + timeline.step / 4)
    found = cells.compared_with(curve.shown(grid), covered)
    other = np.where(
        found.cells >= 0.6 * found.cells.max(axis=0), -signs * found.correlation(np), 0
    ).max(axis=0)
    return (other >= tuning.NEARLY_AS_WELL * own) & (1 - other**2 <= 2 * (1 - own**2) + 0.01)
