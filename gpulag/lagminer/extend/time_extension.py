"""Time extension: the groups one time point longer.

It is applied to the smallest sample sets, which are then extended again. That keeps the search the
same at every length.
"""

from collections.abc import Iterator

import numpy as np

from gpulag.lagminer import tuning
from gpulag.lagminer.extend.sample_extension import SampleExtension
from gpulag.lagminer.rules.keys import Key, combine, renumber, select
from gpulag.lagminer.rules.s2score import is_coherent
from gpulag.lagminer.rules.tord import rank_steps
from gpulag.lagminer.rules.windows import Windows
from gpulag.lagminer.scan.compactness import prune
from gpulag.lagminer.scan.groups import Level, examples
from gpulag_backends import Array


def at_every_length(extension: SampleExtension, seeds: Level) -> Iterator[Level]:
    """All groups that grow from `seeds`, in samples and in time.

    A long monotone run is a cluster at every length and start. Past the allowance, longer lengths
    are left to the growth of the default list's entries.
    """
    data, budget = extension.data, extension.budget
    limit = budget.spent + tuning.ALLOWANCES_FOR_LENGTHS * budget.allowance
    while found := extension.extend(seeds):
        yield from found
        if seeds.length >= data.limits.min_times + tuning.FREE_LENGTHS and budget.spent > limit:
            budget.give_up(after_trying=True)
            return
        seeds = _lengthen(data, seeds, found)
        budget.spend((20 + len(seeds.window) / 25) * seeds.length)


def _lengthen(data: Windows, seeds: Level, found: list[Level]) -> Level:
    """Lengthen the windows of `seeds`, given the groups that these led to."""
    backend, limits, length = data.backend, data.limits, seeds.length + 1
    # A longer cluster is also a cluster without its first time point, and without its last.
    reached = np.zeros(data.n_cells + 1, dtype=bool)
    for level in found:
        reached[level.window] = True
    is_reached = reached.take(seeds.window) & reached[1:].take(seeds.window)
    window, old = select(backend, is_reached, seeds.window, seeds.group)
    window, old = select(backend, data.fits(window, length), window, old)

    def samples() -> tuple[Array, ...]:
        return tuple(column.take(old) for column in seeds.samples.T)

    if seeds.depth < 3:
        window, old = select(backend, data.is_usable(samples(), window, length), window, old)
    else:
        low, high = data.ratio_range(samples(), window, length)
        coherent = is_coherent(low, high, limits)
        window, old, low, high = select(backend, coherent, window, old, low, high)

    values = (data.gather(column, window, length) for column in samples())
    steps = [next(rank_steps(np, each, since=length - 1)) for each in values]
    group, peaks = combine(backend, Key(old, len(seeds.family)), *steps), None
    rows = np.arange(len(window))
    if seeds.depth == 3:
        owner, missing = Key(window, data.n_cells), limits.min_samples - 2
        rows, group, peaks = prune(backend, group, owner, missing, (low, high), limits)
    else:
        group = renumber(backend, group)

    one = rows[examples(group.values)]
    old = old[one]
    families, numbers = np.unique(seeds.family, return_inverse=True)
    leading = (Key(step.values[one], step.size) for step in steps[:2])
    family = combine(backend, Key(numbers[old], len(families)), *leading).values
    bound = seeds.bound[old] if peaks is None else np.minimum(seeds.bound[old], peaks[: len(old)])
    described = seeds.samples[old], family, family, bound
    return Level.collect(data, length, window.take(rows), group.values, *described)
