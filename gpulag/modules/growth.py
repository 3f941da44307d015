"""From a candidate to a settled core: alternate its extent, its pattern and its members."""

from dataclasses import replace

import numpy as np

from gpulag.modules.extent import ENDS, fit_extent, moved, step_belongs
from gpulag.modules.members import Members
from gpulag.modules.membership import Judged, Rules, as_close_as, judge
from gpulag.modules.series import Series
from gpulag.modules.surrogates import Surrogates
from gpulag_backends import Array

_ROUNDS = 8
_WORKING_FDR = 0.2
_FEWEST_TO_FIT = 5
_MOST_TO_FIT = 150
_SETTLED = 0.8


def grow(core: Members, series: Series, practice: Surrogates, rules: Rules) -> Members | None:
    """The core that a candidate settles on, if it keeps enough members."""
    working = replace(rules, fdr=_WORKING_FDR)

    def rechosen(old: Members) -> Members | None:
        judged = judge(old, series, practice, working)
        genes, (_, starts, correlations) = (
            closest_members(old, judged)[:_MOST_TO_FIT],
            judged.matches,
        )
        if len(genes) < min(_FEWEST_TO_FIT, rules.min_genes):
            return None
        return replace(old, genes=genes, starts=starts[genes], signs=np.sign(correlations[genes]))

    def trimmed(old: Members) -> Members | None:
        # Members that were chosen for fitting a step agree there even if it is only noise.
        for end in ENDS if old.length > rules.min_times else ():
            if (shorter := rechosen(moved(old, end, -1))) and not step_belongs(shorter, end):
                return shorter
        return None

    for _ in range(_ROUNDS):
        before, grown = core, rechosen(fit_extent(core, rules.min_samples, rules.min_times))
        if grown is None:
            return None
        core = grown
        if _is_settled(before, core):
            if (shorter := trimmed(core)) is None:
                break
            core = shorter
    return core


def _is_settled(before: Members, after: Members) -> bool:
    kept = np.isin(after.genes, before.genes).sum() / max(len(after.genes), len(before.genes))
    is_alike = after.length == before.length and np.array_equal(after.samples, before.samples)
    return bool(kept >= _SETTLED and is_alike)


def closest_members(core: Members, judged: Judged) -> Array:
    return judged.genes[as_close_as(core, judged.matches.correlation[judged.genes])]
