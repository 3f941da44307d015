"""From a rough window to a settled one: alternate its extent, its pattern and its members."""

from collections.abc import Callable, Generator
from dataclasses import replace

import numpy as np

from gpulag.modules import tuning
from gpulag.modules.aligned import Aligned
from gpulag.modules.extent import ENDS, fit_extent, moved, step_belongs
from gpulag.modules.membership import (
    Core,
    Rules,
    Scored,
    choose_members,
    closest,
    gene_log_p,
    without_claimed,
)

Growth = Generator[list[Aligned], list[Scored], Aligned | None]
"""It asks for the scores of some windows, again and again, and ends with the settled one."""


def grow_all(
    windows: list[Aligned], score: Callable[[list[Core]], list[Scored]], rules: Rules
) -> list[Aligned | None]:
    """In step, so that they share each scan. One that turns into a copy of an earlier one ends."""
    grown: list[Aligned | None] = [None] * len(windows)
    growths = [_grow(each, rules) for each in windows]
    asked = {at: next(each) for at, each in enumerate(growths)}
    while asked:
        answers = iter(score([each.core for wanted in asked.values() for each in wanted]))
        earlier, asked = asked, {}
        for at, wanted in earlier.items():
            try:
                wanted = growths[at].send([next(answers) for _ in wanted])
            except StopIteration as finished:
                grown[at] = finished.value
                continue
            rivals = [*filter(None, grown), *(each[0] for each in asked.values())]
            if not any(wanted[0].is_like(each) for each in rivals):
                asked[at] = wanted
    return grown


def _grow(window: Aligned, rules: Rules) -> Growth:
    for _ in range(tuning.GROWTH_ROUNDS):
        before, extended = window, fit_extent(window, rules.min_samples, rules.min_times)
        (scored,) = yield [extended]
        if (chosen := _with_new_members(extended, scored, rules)) is None:
            return None
        window = chosen
        if not _is_settled(before, window):
            continue
        if window.length == rules.min_times:
            break
        # Members that were chosen for fitting a step agree there even if it is only noise.
        shorter = [moved(window, end, -1) for end in ENDS]
        for end, each, scored in zip(ENDS, shorter, (yield shorter), strict=True):
            if (trimmed := _with_new_members(each, scored, rules)) and not step_belongs(
                trimmed, end
            ):
                window = trimmed
                break
        else:
            break
    return window


def _with_new_members(window: Aligned, scored: Scored, rules: Rules) -> Aligned | None:
    scored = without_claimed(scored, window.data)
    members = choose_members(
        scored, gene_log_p(scored)[: window.data.n_counted], tuning.WORKING_FDR
    )
    _, correlation, position = scored.matches
    genes = closest(scored, members.genes)[: tuning.MOST_IN_WINDOW]
    if len(genes) < min(tuning.FEWEST_TO_FIT, rules.min_genes):
        return None
    starts = scored.core.template.delays[position[genes]]
    return replace(
        window,
        genes=genes,
        starts=starts,
        signs=np.sign(correlation[genes]),
        followers=closest(scored, members.genes, tuning.TIGHT_FIT),
    )


def _is_settled(before: Aligned, after: Aligned) -> bool:
    kept = np.isin(after.genes, before.genes).sum() / max(len(after.genes), len(before.genes))
    is_alike = after.length == before.length and np.array_equal(after.samples, before.samples)
    return bool(kept >= tuning.SETTLED_SHARE and is_alike)
