"""From each gene's fit over a grid of delays to its delay and that delay's 95% interval."""

import numpy as np

from gpulag.modules import tuning
from gpulag.modules.curves import Cells, Curve, DelayPrior, centred
from gpulag.modules.scoring import evidence
from gpulag.modules.series import TINY
from gpulag_backends import Array


def variance_inflation(cells: Cells, shown: Array, positions: Array) -> float:
    """How many times as much a delay varies because the residuals are correlated in time."""
    weights, values = (
        each[..., : tuning.MOST_IN_CURVE].transpose(2, 0, 1)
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


def delays_with_intervals(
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
    costs = -logs - DelayPrior(prior.centre, tuning.PRIOR_WIDTH * prior.spread).log_odds(
        timeline, delays
    )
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
