"""Whether more genes share a template than independent genes would."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gpulag.modules import tuning
from gpulag.modules.measurements import Measurements
from gpulag.modules.membership import (
    Core,
    NullCounts,
    Rules,
    Scored,
    choose_members,
    gene_log_p,
    score_cores,
    without_claimed,
)
from gpulag.modules.scoring import as_rows
from gpulag.modules.series import TINY, Series, floats
from gpulag.modules.significance import log_likelihood_ratio, log_p_values, log_templates
from gpulag.modules.smoothness import Smoothness
from gpulag.modules.surrogates import (
    FEWEST_SAMPLES_TO_SHUFFLE,
    Surrogates,
    shuffled,
    without_clusters,
)
from gpulag_backends import Array

LARGEST_LOG_P = math.log(tuning.LARGEST_P_VALUE)


class Hearing(NamedTuple):
    """The scores on which a core is judged."""

    scored: Scored
    without_main_time: Scored | None
    """If one time might carry it."""


@dataclass(frozen=True, eq=False)
class Trial:
    data: Measurements
    series: Series
    rules: Rules
    seed: int
    has_replicates: bool

    def hear(self, cores: list[Core], unclaimed: Measurements) -> list[Hearing]:
        nulls = [self.null, self._smooth]
        if any(each.length for each in cores) and (null := self._unclustered(cores, unclaimed)):
            nulls.append(null)
        scored = score_cores(cores, self.series, nulls, self.rules)
        reduced = [
            None if self.has_replicates else self._without_main_time(each) for each in scored
        ]
        rest = iter(score_cores([*filter(None, reduced)], self.series, [self.null], self.rules))
        return [
            Hearing(own, other and next(rest)) for own, other in zip(scored, reduced, strict=True)
        ]

    def log_p(self, hearing: Hearing, unclaimed: Measurements) -> float:
        """The largest over all kinds of surrogate. Claimed genes are no evidence."""
        n_counted, (_, n_samples, n_times) = self.data.n_counted, self.data.values.shape
        scored = without_claimed(hearing.scored, unclaimed)
        core, (score, correlation, _) = scored.core, (each[:n_counted] for each in scored.matches)
        log_p = gene_log_p(scored)[:n_counted]
        genes = choose_members(scored, log_p, self.rules.fdr).genes
        if len(genes) < self.rules.min_genes or _is_mostly_ties(core, self.data):
            return 0

        def searched(n_free: int) -> float:
            windows = n_times * (n_times - core.length + 1) if core.length else n_times
            places = math.comb(n_samples, n_free) * n_samples * windows
            return log_templates(n_free * core.free_values, places, correlation[genes])

        ratio = log_likelihood_ratio(log_p)
        if reduced := hearing.without_main_time:
            left = np.median(reduced.matches.correlation[genes] ** 2)
            if left < tuning.LEFT_WITHOUT_MAIN_TIME * np.median(correlation[genes] ** 2):
                return 0
            ratio = min(
                ratio,
                log_likelihood_ratio(gene_log_p(without_claimed(reduced, unclaimed))[:n_counted]),
            )
        # In the other surrogates a gene's samples move as one, which leaves one course to choose.
        _, smooth, *unclustered = scored.nulls
        ratios = [max(_excess(score, genes, smooth, tuning.MOST_KEPT), _one_way(scored, genes))]
        if core.length:
            ratios += [
                _excess(score, genes, each, tuning.MOST_KEPT_UNCLUSTERED) for each in unclustered
            ]
        return min(0, max(searched(len(core.template.samples)) - ratio, searched(1) - min(ratios)))

    def _without_main_time(self, scored: Scored) -> Core | None:
        """A batch effect, or one bad library, moves many genes at one time only."""
        core, template = scored.core, scored.core.template
        genes = choose_members(scored, gene_log_p(scored), self.rules.fdr).genes
        if len(genes) < self.rules.min_genes:
            return None
        shares = (as_rows(template.shown, template.covered)[0][:, :, 0] ** 2).sum(axis=0)
        shares /= shares.sum(axis=1, keepdims=True) + TINY
        squares = shares[scored.matches.position[genes]].sum(axis=0)
        length = core.length or len(squares)
        if squares.max() < min(tuning.MAIN_TIME / length, tuning.MOST_AT_ONE_TIME) * squares.sum():
            return None
        covered = template.covered & (np.arange(len(squares)) != np.argmax(squares))
        return core._replace(template=template._replace(covered=covered))

    @property
    def _counted(self) -> Series:
        return (
            self.series
            if self.data.n_counted == self.series.n_genes
            else self.series.first(self.data.n_counted)
        )

    def _count(self, wanted: int) -> int:
        return max(
            min(wanted, tuning.MOST_SURROGATE_VALUES // self.data.values[0].size),
            tuning.WORKING_SURROGATES,
        )

    def _rng(self, purpose: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, purpose])

    @cached_property
    def null(self) -> Surrogates:
        """What members are tested against."""
        count = self._count(tuning.SURROGATES)
        if self.data.values.shape[1] >= FEWEST_SAMPLES_TO_SHUFFLE:
            return shuffled(self._counted, count, self._rng(1))
        return self._smoothness.typical(count, self._rng(1))

    @cached_property
    def _smooth(self) -> Surrogates:
        return self._smoothness.possible(self._count(tuning.OTHER_SURROGATES), self._rng(2))

    @cached_property
    def _smoothness(self) -> Smoothness:
        return Smoothness(self._counted, self.data.timeline)

    @cached_property
    def _normals(self) -> Array:
        shape = self.data.values[0].size, self._count(tuning.OTHER_SURROGATES)
        return floats(self.series.backend, self._rng(3).standard_normal(shape, np.float32))

    def _unclustered(self, cores: list[Core], unclaimed: Measurements) -> Surrogates | None:
        """A window must be more than a glimpse of the other genes' broad responses."""
        is_other = unclaimed.weights[: self.data.n_counted].any(axis=(1, 2))
        for each in cores:
            is_other[each.genes if each.followers is None else each.followers] = False
        genes = np.flatnonzero(is_other)[: tuning.GENES_FOR_COVARIANCE]
        if len(genes) < tuning.FEWEST_FOR_COVARIANCE:
            return None
        return without_clusters(self.series, genes, self._normals)


