"""The search on all the data, the test of what it finds, and the same search on each half."""

from dataclasses import dataclass, replace

import numpy as np

from gpulag.modules.description.activity import Activity, p_values_of
from gpulag.modules.description.measured import Table, in_table_order
from gpulag.modules.description.reproducibility import halves_of, reproducibility
from gpulag.modules.description.tables import Finding
from gpulag.modules.discovery import Discovery, Found
from gpulag.modules.model.genes import Genes
from gpulag.modules.model.likelihood import LARGEST_P_VALUE
from gpulag.modules.model.module import Module, Rules
from gpulag.pipeline.analysis import Run
from gpulag_backends import Array


@dataclass(frozen=True, eq=False)
class Search:
    run: Run
    table: Table
    rows: Array
    """Of the table: the genes that may be members."""
    rules: Rules
    seeds: int
    count: int | None

    def findings(self) -> tuple[list[Finding], bool]:
        """And whether the modules are cuts through a continuum."""
        if len(self.rows) < self.rules.min_genes:
            return [], False
        whole = self._discovery(self.table)
        found = whole.run(self.seeds, self.count, lambda some: [*self._tested(some, whole.genes)])
        findings = list(self._tested(found.modules, whole.genes).values())
        if findings and self.table.has_replicates:
            first, second = (self._again(half, found) for half in halves_of(self.table))
            shares = reproducibility([each.module for each in findings], first, second)
            pairs = zip(findings, shares, strict=True)
            findings = [each._replace(reproducibility=share) for each, share in pairs]
        return findings, found.is_continuum

    def _discovery(self, table: Table) -> Discovery:
        run, genes = self.run, table.for_search(self.rows)
        return Discovery(
            run.backend, genes, self.rules, np.random.default_rng(run.seed), run.progress
        )

    def _tested(self, modules: list[Module], genes: Genes) -> dict[Module, Finding]:
        """Those that are more than the noise of libraries."""
        activities = {each: Activity(self.table, in_table_order(each, genes)) for each in modules}
        active = {
            module: each
            for module, each in activities.items()
            if len(each.samples) >= self.rules.min_samples
        }
        return {
            module: Finding(
                each, replace(each.module, samples=each.samples), max(p_value, module.p_independent)
            )
            for (module, each), p_value in zip(
                active.items(), p_values_of([*active.values()]), strict=True
            )
            if p_value <= LARGEST_P_VALUE
        }

    def _again(self, half: Table, found: Found) -> list[Module]:
        """From the start, but for as many modules and of the same kinds."""
        discovery, count = self._discovery(half), len(found.modules)
        if found.covers_all:
            modules = discovery.summary(count)
        elif any(each.length for each in found.modules):
            modules = discovery.run(self.seeds, None, list).modules
        else:
            modules = discovery.curves(count, list).modules
        return [in_table_order(each, discovery.genes) for each in modules]
