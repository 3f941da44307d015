"""The search on all the data, the test of what it finds, and the same search on each half."""

from dataclasses import dataclass, replace

import numpy as np

from gpulag.modules.description.activity import Activity, judge_by_libraries
from gpulag.modules.description.measured import Table, in_table_order
from gpulag.modules.description.reproducibility import halves_of, reproducibility
from gpulag.modules.description.tables import Finding
from gpulag.modules.discovery import Discovery, Found
from gpulag.modules.model.genes import Genes
from gpulag.modules.model.module import Module, Rules
from gpulag.pipeline.analysis import Run
from gpulag_backends import Array


@dataclass(frozen=True, eq=False)
class Search:
    run: Run
    table: Table
    rows: Array
    """Of the table: the genes that may follow a curve."""
    rules: Rules
    seeds: int
    count: int | None

    def findings(self) -> tuple[list[Finding], bool]:
        """And whether the modules are cuts through a continuum."""
        whole = self._discovery(self.table)
        found = whole.run(self.seeds, self.count, lambda some: self._vetted(some, whole.genes))
        findings = [
            Finding(each, replace(each.module, samples=each.samples))
            for _, each in self._active(found.modules, whole.genes)
        ]
        if findings and self.table.has_replicates:
            first, second = (self._again(half, found) for half in halves_of(self.table))
            shares = reproducibility([each.module for each in findings], first, second)
            pairs = zip(findings, shares, strict=True)
            findings = [each._replace(reproducibility=share) for each, share in pairs]
        return findings, found.is_continuum

    def _discovery(self, table: Table) -> Discovery:
        run, genes = self.run, table.for_search()
        is_changing = np.isin(genes.rows, self.rows)
        return Discovery(
            run.backend,
            genes,
            is_changing,
            self.rules,
            np.random.default_rng(run.seed),
            run.progress,
        )

    def _active(self, modules: list[Module], genes: Genes) -> list[tuple[Module, Activity]]:
        """Those that change in enough samples."""
        pairs = ((each, Activity(self.table, in_table_order(each, genes))) for each in modules)
        return [pair for pair in pairs if len(pair[1].samples) >= self.rules.min_samples]

    def _vetted(self, modules: list[Module], genes: Genes) -> list[Module]:
        """Those that are more than the noise of libraries."""
        active = self._active(modules, genes)
        verdicts = zip(active, *judge_by_libraries([each for _, each in active]), strict=True)
        return [replace(module, p_libraries=p) for (module, _), p, is_kept in verdicts if is_kept]

    def _again(self, half: Table, found: Found) -> list[Module]:
        """From the start, and for the same kinds of module."""
        discovery, count = self._discovery(half), len(found.modules)
        if found.covers_all:
            modules = discovery.summary(count)
        else:
            seeds = self.seeds * any(each.length for each in found.modules)
            modules = discovery.run(seeds, self.count, list).modules
        return [in_table_order(each, discovery.genes) for each in modules]
