"""Modules that span the experiment: a curve for each group, and one for groups that share it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from gpulag.modules import tuning
from gpulag.modules.aligned import Aligned
from gpulag.modules.curves import Cells, Curve, DelayPrior, centred, fit_curve
from gpulag.modules.extent import samples_that_belong
from gpulag.modules.groups import Group
from gpulag.modules.measurements import Measurements
from gpulag.modules.membership import Core, Rules, least_correlation
from gpulag.modules.scoring import Scorer, evidence
from gpulag.modules.series import TINY, Series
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
        if kept.mean() < tuning.SETTLED_SHARE:
            return cls.fit(
                data, genes[kept], template.delays[positions[kept]], signs[kept], votes, rules
            )
        return cls(data, curve, genes[kept], positions[kept], signs[kept], votes, rules)

    @cached_property
    def delays(self) -> Array:
        return self.curve.prior.grid(self.data.timeline)[self.positions]

    @cached_property
    def _squares(self) -> tuple[Array, Array, Array]:
        """[gene, sample, time]: of the fit, what it leaves, and the values; all weighted."""
        values, weights = self.data.values[self.genes], self.data.weights[self.genes]
        shown = self.curve.shown(self.curve.prior.grid(self.data.timeline)).astype(np.float32)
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
        is_scored = np.median(after / (usual + TINY), axis=0) < tuning.MOST_RESIDUAL
        is_scored[self.samples] = True
        unexplained = after[:, is_scored].sum(axis=1) / (before[:, is_scored].sum(axis=1) + TINY)
        squared = np.maximum(1 - unexplained, 0)
        present = self.data.weights[self.genes][:, is_scored] > 0
        df = present.sum(axis=(1, 2)) - present.any(axis=2).sum(axis=1) - 1
        whole = self.curve.template()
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
        return np.round((self.delays - np.median(self.delays)) / self.data.timeline.step).astype(
            np.int64
        )

    def may_be_local(self) -> bool:
        """Whether it fits poorly, or for much of the time lies still or says nothing of its members."""
        fitted, after, _ = (each[:, self.samples] for each in self._squares)
        n_times = fitted.shape[2]
        steps = np.arange(n_times) + self.steps_late[:, None]
        genes, is_seen = np.arange(len(steps))[:, None], (steps >= 0) & (steps < n_times)
        shape, left = (
            np.einsum("gts,gt->st", each[genes, :, steps % n_times], is_seen)
            / np.maximum(is_seen.sum(axis=0), 1)
            for each in (fitted * self.signs[:, None, None], after)
        )
        moved = (shape - np.median(shape, axis=1, keepdims=True)) ** 2
        is_still = moved < tuning.STILL * moved.mean() + 2 * left / len(self.genes)
        is_foreign = (left > tuning.FOREIGN * np.quantile(left, 0.25)) & (left > moved)
        return bool(
            np.median(np.abs(self.core.correlations)) < tuning.WEAK_COURSE
            or is_still.mean() > tuning.MOST_STILL
            or is_foreign.mean() > tuning.MOST_FOREIGN
        )

    def liveliest_window(self, unclaimed: Measurements) -> Aligned:
        """The members where the curve moves most, from which to grow a window."""
        shape = self.curve.shown(np.array([np.median(self.delays)]))[self.samples, 0]
        n_times = shape.shape[1]
        length = max(
            tuning.SHORTEST_SEED, self.rules.min_times, 1 + -(-tuning.FEWEST_SEED_DF // len(shape))
        )
        length = min(length, n_times)
        first = np.argmax(
            np.lib.stride_tricks.sliding_window_view(shape, length, axis=1).var(axis=2).sum(axis=0)
        )
        starts = np.clip(first + self.steps_late, 0, n_times - length)
        return Aligned(unclaimed, self.genes, starts, self.samples, length, self.signs)


def fit_courses(
    data: Measurements, series: Series, groups: list[Group], rules: Rules
) -> list[Course]:
    courses = []
    for group in groups:
        genes = group.genes[: tuning.MOST_TO_FIT]
        courses.append(
            Course.fit(data, genes, np.zeros(len(genes)), np.ones(len(genes)), group.votes, rules)
        )
    courses = [each for each in courses if np.median(each.core.evidence) > tuning.LEAST_EVIDENCE]
    while len(courses) > 1 and len(fewer := _merged(courses, series, rules)) < len(courses):
        courses = fewer
    return courses


def _merged(courses: list[Course], series: Series, rules: Rules) -> list[Course]:
    """A course absorbs another whose genes it fits nearly as well, at any delay and sign."""
    backend, data = series.backend, courses[0].data
    anywhere = []
    for each in courses:
        prior, samples = DelayPrior(each.curve.prior.centre, np.inf), each.core.template.samples
        template = each.curve.template(prior, tuning.DELAYS_IN_MERGING)
        anywhere.append(template._replace(samples=samples, shown=template.shown[samples]))
    cores = series.take(np.concatenate([each.genes for each in courses]))
    score, correlation, position = (
        Scorer(cores, anywhere, positive=rules.positive).match(cores).to_host(backend)
    )
    ends = np.cumsum([len(each.genes) for each in courses])
    spans = [slice(end - len(each.genes), end) for end, each in zip(ends, courses, strict=True)]
    losses = np.empty((len(courses), len(courses)))
    share = tuning.LOSS_IN_RHYTHM if data.timeline.period else tuning.LOSS_IN_MERGING
    for guest, (span, each) in enumerate(zip(spans, courses, strict=True)):
        allowed = max(tuning.LEAST_LOSS, share * np.median(each.core.evidence))
        losses[:, guest] = np.median(each.core.evidence - score[:, span], axis=1) / allowed
    np.fill_diagonal(losses, np.inf)
    if tuning.MUTUAL:
        losses = np.maximum(losses, losses.T / tuning.MUTUAL)

    home = np.arange(len(courses))
    for host, guest in zip(
        *np.unravel_index(np.argsort(losses, axis=None, kind="stable"), losses.shape), strict=True
    ):
        if losses[host, guest] <= 1 and home[host] == host and (home == guest).sum() == 1:
            home[guest] = host
    merged = []
    for host in np.unique(home):
        parts = np.flatnonzero(home == host)
        if len(parts) == 1:
            merged.append(courses[host])
            continue
        genes = np.concatenate([courses[at].genes for at in parts])
        columns = np.concatenate([np.r_[spans[at]] for at in parts])
        kept = np.linspace(0, len(genes) - 1, min(len(genes), tuning.MOST_TO_FIT)).astype(np.int64)
        delays = anywhere[host].delays[position[host, columns[kept]]]
        signs = np.where(correlation[host, columns[kept]] < 0, -1, 1)
        votes = np.minimum(sum(courses[at].votes for at in parts), 1)
        merged.append(Course.fit(data, genes[kept], delays, signs, votes, rules))
    return merged
