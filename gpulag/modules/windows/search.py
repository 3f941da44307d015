"""Rounds of seeds. Each module claims its cells, so that later seeds can find smaller ones."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from gpulag.modules.model.module import Module
from gpulag.modules.windows.growth import Growth
from gpulag.modules.windows.seeds import proposals

EARLY_SEEDS = 0.05, 0.25
"""Shares of the seeds. Early rounds take the large modules, which would crowd out the small."""
GROWN_TOGETHER = 10
"""If none of them is a module, the next best are not either."""


def find_windows(growth: Growth, seeds: float, rng: np.random.Generator) -> Iterator[Module]:
    left = 1.0
    for share in EARLY_SEEDS:
        left, found = left - share, list(_round(growth, share * seeds, rng))
        yield from found
        if not found:
            break
    yield from _round(growth, left * seeds, rng)


def _round(growth: Growth, seeds: float, rng: np.random.Generator) -> Iterator[Module]:
    genes, is_free = growth.genes, growth.is_free
    is_open = is_free & genes.is_seen & (genes.counts > 0)[:, None, None]
    ranked = proposals(growth.backend, growth.values, is_open, growth.rules, seeds, rng)
    tried: list[set[int]] = []

    def is_new(window: Module) -> bool:
        own = set(window.members.genes.tolist())
        if is_free[window.cells()].mean() < 0.5 or any(
            3 * len(own & each) > len(own) for each in tried
        ):
            return False
        tried.append(own)
        return True

    fresh, is_fruitful = filter(is_new, ranked), True
    while is_fruitful:
        is_fruitful = False
        for window in growth.grown(list(islice(fresh, GROWN_TOGETHER))):
            if is_free[window.cells()].mean() > 0.5 and (module := growth.confirmed(window)):
                is_free[module.cells()], is_fruitful = False, True
                yield module
