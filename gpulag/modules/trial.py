"""Whether a core is a module, judged by surrogates that played no part in finding it."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gpulag.modules.autoregression import autoregressive
from gpulag.modules.measurements import Measurements
from gpulag.modules.members import Members
from gpulag.modules.membership import Judged, Rules, judge
from gpulag.modules.series import Series
from gpulag.modules.significance import log_likelihood_ratio, log_templates
from gpulag.modules.surrogates import flipped, surrogates
from gpulag_backends import Array, Backend

_LARGEST_P_VALUE = 0.05
_NULL_GENES = 60_000
_COPIES = 3
# With signs flipped, independent genes keep all their members; a module of two samples, half.
_MOST_KEPT_BY_FLIPS = 0.75
# A log likelihood ratio of counts, above what picking the best of many templates gives.
_LEAST_EXCESS = 8


class Passed(NamedTuple):
    members: Judged
    null_scores: Array
    log_p: float


@dataclass(frozen=True, eq=False)
class Trial:
    backend: Backend
    data: Measurements
    rules: Rules
    seed: int

    def run(self, core: Members, series: Series) -> Passed | None:
        null_scores = self._scores(self._null, core)
        judged = judge(core, series, null_scores, self.rules)
        if len(judged.genes) < self.rules.min_genes:
            return None
        correlations = judged.matches.correlation[judged.genes]
        searched = log_templates(
            core.template.pattern.shape, self.data.values.shape[1:], correlations
        )
        log_p = searched - log_likelihood_ratio(judged.log_p)
        if log_p > np.log(_LARGEST_P_VALUE) or self._is_within_genes(core, judged):
            return None
        return Passed(judged, null_scores, log_p)

    def _is_within_genes(self, core: Members, judged: Judged) -> bool:
        """Whether independent genes would do as well, given what shuffling the samples destroys."""
        if len(core.samples) == 1:
            return False
        count, least = len(judged.genes), judged.matches.score[judged.genes[-1]]
        if np.sum(self._scores(self._flipped, core) >= least) > _MOST_KEPT_BY_FLIPS * count:
            return True
        expected = (np.sum(self._scores(self._in_step, core) >= least) + 0.5) / _COPIES
        excess = count * np.log(count / expected) - count + expected
        return bool(expected >= count or excess < min(_LEAST_EXCESS, count))

    def _scores(self, series: Series, core: Members) -> Array:
        return series.match(core.template, sign=self.rules.sign).score

    def _rng(self, purpose: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, purpose])

    @cached_property
    def _null(self) -> Series:
        count = max(_NULL_GENES, _COPIES * len(self.data.values))
        return surrogates(self.backend, self.data, count, self._rng(1))

    @cached_property
    def _flipped(self) -> Series:
        """Keeps what is peculiar to one sample or column, such as a noisy array."""
        return flipped(
            Series.of(self.backend, self.data.values, self.data.compact_weights), self._rng(2)
        )

    @cached_property
    def _in_step(self) -> Series:
        """Keeps the likeness between a gene's own samples, which may be all but replicates."""
        source = np.tile(np.arange(len(self.data.values)), _COPIES)
        return Series.of(self.backend, *autoregressive(self.data, source, self._rng(3)))
