"""The steps of the search: curves first, and then windows among the genes that they leave."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gpulag.modules.courses.membership import Population, modules_of, population_of
from gpulag.modules.courses.mixture import Mixture
from gpulag.modules.courses.pruning import hierarchy
from gpulag.modules.model.background import GENES_TO_LEARN_FROM, Background
from gpulag.modules.model.genes import Genes, floats
from gpulag.modules.model.module import Module, Rules
from gpulag.modules.windows.from_curves import windows_of_curves
from gpulag.modules.windows.growth import Growth
from gpulag.modules.windows.search import find_windows
from gpulag.pipeline.progress import progress_bar
from gpulag_backends import Array, Backend

STARTS = 24
"""Too many is safe, since those that add little are removed."""
GENES_IN_MIXTURE = 2400
"""The curves are fitted to so many, and then tried on all."""
POOR_FIT = 0.62
"""A median correlation below this is what a window gives when it is fitted as a whole course."""

Vetting = Callable[[list[Module]], list[Module]]
"""Keeps the modules that are more than the noise of libraries."""


class Found(NamedTuple):
    modules: list[Module]
    is_continuum: bool = False
    covers_all: bool = False
    """Whether the curves summarise a rhythm or many responses, which leaves no windows."""


@dataclass(frozen=True, eq=False)
class Discovery:
    backend: Backend
    genes: Genes
    may_follow_curve: Array
    """[gene]. A short window can hide in a test of the whole course, so it is open to all genes."""
    rules: Rules
    rng: np.random.Generator
    progress: bool = False

    def run(self, seeds: int, count: int | None, vet: Vetting) -> Found:
        """With a `count`, the hierarchy of curves is cut so as to give that many modules in all."""
        found, windows = self.curves(None, vet), []
        if seeds and not (found.covers_all or self.genes.clock.period):  # a circle has no windows
            windows = vet(self._windows(found.modules, seeds))
        if count is not None:
            windows = sorted(windows, key=lambda each: -each.worth)[:count]
            found = self.curves(count - len(windows), vet) if count > len(windows) else Found([])
        return found._replace(modules=self._large(_without(found.modules, windows)) + windows)

    def curves(self, count: int | None, vet: Vetting) -> Found:
        if len(self._some) < self.rules.min_genes:
            return Found([])
        first = self._first
        if first is None and count is None:
            return Found([])
        # A smooth kernel makes fine wiggles count for most. That suits the test against independent
        # genes, but in a continuum a reader wants the responses sorted by their main shape. The
        # same holds for rhythms, which independent genes of one period share anyway.
        is_rhythm = bool(self.genes.clock.period)
        if first and not is_rhythm and (first.is_among_independent or not first.is_continuum):
            cut = self._population(self._background, count) if count else first
            return Found(vet(self._modules(cut)) if cut else [], first.is_continuum)
        worth = first.stage.worth.max() if first else 0
        modules = [replace(each, worth=min(each.worth, worth)) for each in self.summary(count)]
        # Before the test by libraries, or windows would pick up pieces of the noise that it drops.
        covers_all = 3 * sum(map(len, modules)) > len(self._changing)
        is_continuum = covers_all and (not first or first.is_continuum)
        return Found(vet(modules), is_continuum, covers_all or is_rhythm)

    @cached_property
    def _first(self) -> Population | None:
        return self._population(self._background, None)

    def summary(self, count: int | None) -> list[Module]:
        """Curves against a background of mere noise."""
        population = self._population(self._background.only_noise(), count)
        # Replicates have shown that all but a few of these genes change, if not always in a rhythm.
        is_proven = self.rules.has_replicates and not self.genes.clock.period
        return self._modules(population, self.rules.fdr if is_proven else 1) if population else []

    def _modules(self, population: Population, most_noise: float = 1) -> list[Module]:
        places = np.flatnonzero(self.may_follow_curve)
        found = modules_of(population, self._changing, self.rules.fdr, most_noise)
        return self._large([each.renumbered(places) for each in found])

    @cached_property
    def _changing(self) -> Genes:
        return self.genes.take(self.may_follow_curve)

    @cached_property
    def _some(self) -> Array:
        return self._changing.values[self._changing.counts > 0][:GENES_TO_LEARN_FROM]

    @cached_property
    def _background(self) -> Background:
        return Background.of(
            self.backend, self.genes.clock.times.mean(axis=0), self._some, self.rules.has_replicates
        )

    def _population(self, background: Background, count: int | None) -> Population | None:
        shares = background.shares(floats(self.backend, self._some))
        genes, rules = self._changing.sampled(GENES_IN_MIXTURE), self.rules
        mixture = Mixture(genes, background, shares, rules.positive)
        stages = hierarchy(mixture, max(STARTS, 2 * (count or 0)), rules.min_genes, count)
        for stage, is_settled in progress_bar(stages, "Fitting curves", "step", show=self.progress):
            if is_settled:
                return population_of(stage)
        return None

    def _windows(self, curves: list[Module], seeds: float) -> list[Module]:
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
