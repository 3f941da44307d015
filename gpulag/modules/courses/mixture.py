"""Curves that compete for the genes, fitted by expectation and maximisation on the device."""

from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from gpulag.modules.model.background import GENES_TO_LEARN_FROM, Background
from gpulag.modules.model.curves import Basis, fit_curves
from gpulag.modules.model.genes import TINY, Genes, floats
from gpulag.modules.model.likelihood import Tightness, evidence, log_shares, own_kernel
from gpulag.stats.directions import take_rows, unit
from gpulag_backends import Array, Backend

DELAYS_EACH_WAY = 7
"""They lie closer together near 0. Each member's delay is refined afterwards."""
SPREADS_OF_DELAYS = 0.01, 0.05, 0.1, 0.2, 0.35, 0.6
"""Standard deviations to choose from, as shares of the longest delay."""


class Courses(NamedTuple):
    """On the device, with the modules along the first axis."""

    curves: Array
    """[module, sample, coefficient]"""
    is_pinned: Array
    """1 or 0."""
    log_delays: Array
    """[module, delay]: the prior."""
    rising: Array
    """The share of the members that follow the curve, and do not mirror it."""
    shares: Array
    """Of all genes."""
    of_explained: Array
    of_unexplained: Array
    constant: Array
    """With the two before it, each module's `Tightness`."""

    def take(self, backend: Backend, modules: Array) -> "Courses":
        kept = backend.to_device(modules)
        return Courses(*(backend.xp.take(each, kept, axis=0) for each in self))

    def joined(self, backend: Backend, others: "Courses") -> "Courses":
        return Courses(*(backend.xp.concat(pair) for pair in zip(self, others, strict=True)))


class Matches(NamedTuple):
    """Each is `[module, gene]`, on the host."""

    evidence: Array
    """The log likelihood ratio against the background."""
    correlation: Array
    delay: Array


