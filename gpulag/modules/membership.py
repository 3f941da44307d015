"""Which genes follow a template, and which module keeps a window that several could claim."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gpulag.modules.members import Members
from gpulag.modules.series import RESOLUTION, Matches, Series, Template
from gpulag.modules.significance import admit, log_p_values
from gpulag.modules.surrogates import Surrogates
from gpulag_backends import Array

# In real data a faint likeness to the main response is significant for half the genome. So a
# member needs this correlation or, in a noisy module, this share of the core's.
_ENOUGH_CORRELATION = 0.7
_SHARE_OF_CORE = 0.8
_MOST_SHARED_CELLS = 0.25
# A gene that leaves this many times more unexplained than the core may belong to a similar module.
_LOOSEST = 2.5
_MOST_SHARE_LEFT_OUT = 0.8


@dataclass(frozen=True)
class Rules:
    fdr: float
    min_genes: int
    min_samples: int
    min_times: int
    sign: int
    """1 if scales must be positive, else 0."""


class Judged(NamedTuple):
    genes: Array
    """The members, best first."""
    q_values: Array
    matches: Matches
    """For all genes."""
    log_p: Array
    null_scores: Array

    def only(self, kept: Array) -> "Judged":
        return self._replace(genes=self.genes[kept], q_values=self.q_values[kept])


class Module(NamedTuple):
    template: Template
    members: Judged
    log_p: float

    def cells(self, genes: Array) -> tuple[Array, Array, Array]:
        """An index into `[gene, sample, time]`."""
        times = self.members.matches.start[genes, None, None] + np.arange(self.template.length)
        return genes[:, None, None], self.template.samples[:, None], times


def judge(core: Members, series: Series, null: Surrogates, rules: Rules) -> Judged:
    """The members of the `core`'s template."""
    template = core.template
    matches = series.match(template, sign=rules.sign)
    # A gene that helped to make the template is judged against the template of the others.
    correlations, evidence = core.left_out
    same = matches.start[core.genes] == core.starts
    own, fair = core.genes[same], (evidence + template.log_prior[core.starts])[same]
    matches.score[own] = np.minimum(matches.score[own], fair)
    null_scores = null.series.match(template, sign=rules.sign).score
    # With few samples, a shuffled member often still fits. It is no example of a false one.
    fits = as_close_as(core, matches.correlation) & (
        np.abs(matches.correlation) > _ENOUGH_CORRELATION
    )
    if fits.mean() < _MOST_SHARE_LEFT_OUT:
        null_scores = null_scores[~fits[null.source]]
    log_p = log_p_values(matches.score, null_scores)
    judged = Judged(*admit(log_p, rules.fdr), matches, log_p, null_scores)
    least = min(_ENOUGH_CORRELATION, _SHARE_OF_CORE * np.median(np.abs(correlations)))
    return judged.only(np.abs(matches.correlation[judged.genes]) >= least)


def as_close_as(core: Members, correlations: Array) -> Array:
    """Which `correlations` are about as high as those of the core's members."""
    usual = np.median(1 - core.left_out[0] ** 2) + 10 * RESOLUTION
    return 1 - correlations**2 <= _LOOSEST * usual


def settle(modules: list[Module], shape: tuple[int, ...], min_genes: int) -> list[Module]:
    """Give each window to the module that fits it best, and drop those left with too few genes."""
    while True:
        settled = _compete(modules, shape)
        sizes = [len(each.members.genes) for each in settled]
        if not sizes or min(sizes) >= min_genes:
            return sorted(settled, key=lambda each: each.log_p)
        modules = [each for at, each in enumerate(modules) if at != np.argmin(sizes)]


def _compete(modules: list[Module], shape: tuple[int, ...]) -> list[Module]:
    scores = np.full((len(modules), shape[0]), -np.inf, dtype=np.float32)
    for row, module in zip(scores, modules, strict=True):
        row[module.members.genes] = module.members.matches.score[module.members.genes]
    taken, kept = np.zeros(shape, dtype=bool), np.zeros(scores.shape, dtype=bool)
    # Every gene's best module first, then every gene's second best, and so on.
    while np.isfinite(scores).any():
        choice = np.where(np.isfinite(scores).any(axis=0), scores.argmax(axis=0), -1)
        for at, module in enumerate(modules):
            genes = np.flatnonzero(choice == at)
            scores[at, genes] = -np.inf
            genes = genes[taken[module.cells(genes)].mean(axis=(1, 2)) <= _MOST_SHARED_CELLS]
            taken[module.cells(genes)], kept[at, genes] = True, True
    return [
        each._replace(members=each.members.only(row[each.members.genes]))
        for each, row in zip(modules, kept, strict=True)
    ]
