"""What `find_modules` returns."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

import gpulag
from gpulag.preparation.roles import RoleRequest
from gpulag.results.analysed import EnrichmentTest, new_record
from gpulag.results.lagged import Result
from gpulag.results.record import RunRecord
from gpulag.wording import counted

_NO_MODULES = (
    "No set of genes shares a pattern more closely than independent genes with such time courses "
    "would, at this `fdr` and these minimums. timing.tsv still times each gene on its own. To sort "
    "the responses all the same, ask for a number of `modules`. More `seeds` find smaller and "
    "noisier windows."
)
_NO_CHANGE = (
    "Too few genes change over time by more than their replicates differ. Check that the design "
    "sheet gives each column its own time, and name a batch with `adjust` if there is one."
)
_SIGNIFICANT = 0.05
_KEPT_IN_CUT = "fdr", "min_genes", "min_samples", "min_times", "sign", "seeds", "reference", "seed"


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
        lines, clusters = super().findings(), self.clusters
        if (changing := self.run.get("genes_changing")) is not None:
            held = self.run["genes_changing_in_modules"]
            share = f", and {held / changing:.0%} of them are in modules" if changing else ""
            lines.append(f"By the replicates, {counted(changing, 'gene')} change over time{share}.")
        if self.run.get("is_continuum"):
            lines.append(
                "The responses form a continuum. The modules summarise it, and their borders are "
                "partly a choice."
            )
        if "reproducibility" in clusters and (unproven := (clusters.p_value > _SIGNIFICANT).sum()):
            lines.append(
                f"For {counted(int(unproven), 'module')}, the data is too little to rule out "
                "independent genes or the noise of libraries (p_value)."
            )
        if len(repeated := clusters.get("reproducibility", pd.Series()).dropna()):
            lines.append(
                "Between two halves of the replicates, a module keeps "
                f"{repeated.median():.0%} of its genes, at the median (reproducibility)."
            )
        if "q_differs" in clusters and clusters.q_differs.notna().any():
            differing = clusters[clusters.q_differs <= self.run["parameters"]["fdr"]]
            most = differing.nlargest(1, "difference").cluster.tolist()
            lines.append(
                f"The samples differ in {len(differing):,} of {counted(len(clusters), 'module')}"
                + "".join(f", and most in module {each}" for each in most)
                + "."
            )
        return lines

    def cut(self, modules: int, **options: Any) -> "Modules":
        """Cut the hierarchy at so many modules, by searching the saved values again.

        `options` are those of `find_modules`, such as `gene_sets`. The rest stay as they were.
        """
        measured, used = self._require_measured(), self.run["parameters"]
        sheet = pd.DataFrame(measured.roles.labels, index=measured.cube.column_names)
        headings = {name: used[name] for name in ("time", "time_label") if name in used}
        cube = replace(measured.cube, sheet=sheet, source={"options": headings}, notes=())
        kept = {name: used[name] for name in _KEPT_IN_CUT if name in used}
        kept |= vars(RoleRequest.recorded(used)) | {"period": used.get("period") or 0}
        kept |= {"transform": "none", "centre": False, "min_expression": None}
        if (measured.reasons != "").any():
            kept["genes"] = np.compress(measured.reasons == "", cube.genes).tolist()
        return gpulag.find_modules(cube, modules=modules, **kept | options)

    def _in_summary(self) -> pd.DataFrame:
        details = [*self.clusters.filter(regex="_low|_high|n_samples|peak|timed_in|stability")]
        return self.clusters.drop(columns=details).dropna(axis=1, how="all")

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
