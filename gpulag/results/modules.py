"""What `find_modules` returns."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd

from gpulag.results.analysed import EnrichmentTest, new_record
from gpulag.results.lagged import Result
from gpulag.results.record import RunRecord
from gpulag.wording import counted

_NO_MODULES = (
    "No set of genes shares a pattern more closely than independent genes with such time courses "
    "would, at this `fdr` and these minimums. More `seeds` find smaller and noisier modules, and "
    "`min_samples` 1 those in a single sample. If there are few samples and times, chance alone "
    "gives close matches: `gpulag cluster` groups the genes without that test."
)
_NO_CHANGE = (
    "Too few genes change over time by more than their replicates differ. Check that the design "
    "sheet gives each column its own time, and name a batch with `adjust` if there is one."
)
_SIGNIFICANT = 0.05


class ModulesRecord(RunRecord, total=False):
    genes_searched: int
    is_continuum: bool
    noise: str
    time_unit: str
    time_values: list[list[float]]
    genes_changing: int
    genes_changing_in_modules: int


@dataclass(frozen=True, eq=False, repr=False)
class Modules(Result):
    samples: pd.DataFrame | None = None
    """Each module's delay and amplitude in each sample against the reference, as in samples.tsv."""
    timing: pd.DataFrame | None = None
    changes: pd.DataFrame | None = None
    """With `timing`: each gene on its own, as from `time_genes`."""
    run: ModulesRecord = field(default_factory=new_record, kw_only=True)

    noun = "module"

    def findings(self) -> list[str]:
        lines = super().findings()
        if (changing := self.run.get("genes_changing")) is None:
            return lines
        held = self.run["genes_changing_in_modules"]
        share = f", and {held / changing:.0%} of them are in modules" if changing else ""
        lines.append(f"By the replicates, {counted(changing, 'gene')} change over time{share}.")
        return lines

    def advice(self) -> str:
        if not self.clusters.empty:
            return ""
        changing, fewest = (
            self.run.get("genes_changing"),
            self.run.get("parameters", {}).get("min_genes", 0),
        )
        return _NO_CHANGE if changing is not None and changing < fewest else _NO_MODULES

    def memberships(self) -> dict[str, pd.DataFrame]:
        """In a rhythm, members count by their phase, or those of opposite phases would cancel."""
        tables = super().memberships()
        if period := self.run.get("parameters", {}).get("period"):
            tables["cluster"]["loading"] *= np.cos(2 * np.pi * self.members.delay / period)
        return tables

    def with_enrichment(self, test: EnrichmentTest) -> Self:
        """Members that follow the template, and those opposite to it, are tested apart."""
        is_opposite = self.members.scale < 0
        table = test(self.members.assign(cluster=2 * self.members.cluster + is_opposite))
        table.insert(1, "sign", 1 - 2 * (table.cluster % 2))
        return replace(self, enrichment=table.assign(cluster=table.cluster // 2))
