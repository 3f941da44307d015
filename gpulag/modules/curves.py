"""The model in real time: one curve for each sample, fitted with the members' unknown delays."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from gpulag.modules import tuning
from gpulag.modules.measurements import Measurements
from gpulag.modules.penalised import normal_equations, smoothed
from gpulag.modules.scoring import Sums, Template, as_rows, evidence, sums
from gpulag.modules.series import TINY
from gpulag.modules.splines import Spline
from gpulag.modules.timeline import Timeline
from gpulag_backends import Array


class Cells(NamedTuple):
    """Some genes in some samples, centred in each series. Each gene's sum of squares is 1."""

    timeline: Timeline
    samples: Array
    values: Array
    """[sample, time, gene]"""
    weights: Array
    """Likewise, or with one gene if all are 1."""

    @classmethod
    def of(cls, data: Measurements, genes: Array, samples: Array, kept: Array = None) -> Self:
        """`kept[gene, time]` flags the times that count, if not all do."""
        at = genes[:, None], samples
        values, weights = data.values[at], data.weights[at]
        if kept is not None:
            weights = weights * kept[:, None, :]
        values = centred(values, weights)
        values /= np.sqrt(np.einsum("gst,gst,gst->g", weights, values, values) + TINY)[
            :, None, None
        ]
        weights = weights if data.is_weighted or kept is not None else weights[:1]
        arrays = (np.ascontiguousarray(each.transpose(1, 2, 0)) for each in (values, weights))
        return cls(data.timeline, samples, *arrays)

    def compared_with(self, shown: Array, covered: Array = None) -> Sums:
        """With `shown[sample, delay, time]`. Each sum is [delay, gene]."""
        covered = np.ones((1, shown.shape[2])) if covered is None else covered
        found = sums(np, *as_rows(shown, covered), self.values, self.weights)
        return Sums(*(each[:, 0] for each in found))


class DelayPrior(NamedTuple):
    """How the members' delays are spread: normally, with a few anywhere."""

    centre: float
    spread: float

    def log_odds(self, timeline: Timeline, delays: Array) -> Array:
        apart = timeline.wrapped(delays - self.centre) / self.spread
        return np.log((np.exp(-(apart**2) / 2) + tuning.STRAY_DELAYS) / (1 + tuning.STRAY_DELAYS))

    def grid(self, timeline: Timeline, count: int = tuning.DELAYS_TRIED) -> Array:
        reach = min(3 * self.spread + timeline.step, 1.5 * timeline.reach)
        return timeline.grid(self.centre, reach, count)


@dataclass(frozen=True, eq=False)
class Curve:
    timeline: Timeline
    samples: Array
    spline: Spline
    coefficients: Array
    """[sample, coefficient]"""
    df: float
    """How many free values the fit spent in each sample, after smoothing."""
    prior: DelayPrior
    by_library: Array = 0.0
    """[sample, 1, time]: what all members show in a library, whatever their delays."""

    def shown(self, delays: Array) -> Array:
        """[sample, delay, time]: what a gene so delayed shows."""
        times = self.timeline.clocks(self.samples)[:, None, :] - delays[:, None]
        return self.spline.evaluate(self.coefficients, times) + self.by_library

    def template(self) -> Template:
        prior, delays = self.prior, self.prior.grid(self.timeline)
        covered = np.ones((1, self.timeline.n_times), dtype=bool)
        log_prior = prior.log_odds(self.timeline, delays)
        return Template(self.samples, delays, self.shown(delays), covered, log_prior)


def centred(values: Array, weights: Array) -> Array:
    totals = np.einsum("...t->...", weights) + TINY
    return values - (np.einsum("...t,...t->...", weights, values) / totals)[..., None]


def fit_curve(
    cells: Cells,
    delays: Array,
    signs: Array,
    rounds: int,
    times: slice = slice(None),
    *,
    libraries: bool = False,
) -> Curve:
    """By expectation and maximisation from these `delays`, with knots at these `times`.

    Each gene is spread over all the delays that it might have. Its best alone would let the curve
    grow wiggles that confirm it, and so invent lags.
    """
    timeline, clocks = cells.timeline, cells.timeline.clocks(cells.samples)
    spline = Spline.over(timeline, clocks[:, times])
    grid, which = np.unique(delays, return_inverse=True)
    chances = (which == np.arange(len(grid))[:, None]).astype(np.float32)
    centre = _centre(timeline, grid, chances)
    spread = np.sqrt(np.mean(timeline.wrapped(delays - centre) ** 2))
    prior = DelayPrior(centre, max(float(spread), timeline.step / 2))
    scales, noise = signs.astype(np.float32), None
    for remaining in reversed(range(rounds + 1)):
        basis = spline.basis(clocks[:, None, :] - grid[:, None])
        if libraries:
            curve = _with_libraries(cells, spline, basis, chances, scales, prior)
        else:
            fit = smoothed(
                *normal_equations(cells.values, cells.weights, basis, chances, scales),
                spline.roughness,
                noise,
            )
            curve = Curve(timeline, cells.samples, spline, *fit, prior)
        if not remaining:
            break
        grid = prior.grid(timeline)
        found = cells.compared_with(curve.shown(grid))
        squared = np.maximum(found.correlation(np) * signs, 0) ** 2
        logs = evidence(np, squared, found.df)
        prior, chances = _likeliest_prior(timeline, grid, logs, prior)
        scales = found.product / (found.template_squares + TINY)
        noise = float(np.mean((1 - squared.max(axis=0)) / np.maximum(found.df, 1)))
    return curve


