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
from gpulag.lagminer.scan.groups import Level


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
    window, old = select(
        backend, (reached[:-1] & reached[1:])[seeds.window], seeds.window, seeds.group
    )
    window, old = select(backend, data.fits(window, length), window, old)

    samples = tuple(seeds.samples[old].T)
    if seeds.depth < 3:
        window, old = select(backend, data.is_usable(samples, window, length), window, old)
    else:
        low, high = data.ratio_range(samples, window, length)
        window, old, low, high = select(
            backend, is_coherent(low, high, limits), window, old, low, high
        )

    steps = [
        next(rank_steps(np, data.gather(column, window, length), since=length - 1))
        for column in seeds.samples[old].T
    ]
    families, numbers = np.unique(seeds.family, return_inverse=True)
    family = combine(backend, Key(numbers[old], len(families)), *steps[:2]).values
    group = renumber(backend, combine(backend, Key(old, len(seeds.family)), *steps))
    bound = seeds.bound[old]
    if seeds.depth == 3:
        owner = Key(window, data.n_cells)
        rows, group, peak = prune(
            backend, group, owner, limits.min_samples - 2, (low, high), limits
        )
        window, old, family, bound = (
            window[rows],
            old[rows],
            family[rows],
            np.minimum(bound[rows], peak),
        )
    return Level.collect(
        data,
        length,
        window,
        group.values,
        samples=list(seeds.samples[old].T),
        family=family,
        root=family,
        bound=bound,
    )
