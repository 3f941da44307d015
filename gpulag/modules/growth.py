"""From a candidate to a settled core: alternate its extent, its pattern and its members."""

from dataclasses import replace

import numpy as np

from gpulag.modules.extent import fit_extent
from gpulag.modules.members import Members
from gpulag.modules.membership import Judged, Rules, judge
from gpulag.modules.series import RESOLUTION, Series
from gpulag_backends import Array

_ROUNDS = 8
_WORKING_FDR = 0.2
_FEWEST_TO_FIT = 5
_MOST_TO_FIT = 200
_SETTLED = 0.9
# A gene that leaves this many times more unexplained than the core may belong to a similar module.
_LOOSEST = 2.5


def grow(core: Members, series: Series, practice: Series, rules: Rules) -> Members | None:
    """The core that a candidate settles on, if it keeps enough members."""
    working = replace(rules, fdr=_WORKING_FDR)
    for _ in range(_ROUNDS):
        before, core = core, fit_extent(core, rules.min_samples, rules.min_times)
        judged = judge(core, series, practice.match(core.template, sign=rules.sign).score, working)
        genes, (_, starts, correlations) = as_close_as(core, judged)[:_MOST_TO_FIT], judged.matches
        if len(genes) < min(_FEWEST_TO_FIT, rules.min_genes):
            return None
        core = replace(core, genes=genes, starts=starts[genes], signs=np.sign(correlations[genes]))
        kept = np.isin(genes, before.genes).sum() / max(len(genes), len(before.genes))
        is_alike = core.length == before.length and np.array_equal(core.samples, before.samples)
        if kept >= _SETTLED and is_alike:
            break
    return core


def as_close_as(core: Members, judged: Judged) -> Array:
    """The members that fit about as well as the core's do."""
    usual = np.median(1 - core.left_out[0] ** 2) + 10 * RESOLUTION
    return judged.genes[1 - judged.matches.correlation[judged.genes] ** 2 <= _LOOSEST * usual]
