"""Modules that span the experiment: a curve for each group of genes."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from gpulag.modules import tuning
from gpulag.modules.aligned import Aligned
from gpulag.modules.curves import Cells, Curve, centred, fit_curve
from gpulag.modules.extent import samples_that_belong
from gpulag.modules.groups import Group
from gpulag.modules.measurements import Measurements
from gpulag.modules.membership import Core, Rules, least_correlation
from gpulag.modules.scoring import Template, evidence
from gpulag.modules.series import TINY
from gpulag_backends import Array


@dataclass(frozen=True, eq=False)
class Course:
    data: Measurements
    curve: Curve
    """In all samples."""
    genes: Array
    """Those that it was fitted to."""
    positions: Array
    """Of their delays, in the curve's template."""
    signs: Array
    votes: Array
    rules: Rules

    @classmethod
    def fit(
        cls,
        data: Measurements,
        genes: Array,
        delays: Array,
        signs: Array,
        votes: Array,
        rules: Rules,
    ) -> Self:
        cells = Cells.of(data, genes, np.arange(data.values.shape[1]))
        curve = fit_curve(cells, delays, signs, tuning.CURVE_ROUNDS)
        template = curve.template()
        found = cells.compared_with(template.shown)
        correlations = np.maximum(found.correlation(np) * signs, 0)
        positions = np.argmax(
            evidence(np, correlations**2, found.df) + template.log_prior[:, None], axis=0
        )
        best = correlations[positions, np.arange(len(genes))]
        # A small module shares its group with genes that merely lie nearest to it.
        kept = best >= least_correlation(np.sort(best)[-2 * rules.min_genes :])
        kept[np.argsort(best)[-tuning.FEWEST_TO_FIT :]] = True
        if kept.mean() < tuning.SETTLED_SHARE:
            return cls.fit(
                data, genes[kept], template.delays[positions[kept]], signs[kept], votes, rules
            )
        return cls(data, curve, genes[kept], positions[kept], signs[kept], votes, rules)

    @cached_property
    def delays(self) -> Array:
        return self.template.delays[self.positions]

    @cached_property
    def middle(self) -> float:
        return float(np.quantile(self.delays, 0.5, method="lower"))

    @property
    def overfit(self) -> float:
        """The evidence that each of its genes gains from having helped to make the curve."""
        return self.curve.df * len(self.curve.samples) / (2 * len(self.genes))

    def mean_evidence(self, genes: Array) -> float:
        """Of these genes in all samples, each at its best delay."""
        shown = self.curve.shown(self.curve.prior.grid(self.data.timeline, tuning.FINE_DELAYS))
        found = Cells.of(self.data, genes, self.curve.samples).compared_with(shown)
        best = evidence(np, found.correlation(np) ** 2, found.df).max(axis=0)
        return float(best.mean() + self.overfit * (1 - 2 * np.isin(genes, self.genes).mean()))

    @cached_property
    def template(self) -> Template:
        return self.curve.template()

    @cached_property
    def _squares(self) -> tuple[Array, Array, Array]:
        """[gene, sample, time]: of the fit, what it leaves, and the values; all weighted."""
        values, weights = self.data.values[self.genes], self.data.weights[self.genes]
        shown = self.template.shown.astype(np.float32)
        values, shown = (
            centred(values, weights),
            centred(shown[:, self.positions].transpose(1, 0, 2), weights),
        )
        scales = np.einsum("gst,gst,gst->g", weights, shown, values)
        scales /= np.einsum("gst,gst,gst->g", weights, shown, shown) + TINY
        fitted = scales[:, None, None] * shown
        # Each gene helped to make the curve. This is what the others' curve would leave of it.
        share = scales**2 / (scales @ scales + TINY) * min(1, self.curve.df / (values.shape[2] - 1))
        residuals = (values - fitted) / np.maximum(1 - share, 0.1)[:, None, None]
        return fitted, weights * residuals**2, weights * values**2

    @cached_property
    def samples(self) -> Array:
        """Those in which the members follow the curve."""
        _, after, before = (each.sum(axis=2) for each in self._squares)
        return samples_that_belong(after, before, None, self.rules.min_samples)

    @cached_property
    def core(self) -> Core:
        """It is scored also in samples where the members lie still, since that tells them apart."""
        _, after, before = (each.sum(axis=2) for each in self._squares)
        usual = after[:, self.samples].mean(axis=1, keepdims=True)
        is_scored = np.median(after / (usual + TINY), axis=0) < tuning.LOUD_SAMPLE
        is_scored[self.samples] = True
        unexplained = after[:, is_scored].sum(axis=1) / (before[:, is_scored].sum(axis=1) + TINY)
        squared = np.maximum(1 - unexplained, 0)
        present = self.data.weights[self.genes][:, is_scored] > 0
        df = present.sum(axis=(1, 2)) - present.any(axis=2).sum(axis=1) - 1
        whole = self.template
        template = whole._replace(samples=np.flatnonzero(is_scored), shown=whole.shown[is_scored])
        free_values = min(self.curve.df, 1.5 * (self.data.timeline.n_times - 1))
        return Core(
            template,
            self.genes,
            self.positions,
            self.signs * np.sqrt(squared),
            evidence(np, squared, df),
            free_values,
            None,
        )

    @cached_property
    def steps_late(self) -> Array:
        return np.round((self.delays - self.middle) / self.data.timeline.step).astype(np.int64)

    @property
    def is_poor(self) -> bool:
        """Whether it fits weakly, or says nothing of its members for much of the time."""
        moved, left = self._by_step
        is_foreign = (left > tuning.FOREIGN * np.quantile(left, 0.25)) & (left > moved)
        is_weak = np.median(np.abs(self.core.correlations)) < tuning.WEAK_COURSE
        return bool(is_weak or is_foreign.mean() > tuning.MOST_FOREIGN)

    @property
    def is_mostly_still(self) -> bool:
        moved, left = self._by_step
        is_still = moved < tuning.STILL * moved.mean() + 2 * left / len(self.genes)
        return bool(is_still.mean() > tuning.MOST_STILL)

    @cached_property
    def _by_step(self) -> tuple[Array, Array]:
        """[sample, step]: the fit's squared distance from its usual level, and what it leaves."""
        fitted, after, _ = (each[:, self.samples] for each in self._squares)
        n_times = fitted.shape[2]
        steps = np.arange(n_times) + self.steps_late[:, None]
        genes, is_seen = np.arange(len(steps))[:, None], (steps >= 0) & (steps < n_times)
        shape, left = (
            np.einsum("gts,gt->st", each[genes, :, steps % n_times], is_seen)
            / np.maximum(is_seen.sum(axis=0), 1)
            for each in (fitted * self.signs[:, None, None], after)
        )
        return (shape - np.median(shape, axis=1, keepdims=True)) ** 2, left

    def liveliest_window(self, unclaimed: Measurements) -> Aligned:
        """The members where the curve moves most, from which to grow a window."""
        shape = self.curve.shown(np.array([self.middle]))[self.samples, 0]
        n_times = shape.shape[1]
        length = max(
            tuning.SHORTEST_SEED, self.rules.min_times, 1 + -(-tuning.FEWEST_SEED_DF // len(shape))
        )
        length = min(length, n_times)
        first = np.argmax(
            np.lib.stride_tricks.sliding_window_view(shape, length, axis=1).var(axis=2).sum(axis=0)
        )
        starts = np.clip(first + self.steps_late, 0, n_times - length)
        some = slice(tuning.MOST_IN_WINDOW)
        return Aligned(
            unclaimed, self.genes[some], starts[some], self.samples, length, self.signs[some]
        )


def fit_courses(data: Measurements, groups: list[Group], rules: Rules) -> list[Course]:
    """For the groups whose genes have more in common than chance would give them."""
    courses = []
    for genes, votes in groups:
        some = genes[: tuning.MOST_IN_CURVE]
        courses.append(
            Course.fit(data, some, np.zeros(len(some)), np.ones(len(some)), votes, rules)
        )
    return [each for each in courses if np.median(each.core.evidence) > tuning.LEAST_EVIDENCE]
