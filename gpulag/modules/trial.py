"""Whether more genes share a template than independent genes would."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gpulag.modules import tuning
from gpulag.modules.measurements import Measurements
from gpulag.modules.membership import (
    Core,
    Rules,
    Scored,
    choose_members,
    gene_log_p,
    score_cores,
    without_claimed,
)
from gpulag.modules.scoring import as_rows
from gpulag.modules.series import Series, floats
from gpulag.modules.significance import log_likelihood_ratio, log_p_values, log_templates
from gpulag.modules.smoothness import equally_smooth
from gpulag.modules.surrogates import (
    FEWEST_SAMPLES_TO_SHUFFLE,
    Surrogates,
    shuffled,
    without_clusters,
)
from gpulag_backends import Array

LARGEST_LOG_P = math.log(tuning.LARGEST_P_VALUE)


@dataclass(frozen=True, eq=False)
class Trial:
    data: Measurements
    series: Series
    rules: Rules
    seed: int

    def run(self, cores: list[Core], unclaimed: Measurements) -> list[tuple[Scored, list[Scored]]]:
        """For `log_p`: each core's scores and, if one time might carry it, those without that time."""
        nulls = [self.null, self._smooth] if self._is_shuffled else [self.null]
        if any(each.length for each in cores) and (null := self._unclustered(cores, unclaimed)):
            nulls.append(null)
        reduced = [self._without_main_time(each) for each in cores]
        scored = score_cores([*cores, *filter(None, reduced)], self.series, nulls, self.rules)
        rest = iter(scored[len(cores) :])
        return [
            (own, [next(rest)] if other else [])
            for own, other in zip(scored, reduced, strict=False)
        ]

    def log_p(self, scored: Scored, reduced: list[Scored], unclaimed: Measurements) -> float:
        """The largest over all kinds of surrogate. Genes that a module has claimed are no evidence."""
        if _is_mostly_ties(scored.core, self.data):
            return 0
        worst = -np.inf
        for each in (scored, *reduced):
            worst = max(
                worst, self._log_p(without_claimed(each, unclaimed), is_reduced=each is not scored)
            )
        return min(worst, 0)

    def _log_p(self, scored: Scored, *, is_reduced: bool) -> float:
        n_counted, (_, n_samples, n_times) = self.data.n_counted, self.data.values.shape
        core, (score, correlation, _) = scored.core, scored.matches
        log_p = gene_log_p(scored)[:n_counted]
        genes = choose_members(
            scored, log_p, tuning.WORKING_FDR if is_reduced else self.rules.fdr
        ).genes
        if len(genes) < self.rules.min_genes:
            return 0

        def searched(n_free: int) -> float:
            windows = n_times * (n_times - core.length + 1) if core.length else n_times
            places = math.comb(n_samples, n_free) * n_samples * windows
            return log_templates(n_free * core.free_values, places, correlation[genes])

        worst = searched(len(core.template.samples)) - log_likelihood_ratio(log_p)
        # In the other surrogates a gene's samples move as one, which leaves one course to choose.
        for null in scored.nulls[self._is_shuffled :]:
            counts = null.of_others + null.of_members
            worst = max(
                worst,
                searched(1) - _excess(score[:n_counted], correlation[:n_counted], genes, counts),
            )
        return worst

    def _without_main_time(self, core: Core) -> Core | None:
        """A batch effect, or one bad library, moves many genes at one time and says nothing else."""
        template = core.template
        shown = as_rows(template.shown, template.covered)[0][:, :, 0]
        squares = np.bincount(core.positions, minlength=shown.shape[1]) @ (shown**2).sum(axis=0)
        length = core.length or len(squares)
        if squares.max() < min(tuning.MAIN_TIME / length, tuning.MOST_AT_ONE_TIME) * squares.sum():
            return None
        covered = template.covered & (np.arange(len(squares)) != np.argmax(squares))
        return core._replace(template=template._replace(covered=covered))

    @property
    def _is_shuffled(self) -> bool:
        return bool(self.data.values.shape[1] >= FEWEST_SAMPLES_TO_SHUFFLE)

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
        if self._is_shuffled:
            return shuffled(self._counted, count, self._rng(1))
        return equally_smooth(self._counted, self.data.timeline, count, self._rng(1))

    @cached_property
    def _smooth(self) -> Surrogates:
        return equally_smooth(
            self._counted, self.data.timeline, self._count(tuning.OTHER_SURROGATES), self._rng(2)
        )

    @cached_property
    def _normals(self) -> Array:
        shape = self.data.values[0].size, self._count(tuning.OTHER_SURROGATES)
        return floats(self.series.backend, self._rng(3).standard_normal(shape, np.float32))

    def _unclustered(self, cores: list[Core], unclaimed: Measurements) -> Surrogates | None:
        """A window must be more than a glimpse of the broad responses that the other genes share."""
        is_other = unclaimed.weights[: self.data.n_counted].any(axis=(1, 2))
        is_other[np.concatenate([each.genes for each in cores])] = False
        genes = np.flatnonzero(is_other)[: tuning.GENES_FOR_COVARIANCE]
        if len(genes) < tuning.FEWEST_FOR_COVARIANCE:
            return None
        return without_clusters(self.series, genes, self._normals)


def _excess(score: Array, correlation: Array, members: Array, counts: Array) -> float:
    """The log likelihood ratio against these surrogates, or 0 if they keep many of the `members`.

    Independent genes rise as often as they fall, so members of one sign also count by themselves.
    """
    sign = int(np.median(correlation[members]) < 0)
    one_sided = counts[sign].copy()
    one_sided[0] += counts[1 - sign].sum()
    ratios = [0.0]
    for scores, null in (
        (score, counts.sum(axis=0)),
        (np.where((correlation < 0) == sign, score, -np.inf), one_sided),
    ):
        log_p = log_p_values(scores, null)
        # Of the better members: the weakest would also pass on a part of the pattern.
        better = np.sort(log_p[members])[: max(len(members) // 4, min(len(members), 10))]
        if len(log_p) * np.exp(better[-1]) <= tuning.MOST_KEPT * len(better):
            ratios.append(log_likelihood_ratio(log_p) - math.log(2))
    return max(ratios)


def _is_mostly_ties(core: Core, data: Measurements) -> bool:
    """A read or two among zeros match another gene's exactly, as no surrogate would."""
    cells = core.cells(core.genes, core.positions)
    ordered = np.sort(np.where(data.weights[cells] > 0, data.values[cells], np.nan), axis=2)
    differences = (np.diff(ordered, axis=2) > 0).sum(axis=(1, 2))
    return bool(np.median(differences) < tuning.FEWEST_DIFFERENCES)
