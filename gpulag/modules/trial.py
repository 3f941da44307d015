"""Whether a core is a module, judged by surrogates that played no part in finding it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gpulag.modules.autoregression import autoregressive
from gpulag.modules.measurements import Measurements
from gpulag.modules.members import Members
from gpulag.modules.membership import Judged, Module, Rules, judge
from gpulag.modules.series import Series
from gpulag.modules.significance import log_likelihood_ratio, log_p_values, log_templates
from gpulag.modules.surrogates import Surrogates, flipped, surrogates
from gpulag_backends import Array, Backend

_LARGEST_LOG_P = np.log(0.05)
_NULL_GENES = 60_000
_COPIES = 3
_FEWEST_DIFFERENCES = 4
# With signs flipped, independent genes keep all their members; a module of two samples, half.
_MOST_KEPT_BY_FLIPS = 0.75
# These surrogates are only roughly right, so a small excess over them means nothing.
_MOST_KEPT_IN_STEP = 0.5


@dataclass(frozen=True, eq=False)
class Trial:
    backend: Backend
    data: Measurements
    whole: Series
    """`data` on the back end, with no cell claimed."""
    rules: Rules
    seed: int

    def run(self, core: Members, series: Series) -> Module | None:
        if _is_mostly_ties(core):
            return None
        judged = judge(core, series, self.null, self.rules)
        if len(judged.genes) < self.rules.min_genes:
            return None
        evidence = log_likelihood_ratio(judged.log_p)
        log_p = self._searched(core, judged, len(core.samples)) - evidence
        if log_p <= _LARGEST_LOG_P and len(core.samples) > 1:
            log_p = max(self._beside_flips(core, judged, log_p), self._beside_in_step(core, judged))
        return Module(core.template, judged, log_p) if log_p <= _LARGEST_LOG_P else None

    def _beside_flips(self, core: Members, judged: Judged, log_p: float) -> float:
        """Evidence that survives flipping signs at random does not come from a shared pattern."""
        flips = self._scores(self._flipped, core)
        if _share_kept(judged, flips) > _MOST_KEPT_BY_FLIPS:
            return 0
        surviving = log_likelihood_ratio(log_p_values(flips, judged.null_scores)) / _COPIES
        return log_p + max(0, surviving)

    def _beside_in_step(self, core: Members, judged: Judged) -> float:
        in_step, scores = self._scores(self._in_step, core), judged.matches.score
        if _share_kept(judged, in_step) > _MOST_KEPT_IN_STEP:
            return 0
        # Samples that move as one leave a template only one course to choose.
        return self._searched(core, judged, 1) - log_likelihood_ratio(log_p_values(scores, in_step))

    def _searched(self, core: Members, judged: Judged, n_samples: int) -> float:
        correlations = judged.matches.correlation[judged.genes]
        return log_templates((n_samples, core.length), self.data.values.shape[1:], correlations)

    def _scores(self, series: Series, core: Members) -> Array:
        return series.match(core.template, sign=self.rules.sign).score

    def _copies(self) -> Array:
        return np.tile(np.arange(len(self.data.values)), _COPIES)

    def _rng(self, purpose: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, purpose])

    @cached_property
    def null(self) -> Surrogates:
        count = max(_NULL_GENES, _COPIES * len(self.data.values))
        return surrogates(self.backend, self.data, count, self._rng(1))

    @cached_property
    def _flipped(self) -> Series:
        """Keeps what is peculiar to one sample or column, such as a noisy array."""
        return flipped(self.whole.take(self._copies()), self._rng(2))

    @cached_property
    def _in_step(self) -> Series:
        """Keeps the likeness between a gene's own samples, which may be all but replicates."""
        return Series.of(self.backend, *autoregressive(self.data, self._copies(), self._rng(3)))


def _is_mostly_ties(core: Members) -> bool:
    """A read or two among zeros match another gene's exactly, as no surrogate would."""
    values, weights = core.cells
    ordered = np.sort(np.where(weights > 0, values, np.nan), axis=2)
    return bool(np.median((np.diff(ordered, axis=2) > 0).sum(axis=(1, 2))) < _FEWEST_DIFFERENCES)


def _share_kept(judged: Judged, surrogate_scores: Array) -> float:
    """Of the better half of the members: the weakest would also pass on part of the pattern."""
    scores = judged.matches.score[judged.genes[: (len(judged.genes) + 1) // 2]]
    return float(np.sum(surrogate_scores >= scores.min()) / _COPIES / len(scores))
