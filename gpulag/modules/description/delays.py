"""Each member's delay, with its interval."""

from typing import NamedTuple

import numpy as np

from gpulag.modules.description.measured import Table
from gpulag.modules.description.refitting import Curve, Weighted
from gpulag.modules.model.curves import Basis
from gpulag.modules.model.genes import TINY, standardised
from gpulag.modules.model.module import Module
from gpulag.stats.fit import fit_scale_and_shift
from gpulag_backends import Array, Backend

MOST_IN_CURVE = 200
"""The members that a curve is fitted to."""
DELAYS_TRIED = 31, 241
"""While the curve is fitted, and then for each member."""
POWERS = 0.5, 1.0
"""Of the fold change, beside its logarithm. Genes that differ only in fold have one shape on the
linear scale, and on the log scale the strong ones would seem to lead."""
NEARLY_AS_WELL = 0.8
"""Of the variance that is explained. With the other sign, this makes a member's sign unclear."""
GAIN_OF_RUNNING = 0.1
"""The share of its misfit that a curve must lose to go on before the first time."""


class Delays(NamedTuple):
    """The arrays begin with `[member]`, and delays are against the median member."""

    delay: Array
    low: Array
    high: Array
    sign_unclear: Array
    shown: Array
    """[member, sample, step]: the template as each member sees it."""
    template: Array
    """[sample, step], at the median delay."""
    power: float = 0
    is_pinned: bool = False


def delays_in_window(module: Module, table: Table) -> Delays:
    """A window moves by whole steps, so a delay is known to half a step."""
    rows, samples, steps = module.cells()
    signs, times = (
        np.sign(module.members.correlation),
        table.clock.times[module.samples].mean(axis=0),
    )
    values = np.nan_to_num(standardised(table.means[rows, samples, steps])[0])
    template = np.tensordot(signs, values, 1) / (
        (table.weights[rows, samples, steps] > 0).sum(axis=0) + TINY
    )
    starts = module.members.offset
    middle = times[np.quantile(starts, 0.5, method="lower")]
    reach = np.gradient(times)[starts] / 2
    delay, shown = times[starts] - middle, np.broadcast_to(template, values.shape)
    moved = (
        np.corrcoef(template[:, at:].ravel(), template[:, :-at].ravel())
        for at in range(2, len(steps.T) // 2)
    )
    is_unclear = np.full(len(delay), any(each[0, 1] < -(NEARLY_AS_WELL**0.5) for each in moved))
    return Delays(delay, delay - reach, delay + reach, is_unclear, shown, template)


def delays_on_curve(backend: Backend, module: Module, table: Table) -> Delays:
    members, basis = (
        module.members,
        Basis(table.clock._replace(times=table.clock.times[module.samples])),
    )
    cells, period = (members.genes[:, None], module.samples), basis.clock.period
    (values, spreads), weights = standardised(table.means[cells]), table.weights[cells]
    signs = np.sign(members.correlation)[:, None, None]
    weights = weights / (weights.mean(axis=(1, 2), keepdims=True) + TINY)
    logs = Weighted(backend, signs * np.nan_to_num(values), weights)
    best = np.argsort(-members.chance * np.abs(members.correlation), kind="stable")[:MOST_IN_CURVE]
    widest = (
        basis.reach if period else min(3 * members.offset.std() + basis.step, 1.5 * basis.reach)
    )
    centre = 0 if period else members.offset.mean()
    coarse, fine = (centre + np.linspace(-widest, widest, each) for each in DELAYS_TRIED)

    def fitted(some: Weighted, is_pinned: bool, rough: Array = members.offset[best]) -> Curve:
        return some.take(best).curve(basis, is_pinned, coarse, rough)

    curve = fitted(logs, True)
    if not period:
        # Rough delays bend a steady rise until it seems to need them, so none are tried too.
        without = fitted(logs, True, np.full(len(best), centre))
        curve = max(curve, without, key=lambda each: each.likelihood)
        running = fitted(logs, False)
        if running.likelihood > curve.likelihood + GAIN_OF_RUNNING * logs.df.mean() / 2:
            curve = running
    shown = curve.at(basis, fine)
    misfits = logs.misfits(shown)
    at = _likeliest(misfits, logs.df, fine, curve, period)
    fit = fit_scale_and_shift(np, logs.values, shown[at], weights)
    expected = fit.scale[:, None, None] * shown[at] + fit.shift[..., None]
    mirrored = Weighted(backend, -logs.values, weights).misfits(
        curve.at(basis, np.linspace(-1, 1, DELAYS_TRIED[0]) * basis.reach)
    )
    total = fit_scale_and_shift(np, logs.values, 0 * expected, weights).distance
    is_unclear = (total - mirrored.min(axis=1) > NEARLY_AS_WELL * (total - fit.distance)) & (
        not period
    )

    power, found = 0.0, at
    for each in POWERS if curve.is_pinned and not period else ():
        raised = _raised(logs, expected, each * np.log(2) * signs * spreads[:, None, None])
        if (tried := fitted(raised, True)).likelihood > curve.likelihood:
            curve, power, misfits = tried, each, raised.misfits(tried.at(basis, fine))
            found = _likeliest(misfits, logs.df, fine, curve, period)
    low, high = _interval(
        misfits, found, logs.df, _inflation((logs.values - expected) * weights**0.5), period
    )
    delay, tick = fine[found] - np.median(fine[found]), fine[1] - fine[0]
    delay = (delay + period / 2) % period - period / 2 if period else delay
    template = shown[int(np.median(at))]
    return Delays(
        delay,
        delay - tick * low,
        delay + tick * high,
        is_unclear,
        shown[at],
        template,
        power,
        curve.is_pinned,
    )


def _raised(logs: Weighted, expected: Array, rates: Array) -> Weighted:
    """The changes as `exp(rate * change)`, weighted so that a misfit keeps its size."""
    values, fitted = (
        np.clip(rates * (each - expected[..., :1]), -8, 8) for each in (logs.values, expected)
    )
    return Weighted(logs.backend, np.expm1(values) / rates, logs.weights * np.exp(-2 * fitted))


def _likeliest(
    misfits: Array, df: Array, delays: Array, curve: Curve, period: float | None
) -> Array:
    """Under a prior wider than the members' spread, so a flat likelihood gives the centre."""
    prior = 0 if period else 10 * np.log1p(((delays - curve.centre) / curve.spread / 6) ** 2)
    return (df[:, None] * np.log(misfits) + prior).argmin(axis=1)


def _inflation(residuals: Array) -> float:
    """Of a delay's variance, since residuals that are correlated in time are worth fewer."""
    residuals = residuals / (np.linalg.norm(residuals, axis=(1, 2), keepdims=True) + TINY)
    correlation = np.sum(residuals[..., 1:] * residuals[..., :-1]) / len(residuals)
    correlation = np.clip(correlation + 1 / residuals.shape[2], 0, 0.7)
    return float((1 + correlation) / (1 - correlation))


def _interval(
    misfits: Array, at: Array, df: Array, inflation: float, period: float | None
) -> tuple[Array, Array]:
    """How many delays down and up from `at` an F-test does not reject, at 5%."""
    from scipy.special import stdtrit

    limits = misfits.min(axis=1) * (1 + inflation * stdtrit(df, 0.975) ** 2 / df)
    count = misfits.shape[1] - 1
    apart = np.arange(count + 1) - at[:, None]
    apart = (apart + count // 2) % count - count // 2 if period else apart
    apart = apart * (misfits <= limits[:, None])
    return 0.5 - apart.min(axis=1), 0.5 + apart.max(axis=1)
