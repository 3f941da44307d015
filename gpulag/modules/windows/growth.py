"""From a proposal to a module: its members and its extent, in turn."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import comb, log

import numpy as np

from gpulag.modules.model.background import GENES_TO_LEARN_FROM, Background
from gpulag.modules.model.genes import TINY, Genes, floats
from gpulag.modules.model.likelihood import (
    LARGEST_P_VALUE,
    Tightness,
    cost_of,
    evidence,
    for_fewer_values,
    log_shares,
    own_kernel,
)
from gpulag.modules.model.module import Members, Module, Rules
from gpulag.modules.windows.directions import LEAST_SHARE_FREE
from gpulag.modules.windows.extent import STEPS_BEYOND, centred, resized, template_of
from gpulag.stats.fit import fit_scale_and_shift
from gpulag_backends import Array, Backend, NumpyBackend

ROUNDS = 5
"""A module settles in three or four. Chance patterns wander for ever."""
GAIN_OF_WINDOW = 2.0
"""In log likelihood for each member. A glimpse of some broader response gains less."""

_HOST = NumpyBackend.open(1)


@dataclass(frozen=True, eq=False)
class Growth:
    backend: Backend
    genes: Genes
    rules: Rules
    is_free: Array
    """[gene, sample, time]: whether no module has claimed the cell. It changes as they do."""

    @cached_property
    def values(self) -> Array:
        """[sample, time, gene], on the device."""
        return floats(self.backend, self.genes.values.transpose(1, 2, 0))

    def grown(self, windows: list[Module]) -> list[Module]:
        """Those that are still worth their cost, against a background that is quick to fit."""
        for done in range(ROUNDS):
            windows = [resized(each, self.genes, self.rules) if done else each for each in windows]
            windows = self._refitted([each for each in windows if len(each) > 2], thorough=False)
            windows = [each for each in windows if len(each) > 2 and (not done or each.worth > 0)]
        return sorted(windows, key=lambda each: -each.worth)

    def confirmed(self, window: Module) -> Module | None:
        """Against the whole background, and among the cells that are still free."""
        (window,) = self._refitted([window], thorough=True)
        size = self.genes.counts[window.members.genes].sum()
        is_worthy = (
            window.worth > GAIN_OF_WINDOW * size - self._cost(window)
            and window.p_independent <= LARGEST_P_VALUE
        )
        return window if is_worthy and size >= self.rules.min_genes else None

    def _refitted(self, windows: list[Module], thorough: bool) -> list[Module]:
        if not windows:
            return []
        templates = [template_of(each, self.genes) for each in windows]
        priors = [self._prior_of_starts(each) for each in windows]
        scans = map(self._scan, windows, templates, priors)
        found = self.backend.to_host(self.backend.xp.stack(list(scans)))
        return [
            self._members(*each, thorough)
            for each in zip(windows, templates, priors, found, strict=True)
        ]

    def _prior_of_starts(self, window: Module) -> Array:
        """[start]: mostly the members', with a little for those near them."""
        n_starts = self.genes.values.shape[2] - (window.length or 0) + 1
        counts = np.bincount(window.members.offset, minlength=n_starts)
        is_near = np.convolve(counts, np.ones(2 * STEPS_BEYOND + 1))[STEPS_BEYOND:-STEPS_BEYOND] > 0
        return 0.95 * counts / counts.sum() + 0.05 * is_near / is_near.sum()

    def _scan(self, window: Module, template: Array, prior: Array) -> Array:
        """[2, gene], on the device: each gene's best start, and a rough score of it there."""
        backend, xp, (n_samples, length) = self.backend, self.backend.xp, template.shape
        starts, n_times = np.flatnonzero(prior), self.genes.values.shape[2]
        places = np.arange(n_times) - starts[:, None]
        is_inside = (places >= 0) & (places < length)
        moved = template[:, np.clip(places, 0, length - 1)] * is_inside
        values = xp.take(self.values, backend.to_device(window.samples), axis=0)
        inside = floats(backend, is_inside)
        sums, squares = inside @ values, inside @ xp.sum(values * values, axis=0)
        squares = xp.maximum(squares - xp.sum(sums * sums, axis=0) / length, 1e-6)
        products = xp.sum(floats(backend, moved) @ values, axis=0)
        products = xp.maximum(products, 0.0) if self.rules.positive else products
        left = 1.02 - xp.minimum(products * products / squares, 1.0)
        scores = floats(backend, np.log(prior[starts, None])) - n_samples * (
            length - 1
        ) / 2 * xp.log(left)
        best = xp.take(floats(backend, starts), backend.lowest_row(-scores))
        return xp.stack([best, xp.max(scores, axis=0)])

    def _members(
        self, window: Module, template: Array, prior: Array, scan: Array, thorough: bool
    ) -> Module:
        """The likelihood is fitted to the genes that score best. The rest count as strangers."""
        genes, df = self.genes, template.size - len(template)
        listed = np.argsort(-scan[1], kind="stable")[
            : max(GENES_TO_LEARN_FROM // 3, 3 * len(window))
        ]
        ones = np.ones(len(listed))
        short = replace(
            window, members=Members(listed, ones, scan[0, listed].astype(int), ones, ones)
        )
        values, is_seen = (
            centred(genes.values[short.cells()]),
            genes.is_seen[short.cells()],
        )
        background, others = self._background(window, prior, thorough)
        kernel = 0
        if thorough and len(own := values[np.isin(listed, window.members.genes)]):
            shown = np.broadcast_to(template, own.shape)
            kernel = int(own_kernel(background, own, shown, np.ones((1, len(own)), np.float32)))
        white = background.whiten(kernel, values)
        offsets = -df / 2 * np.log(np.vecdot(white, white) + TINY)
        offsets -= background.log_density(values, background.shares(others))
        correlation, own_df = _correlations(background, kernel, values, is_seen, template)
        shares, counts = log_shares(np, correlation), genes.counts[listed]
        offsets = offsets * own_df / df + for_fewer_values(shares[1], df, own_df)
        is_open = (own_df > LEAST_SHARE_FREE * df) & self.is_free[short.cells()].all(axis=(1, 2))
        is_open &= (correlation > 0) | (not self.rules.positive)

        tightness = Tightness.on(_HOST, df)
        chances = np.isin(listed, window.members.genes) + 1e-6
        for _ in range(2 * ROUNDS):
            weights = chances * counts + TINY
            fitted = tightness.fitted(
                np, *((each @ weights / weights.sum())[None] for each in shares)
            )
            logs = evidence(np, *shares, *fitted) + offsets + np.log(prior[short.members.offset])
            share = min(weights.sum() / genes.counts.sum(), 0.999)
            odds = is_open * np.exp(np.clip(logs, -100, 500)) * share / (1 - share)
            chances = odds / (1 + odds)
        fdr = self.rules.fdr if thorough else 1
        found = listed, correlation, short.members.offset, chances, 1 / (1 + odds)
        window = replace(window, members=Members.admitted(*found, fdr))
        gain = np.log1p(odds) @ counts + genes.counts.sum() * log(1 - share)
        return replace(window, worth=gain - self._cost(window))

    def _background(self, window: Module, prior: Array, thorough: bool) -> tuple[Background, Array]:
        """With the covariance of other genes' windows, since a broad response is no module."""
        genes = np.setdiff1d(np.arange(len(self.genes)), window.members.genes)
        genes = np.resize(genes, min(len(genes), GENES_TO_LEARN_FROM // (2 - thorough)))
        genes = genes if len(genes) > self.rules.min_genes else np.arange(len(self.genes))
        starts = np.searchsorted(prior.cumsum(), (np.arange(len(genes)) + 0.5) / len(genes))
        steps = np.arange(window.length or 0)
        others = centred(
            self.genes.values[
                genes[:, None, None], window.samples[:, None], starts[:, None, None] + steps
            ]
        )
        background = Background.fixed(_HOST, steps, len(window.samples), first_wild=0)
        background = background if thorough else background.only_noise()
        # A covariance fits its own genes too well, so its share is judged on the other half.
        return background.with_covariance_of(others[::2]), others[1::2]

    def _cost(self, window: Module) -> float:
        (n_genes, n_samples, n_times), width = self.genes.values.shape, len(window.samples)
        of_extent = log(comb(n_samples, width) * n_samples * n_times**2)
        return float(cost_of(width * ((window.length or 0) - 1), len(window), n_genes)) + of_extent


def _correlations(
    background: Background, kernel: int, values: Array, is_seen: Array, template: Array
) -> tuple[Array, Array]:
    """After whitening, and on the values that are seen; and how many of those are free."""
    df = is_seen.sum(axis=(1, 2)) - is_seen.any(axis=2).sum(axis=1)
    axis, seen = background.whiten(kernel, template[None])[0], 1.0
    if not is_seen.all():  # a jagged pattern's gaps cannot be filled from the steps beside them
        fit = fit_scale_and_shift(np, values, template, is_seen.astype(np.float32))
        fitted = fit.scale[:, None, None] * template + fit.shift[..., None]
        values, seen = np.where(is_seen, values, fitted), (is_seen * template**2).sum(axis=(1, 2))
    white = background.whiten(kernel, values)
    along = white @ axis / (np.linalg.norm(axis) + TINY)
    left = np.maximum(np.vecdot(white, white) - along**2, 0)
    return along * np.sqrt(seen / (along**2 * seen + left + TINY)), np.maximum(df, 2)
