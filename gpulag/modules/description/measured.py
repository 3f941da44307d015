"""The analysed genes in log2 units, as they are before the search puts them in its own order."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from gpulag.modules.model.genes import Genes, weights_of
from gpulag.modules.model.module import Module
from gpulag.preparation.clock import Clock
from gpulag.preparation.prepare import Prepared
from gpulag_backends import Array

LEAST_SHARE_REPLICATED = 0.5
"""Of the conditions. Replicates of a few say too little about the noise of the others."""


@dataclass(frozen=True, eq=False)
class Table:
    prepared: Prepared
    clock: Clock
    means: Array
    """[gene, sample, time], less any control, and NaN in a gap."""
    weights: Array

    @classmethod
    def of(cls, prepared: Prepared, clock: Clock) -> Self:
        means, errors = prepared.conditions.over_time(prepared.cube)
        return cls(prepared, clock, means, weights_of(means, errors))

    @property
    def has_replicates(self) -> bool:
        design, model = self.prepared.design, self.prepared.model
        is_replicated = np.bincount(design.condition, design.is_counted) > 1
        return bool(model and model.has_errors and is_replicated.mean() >= LEAST_SHARE_REPLICATED)

    def for_search(self) -> Genes:
        names = np.array(self.prepared.cube.genes, dtype=object)[self.prepared.rows]
        return Genes.of(self.means, self.weights, names, self.clock)


def in_table_order(module: Module, genes: Genes) -> Module:
    curve = module.curve and (module.curve[0], module.curve[1][:, np.argsort(genes.samples)])
    samples = np.sort(genes.samples[module.samples])
    module = replace(module.renumbered(genes.rows), samples=samples, curve=curve)
    return module.only(np.argsort(module.members.genes))
