"""A partition of the genes as tables: what `cluster` returns."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Self, TypedDict

import numpy as np
import pandas as pd

from gpulag.errors import ParameterError
from gpulag.preparation.genes import describe_reasons
from gpulag.results import scverse
from gpulag.results.analysed import EnrichmentTest, first_rows, new_record
from gpulag.results.base import Tables
from gpulag.results.record import RunRecord
from gpulag.wording import counted
from gpulag_backends import Array

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from gpulag.report.groups import Family

FIRM_MARGIN = 6
"""Odds of 20 to 1, since a margin is twice the log of a likelihood ratio."""

_TIGHT_CLUSTERS_SHOWN = 10


class ChoiceOfK(TypedDict):
    k: int
    verdict: str
    explanation: str
    references: str


NOTHING_TO_CHOOSE = ChoiceOfK(
    k=0, verdict="none", explanation="There were no genes to choose k for.", references="none"
)


class ClusterRecord(RunRecord, total=False):
    conditions: list[str]
    choice_of_k: ChoiceOfK
    """Only if the gap statistic chose it."""
    misfit: float
    total_distance: float


@dataclass(frozen=True, eq=False, repr=False)
class Clustering(Tables):
    genes: pd.DataFrame
    """One row for each gene of the input, as in genes.tsv."""
    profiles: pd.DataFrame
    """One row for each cluster, as in profiles.tsv."""
    gap: pd.DataFrame | None = None
    """One row for each k, as in gap.tsv, if k was chosen by the gap statistic."""
    tight_clusters: pd.DataFrame | None = None
    """One row for each tight cluster, as in tight_clusters.tsv, unless they were turned off."""
    tight_enrichment: pd.DataFrame | None = None
    """With gene sets: as in tight_enrichment.tsv."""
    tight_activity: pd.DataFrame | None = None
    """Each tight cluster in each column of the input, as in tight_activity.tsv."""
    run: ClusterRecord = field(default_factory=new_record, kw_only=True)

    gene_table = "genes"
    _CLUSTERS_SHOWN = 30

    @property
    def clusters(self) -> pd.DataFrame:
        """Each cluster's size and quality, and where its profile is highest and lowest."""
        profiles = self.profiles.set_index("cluster")
        members = self.genes.dropna(subset="cluster").astype({"cluster": "int64"})
        columns: dict[str, Any] = {"n_genes": members.groupby("cluster").size()}
        if "margin" in members:
            columns["n_firm"] = (members.margin >= FIRM_MARGIN).groupby(members.cluster).sum()
            columns["correlation"] = members.correlation.abs().groupby(members.cluster).median()
        columns |= {"highest": profiles.idxmax(axis=1), "lowest": profiles.idxmin(axis=1)}
        return pd.DataFrame(columns).rename_axis("cluster").reset_index()

    def findings(self) -> list[str]:
        genes = counted(int(self.genes.cluster.count()), "gene")
        conditions = counted(self.profiles.shape[1] - 1, "condition")
        lines = [f"{counted(len(self.profiles), 'cluster')} of {genes} in {conditions}."]
        if self.profiles.empty:
            lines = [f"No clusters: too few genes change between the {conditions}, or none do."]
        else:
            if "choice_of_k" in self.run:
                lines.append(self.run["choice_of_k"]["explanation"])
            if self.tight_clusters is not None:
                lines.append(_on_tight_clusters(self.tight_clusters))
        return lines + describe_reasons(self.genes.note[self.genes.cluster.isna()].to_numpy())

    def advice(self) -> str:
        return (
            "Check that the replicates and conditions were read as you meant them. "
            "To cluster the genes anyway, use `keep_unchanged`."
        )

    def summary(self) -> str:
        """The findings, the broad clusters, and the first tight ones."""
        if self.tight_clusters is None or self.tight_clusters.empty:
            return super().summary()
        return f"{super().summary()}\n\n{first_rows(self.tight_clusters, _TIGHT_CLUSTERS_SHOWN)}"

    def memberships(self) -> dict[str, pd.DataFrame]:
        if self.tight_clusters is None:
            return super().memberships()
        return super().memberships() | {"tight_cluster": self._tight_members().assign(loading=1.0)}

    def _tight_members(self) -> pd.DataFrame:
        members = self.genes.dropna(subset="tight_cluster")
        return members[["gene", "row"]].assign(cluster=members.tight_cluster.astype("int64"))

    def with_enrichment(self, test: EnrichmentTest) -> Self:
        found = super().with_enrichment(test)
        if self.tight_clusters is None:
            return found
        table = test(self._tight_members()).rename(columns={"cluster": "tight_cluster"})
        return replace(found, tight_enrichment=table)

    def annotate(self, adata: Any, key: str = "gpulag") -> None:
        """Write the result into the AnnData that it came from, with `var[key + "_tight"]`."""
        super().annotate(adata, key)
        if self.tight_clusters is None:
            if f"{key}_tight" in adata.var:  # from an earlier result
                del adata.var[f"{key}_tight"]
        else:
            count, members = len(self.tight_clusters), self._tight_members()
            adata.var[f"{key}_tight"] = scverse.best_clusters(members, count, adata.n_vars)

    def figure(self, clusters: int | Iterable[int] | None = None) -> "Figure":
        """The same as `profiles_figure`."""
        return self.profiles_figure(clusters)

    def gap_figure(self) -> "Figure":
        from gpulag.report.figures.profiles import draw_gap

        if self.gap is None:
            why = "there are no clusters" if self.profiles.empty else "`k` was given"
            raise ParameterError(f"there is no gap curve, since {why}")
        return draw_gap(self.gap, self.run["choice_of_k"]["k"])

    def _families(self) -> "list[Family]":
        from gpulag.report.groups import Family

        tables, genes = self.tables(), self.genes
        is_core = self.run["parameters"].get("method") == "core"
        broad = Family(
            self.noun,
            self.clusters,
            genes,
            self.enrichment,
            is_signed=is_core,
            profiles=self.profiles,
        )
        if (tight := tables.get("tight_clusters")) is None:
            return [broad]
        terms = tables.get("tight_enrichment")
        return [broad, Family("tight cluster", tight, genes, terms, key="tight_cluster")]

    def _for_varm(self, genes: pd.Index) -> Any:
        columns = self.genes.set_index("row").drop(columns=["gene", "cluster"])
        return scverse.writable(columns.reindex(range(len(genes)))).set_axis(genes)