class Mixture:
    def __init__(
        self,
        genes: Genes,
        background: Background,
        shares: Array,
        positive: bool,
        kernel: int | None = None,
    ) -> None:
        """`shares` are those of the background's components."""
        self.backend = backend = background.backend
        self.genes, self.background, self.positive = genes, background, positive
        _, n_samples, n_times = genes.values.shape
        self.values, self.df = floats(backend, genes.values), n_samples * (n_times - 1)
        self.counts = floats(backend, genes.counts)
        self.seen = floats(backend, genes.is_seen.mean(axis=(1, 2)))
        self.tightness = Tightness.on(backend, self.df)
        self.log_density = background.log_density(self.values, shares)
        self.kernel, self.directions, self.offsets = -1, self.values, self.log_density
        self.use_kernel(
            int(shares[: len(background.kernels)].argmax()) if kernel is None else kernel
        )

        # Genes of one rhythm differ in the form of their wave, so the search sees only a cosine.
        self.basis = Basis(genes.clock, harmonics=1)
        self.delays, priors = _delay_grid(self.basis)
        self.delay_priors = floats(backend, priors)
        designs = np.stack([self.basis.at(self.delays, pinned) for pinned in (False, True)])
        designs = (designs - designs.mean(axis=3, keepdims=True)).transpose(0, 2, 1, 3, 4)
        self.designs = floats(backend, designs.reshape(2, n_samples, -1, designs.shape[4]))
        self.penalty = floats(backend, self.basis.penalty(designs.shape[4]))

    def use_kernel(self, kernel: int) -> None:
        """For the members' own variation."""
        if kernel != self.kernel:
            xp, white = self.backend.xp, self.background.whiten(kernel, self.values)
            self.kernel, self.directions = kernel, unit(xp, white)
            self.offsets = -self.df / 2 * xp.log(xp.vecdot(white, white) + TINY) - self.log_density

    def start(self, patterns: Array, is_pinned: Array, spread: int) -> Courses:
        """From `patterns[module, sample, time]`, with that one of the `SPREADS_OF_DELAYS`."""
        xp, count = self.backend.xp, patterns.shape[0]
        ones = xp.ones(count, dtype=xp.float32, device=self.backend.device)
        at_zero = floats(self.backend, self.delays == 0)
        totals = patterns[:, None, ...] * at_zero[:, None, None]
        is_pinned = self.backend.to_device(is_pinned.astype(np.int64))
        return Courses(
            self._fit(is_pinned, ones[:, None] * at_zero, totals),
            is_pinned,
            0 * ones[:, None] + self.delay_priors[spread, :],
            ones if self.positive else 0.7 * ones,
            0.3 / count * ones,
            *self.tightness.fitted(xp, -0.4 * ones, -1.5 * ones),
        )

    def templates(self, courses: Courses) -> Array:
        """[module, delay, sample, time]"""
        xp, (n_modules, n_samples, _) = self.backend.xp, courses.curves.shape
        shown = xp.take(self.designs, courses.is_pinned, axis=0) @ courses.curves[..., None]
        shown = xp.reshape(shown, (n_modules, n_samples, len(self.delays), -1))
        return xp.permute_dims(shown, (0, 2, 1, 3))

    def step(self, courses: Courses, members: Array | None = None) -> Courses:
        """With `members[module, gene]`, each curve is fitted to those and competes with none."""
        backend, xp, shape = self.backend, self.backend.xp, courses.log_delays.shape
        axes, sizes = self._axes(courses)
        alone = xp.log(xp.maximum(1 - xp.sum(courses.shares), 1e-4))

        def sums(genes: slice) -> tuple[Array, ...]:
            correlations, logs, shares = self._expect(courses, axes, genes)
            if members is None:
                logs += xp.log(courses.shares + TINY)[:, None, None]
                highest = xp.maximum(xp.max(logs, axis=(0, 1)), alone)
                chances = backend.fused(_relative, logs, highest)
                total = xp.sum(chances, axis=(0, 1)) + xp.exp(alone - highest)
                chances *= self.counts[genes] / total
            else:
                chances = backend.fused(_relative, logs, xp.max(logs, axis=1, keepdims=True))
                chances *= members[:, None, genes] / xp.sum(chances, axis=1, keepdims=True)
            weighted, rising = backend.fused(_weights, chances, correlations)
            values = xp.reshape(self.values[genes, ...], (chances.shape[2], -1))
            # In units of each gene's whitened size, which its correlation is a share of.
            values = values * xp.exp((self.offsets + self.log_density)[genes, None] / self.df)
            return (
                xp.sum(chances, axis=2),
                xp.sum(rising, axis=2),
                *(xp.vecdot(chances, each) for each in shares),
                xp.vecdot(weighted, correlations),
                xp.reshape(weighted, (-1, values.shape[0])) @ values,
            )

        parts = zip(*backend.map_tiles(sums, self._tiles(courses)), strict=True)
        by_delay, *moments, mass, totals = (reduce(xp.add, each) for each in parts)
        counts = xp.sum(by_delay, axis=1)
        rising, *means = (xp.sum(each, axis=1) / (counts + TINY) for each in moments)
        totals = xp.reshape(totals, (*shape, *self.values.shape[1:]))
        sizes = sizes / xp.max(sizes, axis=1, keepdims=True) + 1e-3
        return Courses(
            self._fit(courses.is_pinned, mass / (sizes * sizes), totals / sizes[..., None, None]),
            courses.is_pinned,
            take_rows(
                backend, self.delay_priors, xp.argmax(by_delay @ self.delay_priors.T, axis=1)
            ),
            courses.rising if self.positive else (rising * counts + 0.5) / (counts + 1),
            counts / xp.sum(self.counts),
            *self.tightness.fitted(xp, *means),
        )

    def match(self, courses: Courses) -> Matches:
        backend, xp, axes = self.backend, self.backend.xp, self._axes(courses)[0]
        delays = floats(backend, self.delays)[:, None]

        def best(genes: slice) -> Array:
            correlations, logs, _ = self._expect(courses, axes, genes)
            highest = xp.max(logs, axis=1, keepdims=True)
            total = xp.sum(backend.fused(_relative, logs, highest), axis=1)
            is_best = xp.astype(logs == highest, xp.float32)
            is_best /= xp.sum(is_best, axis=1, keepdims=True)
            chosen = (xp.sum(is_best * each, axis=1) for each in (correlations, delays))
            return xp.stack([highest[:, 0, :] + xp.log(total), *chosen])

        found = xp.concat(list(backend.map_tiles(best, self._tiles(courses))), axis=2)
        return Matches(*backend.to_host(found).astype(float))

    def choose_kernel(self, courses: Courses, matches: Matches, chances: Array) -> None:
        """By the members, each with its best template. `chances` are `[module, gene]`."""
        backend = self.backend
        members = np.flatnonzero(chances.sum(axis=0) > 0.5)[: GENES_TO_LEARN_FROM // 2]
        if len(members):
            module = chances[:, members].argmax(axis=0)
            delay = np.abs(matches.delay[module, members, None] - self.delays).argmin(axis=1)
            shown = backend.xp.reshape(self.templates(courses), (-1, *self.values.shape[1:]))
            chosen = own_kernel(
                self.background,
                take_rows(backend, self.values, backend.to_device(members)),
                take_rows(backend, shown, backend.to_device(module * len(self.delays) + delay)),
                floats(backend, module == np.arange(len(chances))[:, None]),
            )
            self.use_kernel(int(backend.to_host(chosen)))

    def _tiles(self, courses: Courses) -> list[slice]:
        return self.backend.tiles(len(self.genes), 16 * courses.log_delays.size)

    def _axes(self, courses: Courses) -> tuple[Array, Array]:
        """The whitened templates as `[module and delay, axis]`, and their sizes before that."""
        xp = self.backend.xp
        templates = xp.reshape(self.templates(courses), (-1, *self.values.shape[1:]))
        white = self.background.whiten(self.kernel, templates)
        sizes = xp.sqrt(xp.vecdot(white, white) + TINY)
        return white / sizes[:, None], xp.reshape(sizes, courses.log_delays.shape)

    def _expect(
        self, courses: Courses, axes: Array, genes: slice
    ) -> tuple[Array, Array, tuple[Array, Array]]:
        """[module, delay, gene]: correlations, evidence with its priors, and `log_shares`."""
        backend, xp = self.backend, self.backend.xp
        products = axes @ self.directions[genes, :].T
        correlations = xp.reshape(products, (*courses.log_delays.shape, -1))
        shares = backend.fused(log_shares, correlations)
        logs = backend.fused(evidence, *shares, *(each[:, None, None] for each in courses[-3:]))
        falling = xp.log(2 * (1 - courses.rising) + 1e-30)[:, None, None]
        operands = (
            self.offsets[genes],
            self.seen[genes],
            courses.log_delays[..., None] + falling,
            xp.log(2 * courses.rising)[:, None, None] - falling,
        )
        return correlations, backend.fused(_with_priors, logs, correlations, *operands), shares

    def _fit(self, is_pinned: Array, mass: Array, totals: Array) -> Array:
        """From `mass[module, delay]` and `totals[module, delay, sample, time]`."""
        xp, (n_modules, _, n_samples, n_times) = self.backend.xp, totals.shape
        mass = xp.broadcast_to(mass[..., None], (*mass.shape, n_times))
        curves = fit_curves(
            xp,
            xp.take(self.designs, is_pinned, axis=0),
            self.penalty,
            xp.reshape(mass, (n_modules, 1, -1)),
            xp.reshape(xp.permute_dims(totals, (0, 2, 1, 3)), (n_modules, n_samples, -1)),
        )
        return curves / (xp.max(xp.abs(curves), axis=(1, 2), keepdims=True) + TINY)


def _delay_grid(basis: Basis) -> tuple[Array, Array]:
    """The delays, and the log of each prior `[spread, delay]` over them."""
    steps = np.arange(-DELAYS_EACH_WAY, DELAYS_EACH_WAY + 1)
    spreads = np.array(SPREADS_OF_DELAYS)[:, None]
    if basis.clock.period:  # all phases alike, whatever the spread
        shares, priors = steps / (DELAYS_EACH_WAY + 0.5), np.ones((len(spreads), len(steps)))
    else:
        shares = np.sinh(2 * steps / DELAYS_EACH_WAY) / np.sinh(2)
        priors = np.gradient(shares) * (np.exp(-((shares / spreads) ** 2) / 2) + 1e-4)
    return basis.reach * shares, np.log(priors / priors.sum(axis=1, keepdims=True))


def _with_priors(
    xp: Any, logs: Array, correlations: Array, offset: Array, seen: Array, prior: Array, sign: Array
) -> Array:
    """Filled gaps are no evidence, so only the share that is `seen` counts."""
    return (logs + offset) * seen + prior + xp.astype(correlations > 0, xp.float32) * sign


def _relative(xp: Any, logs: Array, highest: Array) -> Array:
    # The floor avoids subnormal numbers, on which a CPU is very slow.
    return xp.exp(xp.maximum(logs - highest, -40.0))


def _weights(xp: Any, chances: Array, correlations: Array) -> tuple[Array, Array]:
    """A close member says more about the curve, but not so much that a few could decide it."""
    weighted = chances * correlations / (1.1 - correlations * correlations)
    return weighted, chances * xp.astype(correlations > 0, xp.float32)
