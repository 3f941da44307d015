"""What the results that hold clusters of genes share."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import pandas as pd

from gpulag.preparation.prepare import Prepared
from gpulag.results import scverse
from gpulag.results.activity import activity_name, activity_table
from gpulag.results.analysed import Analysed, EnrichmentTest, first_rows
from gpulag.results.figures import Figures

# Tens of thousands of near-copies from `mine` would take longer to write than to find.
_MOST_ROWS_OF_ACTIVITY = 200_000


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Tables(Analysed, Figures):
    """The base of the results of `mine`, `cluster` and `find_modules`."""

    activity: pd.DataFrame | None = None
    """Each cluster in each column of the input, as in activity.tsv."""
    if TYPE_CHECKING:

        @property
        def clusters(self) -> pd.DataFrame: ...

    noun: ClassVar[str] = "cluster"
    _CLUSTERS_SHOWN: ClassVar[int] = 10

    @abstractmethod
    def _for_varm(self, genes: pd.Index) -> Any:
        """What AnnData is to hold for each of its genes."""

    def advice(self) -> str:
        """If nothing was found: why not, and what to try."""
        return ""

    def summary(self) -> str:
        """The findings, and the first clusters or, if there are none, why not."""
        clusters = self._in_summary()
        body = self.advice() if clusters.empty else first_rows(clusters, self._CLUSTERS_SHOWN)
        return "\n".join([*self.findings(), "", body]).rstrip()

    def _in_summary(self) -> pd.DataFrame:
        return self.clusters

    def memberships(self) -> dict[str, pd.DataFrame]:
        """For each kind of cluster, its members' `cluster`, `gene`, `row` and `loading`."""
        members = self.by_gene.dropna(subset="cluster").astype({"cluster": "int64"})
        loadings = np.where(members.scale < 0, -1.0, 1.0)
        return {"cluster": members[["cluster", "gene", "row"]].assign(loading=loadings)}

    def with_activity(self, prepared: Prepared) -> Self:
        most = max(_MOST_ROWS_OF_ACTIVITY // len(prepared.cube.slots), 1000)
        changes: dict[str, Any] = {}
        for kind, members in self.memberships().items():
            members = members[members.cluster <= most].assign(share=1.0)
            numbers = pd.Series(np.unique(members.cluster), name=kind)
            changes[activity_name(kind)] = activity_table(members, numbers, prepared.cube)
        if len(self.clusters) > most:
            note = f"activity.tsv has the first {most:,} {self.noun}s. gpulag apply gives them all."
            changes["run"] = self.run | {"notes": [*self.run["notes"], note]}
        return replace(self, **changes)

    def _set_aside(self) -> pd.DataFrame:
        return self.by_gene[self.by_gene.cluster.isna()]

    def with_enrichment(self, test: EnrichmentTest) -> Self:
        return replace(self, enrichment=test(self.by_gene))

    def annotate(self, adata: Any, key: str = "gpulag") -> None:
        """Write the result into `var`, `varm` and `uns` of the AnnData that it came from."""
        scverse.require_genes(adata, self.by_gene)
        adata.var[key] = scverse.best_clusters(self.by_gene, len(self.clusters), adata.n_vars)
        adata.varm[key] = self._for_varm(adata.var_names)
        tables = {name: each for name, each in self.tables().items() if name != "genes"}
        adata.uns[key] = scverse.for_uns(self.run, tables)

    def _write_report(self, path: Path) -> None:
        from gpulag.report.page import Page, write_report

        advice = self.advice() if self.clusters.empty else ""
        gap = self.tables().get("gap")
        page = Page(self.run, self.findings(), advice, self._families(), self.measured, gap)
        write_report(page, path)

    def _repr_html_(self) -> str:
        table = self.clusters.to_html(index=False, max_rows=30, float_format="{:.3g}".format)
        text = "".join(f"<p>{escape(line)}</p>" for line in self.findings())
        return text + (f"<pre>{escape(self.advice())}</pre>" if self.clusters.empty else table)