def _on_tight_clusters(table: pd.DataFrame) -> str:
    if table.empty:
        return "No tight clusters: no fine group of genes stands out from noise and recurs."
    return (
        f"{counted(len(table), 'tight cluster')} of {counted(int(table.n_genes.sum()), 'gene')}, "
        f"with a median stability of {table.stability.median():.2f}."
    )


def tabulate_partition(
    genes: Sequence[str],
    conditions: Sequence[str],
    labels: Array,
    profiles: Array,
    columns: dict[str, Any],
) -> Clustering:
    """`labels` are from 0, with -1 for a gene that is set aside. `columns` follow them."""
    table = {"gene": pd.Series(genes, dtype=str), "row": np.arange(len(genes))}
    names = ["cluster"]
    taken = {"", *names}
    for name in conditions:
        while name in taken:
            name += "_"
        names.append(name)
        taken.add(name)
    shapes = dict(zip(names, [np.arange(1, len(profiles) + 1), *profiles.T], strict=True))
    return Clustering(
        pd.DataFrame(table | {"cluster": cluster_numbers(labels)} | columns), pd.DataFrame(shapes)
    )


def cluster_numbers(labels: Array) -> pd.arrays.IntegerArray:
    return pd.arrays.IntegerArray(labels.astype(np.int64) + 1, labels < 0)