def _excess(score: Array, members: Array, null: NullCounts, most_kept: dict[float, float]) -> float:
    """The log likelihood ratio against these surrogates, or 0 if they keep many `members`.

    `most_kept` has, for a share of the members from the best, the share of them that may be kept.
    """
    log_p = log_p_values(score, null.of_others + null.of_members)
    false = len(log_p) * np.exp(np.sort(log_p[members]))
    for share, limit in most_kept.items():
        better = false[: max(int(share * len(false)), 10)]
        if better[-1] > limit * len(better):
            return 0
    return log_likelihood_ratio(log_p)


def _one_way(scored: Scored, members: Array) -> float:
    """The log likelihood ratio of the members' signs against tosses of a coin.

    However smooth they are, independent genes rise as often as they fall. They need not peak as
    often as they dip, so this says nothing of a skewed template.
    """
    template = scored.core.template
    shown, covered = (each[:, :, 0] for each in as_rows(template.shown, template.covered))
    usual = np.bincount(scored.core.positions).argmax()
    shape = shown[:, usual][covered[:, usual % covered.shape[1]] > 0]
    if abs(np.mean(shape**3)) > tuning.MOST_SKEW * np.mean(shape**2) ** 1.5:
        return 0
    n, up = len(members), int(np.count_nonzero(scored.matches.correlation[members] > 0))
    return n * math.log(2) - math.log((n + 1) * math.comb(n, up))


def _is_mostly_ties(core: Core, data: Measurements) -> bool:
    """A read or two among zeros match another gene's exactly, as no surrogate would."""
    cells = core.cells(core.genes, core.positions)
    ordered = np.sort(np.where(data.weights[cells] > 0, data.values[cells], np.nan), axis=2)
    differences = (np.diff(ordered, axis=2) > 0).sum(axis=(1, 2))
    return bool(np.median(differences) < tuning.FEWEST_DIFFERENCES)
