"""Which genes follow a template."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gpulag.modules import tuning
from gpulag.modules.measurements import Measurements
from gpulag.modules.scoring import RESOLUTION, Matches, Scorer, Template
from gpulag.modules.series import Series
from gpulag.modules.significance import N_BINS, admit, bin_of, log_p_values
from gpulag.modules.surrogates import Surrogates
from gpulag_backends import Array


@dataclass(frozen=True)
class Rules:
    fdr: float
    min_genes: int
    min_samples: int
    min_times: int
    positive: bool


class Core(NamedTuple):
    """A template, and the genes that it was fitted to."""

    template: Template
    genes: Array
    positions: Array
    """Of their delays, among the template's."""
    correlations: Array
    """With the template of the others."""
    evidence: Array
    """Likewise."""
    free_values: float
    """How many the template has in each sample."""
    length: int | None
    """Of its window. None if it spans the experiment."""
    followers: Array | None = None
    """Further genes that are known to follow it."""

    def correlation_leaving(self, times_as_much: float) -> float:
        """That of a gene which leaves so much more unexplained than the core's usually do."""
        usual = np.median(1 - self.correlations**2) + 10 * RESOLUTION
        return float(np.sqrt(max(0, 1 - times_as_much * usual)))

    def cells(self, genes: Array, positions: Array) -> tuple[Array, Array, Array]:
        """An index into `[gene, sample, time]`."""
        times = np.arange(self.length or self.template.shown.shape[2])
        if self.length:
            times = times + self.template.delays[positions, None, None]
        return genes[:, None, None], self.template.samples[:, None], times


class NullCounts(NamedTuple):
    """Surrogates' scores with one template, as counts in bins."""

    of_others: Array
    of_members: Array
    """Of those made from the genes that fit the template."""


class Scored(NamedTuple):
    core: Core
    matches: Matches
    """For all genes, on the host."""
    nulls: list[NullCounts]


class Members(NamedTuple):
    genes: Array
    """The best first."""
    q_values: Array
    false: Array
    """How many genes would pass as clearly by chance."""

    def only(self, kept: Array) -> "Members":
        return Members(*(each[kept] for each in self))


def score_cores(
    cores: Sequence[Core], series: Series, nulls: Sequence[Surrogates], rules: Rules
) -> list[Scored]:
    """Match all genes and surrogates with each core's template. The host waits once."""
    if not cores:
        return []
    backend, xp = series.backend, series.backend.xp
    scorer = Scorer(series, [each.template for each in cores], positive=rules.positive)
    real = scorer.match(series)
    is_member = xp.astype(xp.abs(real.correlation) >= tuning.ENOUGH_CORRELATION, xp.int64)
    columns = [xp.astype(each, xp.float32) for each in real]
    for null in nulls:
        found = scorer.match(null.series)
        kinds = 2 * backend.arange(len(cores))[:, None] + xp.take(is_member, null.source, axis=1)
        keys = kinds * N_BINS + xp.astype(bin_of(xp, found.score), xp.int64)
        counts = backend.bincount(xp.reshape(keys, (-1,)), 2 * len(cores) * N_BINS)
        columns.append(xp.reshape(xp.astype(counts, xp.float32), (len(cores), -1)))

    scored = []
    for core, row in zip(cores, backend.to_host(xp.concat(columns, axis=1)), strict=True):
        score, correlation, position = row[: 3 * series.n_genes].reshape(3, -1)
        # A gene that helped to make the template is judged against the template of the others.
        same = position[core.genes] == core.positions
        own, fair = (
            core.genes[same],
            (core.evidence + core.template.log_prior[core.positions])[same],
        )
        score[own] = np.minimum(score[own], fair)
        counts = row[3 * series.n_genes :].reshape(-1, 2, N_BINS).astype(float)
        matches = Matches(score, correlation, position.astype(np.int64))
        scored.append(Scored(core, matches, [NullCounts(*each) for each in counts]))
    return scored


def gene_log_p(scored: Scored) -> Array:
    """Against the first null. A member's surrogate often still fits, so it is no false example."""
    others, members = scored.nulls[0]
    is_enough = others.sum() > tuning.LEAST_SHARE_OF_NULL * (others + members).sum()
    return log_p_values(scored.matches.score, others if is_enough else others + members)


def choose_members(scored: Scored, log_p: Array, fdr: float) -> Members:
    genes, q_values = admit(log_p, fdr)
    members = Members(genes, q_values, len(log_p) * np.exp(log_p[genes]))
    correlations = np.abs(scored.matches.correlation[members.genes])
    return members.only(correlations >= least_correlation(scored.core.correlations))


def least_correlation(of_core: Array) -> float:
    return min(tuning.ENOUGH_CORRELATION, tuning.SHARE_OF_CORE * float(np.median(np.abs(of_core))))


def closest(scored: Scored, genes: Array, times_as_much: float = tuning.CLOSE_FIT) -> Array:
    return genes[
        np.abs(scored.matches.correlation[genes]) >= scored.core.correlation_leaving(times_as_much)
    ]


def without_claimed(scored: Scored, unclaimed: Measurements) -> Scored:
    """With no score for a gene whose match lies mostly in cells that a module has claimed."""
    if not scored.core.length:  # courses come first, when nothing is claimed
        return scored
    score, _, position = scored.matches
    genes = np.flatnonzero(score > tuning.LEAST_EVIDENCE)
    is_free = (unclaimed.weights[scored.core.cells(genes, position[genes])] > 0).mean(axis=(1, 2))
    score = score.copy()
    score[genes[is_free < tuning.LEAST_SHARE_SEEN]] = 0
    return scored._replace(matches=scored.matches._replace(score=score))
