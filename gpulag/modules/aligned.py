"""Genes aligned by the starts of their windows, and the pattern that fits them there."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from gpulag.modules import tuning
from gpulag.modules.measurements import Measurements
from gpulag.modules.membership import Core
from gpulag.modules.scoring import RESOLUTION, Template, evidence
from gpulag.stats.fit import Fit, fit_scale_and_shift
from gpulag_backends import Array

_ROUNDS = 2


class Pattern(NamedTuple):
    values: Array
    """[sample, step]"""
    fit: Fit
    total: Array
    """Each member's distance to flat lines."""


@dataclass(frozen=True, eq=False)
class Aligned:
    data: Measurements
    genes: Array
    starts: Array
    samples: Array
    length: int
    signs: Array | None = None
    """Of each member's scale, if known."""
    followers: Array | None = None
    """Further genes that follow the pattern, but are not needed to fit it."""

    def cut(self, samples: Array, steps: Array) -> tuple[Array, Array]:
        """Values and weights `[member, sample, step]`, with weight 0 beyond the cube's ends."""
        times = self.starts[:, None] + steps
        inside = (times >= 0) & (times < self.data.values.shape[2])
        cells = self.genes[:, None, None], samples[:, None], np.where(inside, times, 0)[:, None, :]
        return self.data.values[cells], self.data.weights[cells] * inside[:, None, :]

    @cached_property
    def cells(self) -> tuple[Array, Array]:
        return self.cut(self.samples, np.arange(self.length))

    @cached_property
    def pattern(self) -> Pattern:
        """By alternating least squares, in which each member counts alike whatever its size."""
        values, weights = self.cells
        flat = fit_scale_and_shift(np, values, np.zeros(values.shape[1:]), weights)
        total = flat.distance + RESOLUTION**2
        signs = self.signs
        if signs is None:
            shapes = (
                (values - flat.shift[..., None]) * (weights > 0) / np.sqrt(total)[:, None, None]
            )
            rows = shapes.reshape(len(shapes), -1)
            signs = np.sign(np.linalg.eigh(rows @ rows.T)[1][:, -1])
            signs *= np.sign(signs.sum() + 0.5)
        fit = flat._replace(scale=signs * np.sqrt(total))
        for _ in range(_ROUNDS):
            pulls, masses = _votes(values, weights, fit, total)
            pattern = _standardise(pulls.sum(axis=0), masses.sum(axis=0))
            fit = fit_scale_and_shift(np, values, pattern, weights)
        return Pattern(pattern, fit, total)

    @cached_property
    def core(self) -> Core:
        (values, weights), (pattern, fit, total) = self.cells, self.pattern
        pulls, masses = _votes(values, weights, fit, total)
        others = _standardise(pulls.sum(axis=0) - pulls, masses.sum(axis=0) - masses)
        fit = fit_scale_and_shift(np, values, others, weights)
        squared, present = np.maximum(1 - fit.distance / total, 0), weights > 0
        df = present.sum(axis=(1, 2)) - present.any(axis=2).sum(axis=1) - 1
        template = self._slid(pattern)
        positions, correlations = (
            self.starts - template.delays[0],
            np.sign(fit.scale) * np.sqrt(squared),
        )
        return Core(
            template,
            self.genes,
            positions,
            correlations,
            evidence(np, squared, df),
            self.length - 1,
            self.length,
            self.followers,
        )

    def _slid(self, pattern: Array) -> Template:
        """At each start from somewhat before the members' to somewhat after."""
        n_times = self.data.values.shape[2]
        n_starts, margin = n_times - self.length + 1, tuning.STARTS_BEYOND
        starts = np.arange(
            max(self.starts.min() - margin, 0), min(self.starts.max() + margin + 1, n_starts)
        )
        shares = np.bincount(self.starts - starts[0], minlength=len(starts)) / len(self.starts)
        # Members come from near the starts seen so far, so their neighbours must stay open.
        padded = np.pad(shares, 1)
        odds = shares + (padded[:-2] + padded[2:]) / 4 + tuning.UNSEEN_STARTS / len(starts)
        steps = np.arange(n_times) - starts[:, None]
        covered = (steps >= 0) & (steps < self.length)
        shown = pattern[:, steps % self.length] * covered
        return Template(self.samples, starts, shown, covered, np.log(odds / odds.max()))

    @cached_property
    def covered(self) -> Array:
        """[member, time]: whether it lies in the member's window."""
        steps = np.arange(self.data.values.shape[2]) - self.starts[:, None]
        return (steps >= 0) & (steps < self.length)

    def share_of_halves_that_keep(self, least_correlation: float) -> Array:
        """For each member: how often the pattern of a half of the others fits it well enough."""
        (values, weights), (_, fit, total) = self.cells, self.pattern
        pulls, masses = _votes(values, weights, fit, total)
        # The members are in no order that matters, so the bits of their ranks split them fairly.
        ranks = np.arange(len(values)) * np.arange(1, 2 * tuning.HALVES, 2)[:, None]
        halves = (ranks >> np.arange(tuning.HALVES)[:, None] % 3) % 2 == 0
        kept = np.zeros(len(values))
        for half in (*halves, *~halves):
            pattern = _standardise(pulls[half].sum(axis=0), masses[half].sum(axis=0))
            distance = fit_scale_and_shift(np, values[~half], pattern, weights[~half]).distance
            kept[~half] += 1 - distance / total[~half] >= least_correlation**2
        return kept / tuning.HALVES

    def is_like(self, other: Self) -> bool:
        """Whether it has mostly the same genes, at about the same time."""
        if abs(self.starts.mean() - other.starts.mean()) >= max(self.length, other.length):
            return False
        shared = len(self._gene_set & other._gene_set)
        return shared > tuning.LIKE_SHARE * min(len(self.genes), len(other.genes))

    @cached_property
    def _gene_set(self) -> set[int]:
        return set(self.genes.tolist())

    def changed(self, *, samples: Array | None = None, before: int = 0, after: int = 0) -> Self:
        """With other samples, or more steps. Members that would pass the cube's ends leave."""
        starts, length = self.starts - before, self.length + before + after
        fits = (starts >= 0) & (starts + length <= self.data.values.shape[2])
        return replace(
            self,
            genes=self.genes[fits],
            starts=starts[fits],
            samples=self.samples if samples is None else samples,
            length=length,
            signs=np.sign(self.pattern.fit.scale[fits]),
        )


def _votes(values: Array, weights: Array, fit: Fit, total: Array) -> tuple[Array, Array]:
    """Each member's terms in the numerator and the denominator of the best pattern."""
    scaled = weights * (fit.scale / total)[:, None, None]
    return scaled * (values - fit.shift[..., None]), scaled * fit.scale[:, None, None]


def _standardise(pulls: Array, masses: Array) -> Array:
    pattern = pulls / np.where(masses > RESOLUTION**2, masses, np.inf)
    pattern -= pattern.mean(axis=-1, keepdims=True)
    return pattern / (np.linalg.norm(pattern, axis=(-2, -1), keepdims=True) + np.finfo(float).tiny)