def fit_curve_at(
    cells: Cells, grid: Array, which: Array, signs: Array, scaled_in: Array
) -> tuple[Curve, Array]:
    """For known delays, `grid[which]`, with hardly any smoothing; and the genes' scales.

    The scales are fitted in the samples `scaled_in` alone.
    """
    timeline, clocks = cells.timeline, cells.timeline.clocks(cells.samples)
    spline = Spline.over(timeline, clocks)
    basis = spline.basis(clocks[:, None, :] - grid[:, None])
    chances = (which == np.arange(len(grid))[:, None]).astype(np.float32)
    some = cells._replace(values=cells.values[scaled_in], weights=cells.weights[scaled_in])
    scales = signs.astype(np.float32)
    for _ in range(2):
        coefficients, df = smoothed(
            *normal_equations(cells.values, cells.weights, basis, chances, scales),
            spline.roughness,
            None,
        )
        curve, used = (
            Curve(timeline, cells.samples, spline, coefficients, df, DelayPrior(0, np.inf)),
            scales,
        )
        found = some.compared_with(curve.shown(grid)[scaled_in])
        scales = ((found.product / (found.template_squares + TINY)) * chances).sum(axis=0)
    return curve, used


def _centre(timeline: Timeline, grid: Array, chances: Array) -> float:
    shares = chances.mean(axis=1)
    if period := timeline.period:
        return float(np.angle(shares @ np.exp(2j * np.pi * grid / period)) * period / (2 * np.pi))
    return float(shares @ grid)


def _likeliest_prior(
    timeline: Timeline, grid: Array, logs: Array, old: DelayPrior
) -> tuple[DelayPrior, Array]:
    """The narrowest prior that the members allow, and their `chances[delay, gene]` under it."""
    likelihoods = np.exp(np.maximum(logs - logs.max(axis=0), -50))

    def posterior(prior: DelayPrior) -> Array:
        odds = likelihoods * np.exp(prior.log_odds(timeline, grid)).astype(np.float32)[:, None]
        return odds / odds.sum(axis=0)

    centre = _centre(timeline, grid, posterior(old))
    spreads = np.geomspace(
        tuning.LEAST_SPREAD * timeline.step, 2 * timeline.reach, tuning.SPREADS_TRIED
    )
    odds = np.exp([DelayPrior(centre, each).log_odds(timeline, grid) for each in spreads])
    totals = np.log(odds / odds.sum(axis=1, keepdims=True) @ likelihoods).sum(axis=1)
    narrowest = np.argmax(totals >= totals.max() - tuning.EVIDENCE_FOR_LAGS)
    prior = DelayPrior(centre, float(spreads[narrowest]))
    return prior, posterior(prior)


def _with_libraries(
    cells: Cells, spline: Spline, basis: Array, chances: Array, scales: Array, prior: DelayPrior
) -> Curve:
    """A stiff curve that moves with the delay, and beside it each library's own jolt."""
    n_times, size = basis.shape[2:]
    own = np.broadcast_to(np.eye(n_times), (*basis.shape[:3], n_times))
    normal, target = normal_equations(
        cells.values, cells.weights, np.concatenate([basis, own], axis=3), chances, scales
    )
    weight = np.mean(np.diagonal(normal, axis1=1, axis2=2)[:, size:]) + TINY
    normal[:, :size, :size] += weight * tuning.STIFFNESS * spline.roughness
    normal += weight * np.diag(np.r_[np.full(size, 1e-7), np.full(n_times, tuning.COST_OF_JOLTS)])
    solved = np.linalg.solve(normal, target)
    return Curve(
        cells.timeline,
        cells.samples,
        spline,
        solved[:, :size, 0],
        n_times,
        prior,
        solved[:, size:].mT,
    )
