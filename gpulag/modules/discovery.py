"""The steps of the search: curves first, and then windows among the genes that they leave."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gpulag.modules.courses.membership import modules_of
from gpulag.modules.courses.mixture import Mixture
from gpulag.modules.courses.pruning import hierarchy
from gpulag.modules.courses.stage import Stage
from gpulag.modules.model.background import GENES_TO_LEARN_FROM, Background
from gpulag.modules.model.genes import Genes, floats
from gpulag.modules.model.module import Module, Rules
from gpulag.modules.windows.from_curves import windows_of_curves
from gpulag.modules.windows.growth import Growth
from gpulag.modules.windows.search import find_windows
from gpulag.pipeline.progress import progress_bar
from gpulag_backends import Backend

STARTS = 24
"""Too many is safe. No real set that was tried keeps more than about half."""
GENES_IN_MIXTURE = 2400
"""The curves are fitted to so many, and then tried on all."""
POOR_FIT = 0.62
"""A median correlation below this is what a window gives when it is fitted as a whole course."""

Vetting = Callable[[list[Module]], list[Module]]
"""Keeps the modules that are more than the noise of libraries."""


@dataclass(frozen=True, eq=False)
class Discovery:
    backend: Backend
    genes: Genes
    rules: Rules
    rng: np.random.Generator
    progress: bool = False

    def modules(self, seeds: int, count: int | None, vet: Vetting) -> list[Module]:
        """With a `count`, the hierarchy of curves is cut so as to give that many in all."""
        curves, windows = self._curves(None, vet), []
        if seeds and not self.genes.clock.period:  # a circle has no windows
            windows = vet(self._windows(curves, seeds))
        if count is not None:
            windows = sorted(windows, key=lambda each: -each.worth)[:count]
            curves = self._curves(count - len(windows), vet) if count > len(windows) else []
        return self._large(_without(curves, windows)) + windows

    def _curves(self, count: int | None, vet: Vetting) -> list[Module]:
        genes, rules = self.genes, self.rules
        some = genes.values[genes.counts > 0][:GENES_TO_LEARN_FROM]
        background = Background.of(self.backend, genes.clock.times.mean(axis=0), some)
        shares = background.shares(floats(self.backend, some))
        mixture = Mixture(genes.sampled(GENES_IN_MIXTURE), background, shares, rules.positive)
        stages = hierarchy(mixture, max(STARTS, 2 * (count or 0)), rules.min_genes, count)
        for stage, is_settled in progress_bar(stages, "Fitting curves", "step", show=self.progress):
            if is_settled:
                return vet(self._large(modules_of(stage, genes, rules.fdr)))
        return []

    def _windows(self, curves: list[Module], seeds: int) -> list[Module]:
        genes = self.genes
        growth = Growth(self.backend, genes, self.rules, np.ones(genes.values.shape, dtype=bool))
        good = [each for each in curves if np.median(np.abs(each.members.correlation)) > POOR_FIT]
        windows = windows_of_curves(growth, good)
        for each in _without(good, windows):
            growth.is_free[each.members.genes] = False
        found = find_windows(growth, seeds, self.rng)
        return windows + list(
            progress_bar(found, "Searching windows", "module", show=self.progress)
        )

    def _large(self, modules: list[Module]) -> list[Module]:
        counts, least = self.genes.counts, self.rules.min_genes
        return [each for each in modules if counts[each.members.genes].sum() >= least]


def _without(curves: list[Module], windows: list[Module]) -> list[Module]:
    """A curve gives up the genes of windows, and goes if they are most of its own."""
    taken = np.concatenate([np.arange(0), *(each.members.genes for each in windows)])
    left = (each.only(~np.isin(each.members.genes, taken)) for each in curves)
    return [rest for rest, whole in zip(left, curves, strict=True) if 2 * len(rest) > len(whole)]
