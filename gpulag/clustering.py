"""A partition of the genes as tables: what `cluster` returns."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from gpulag.storage.tables import FORMAT, Tables
from gpulag.wording import counted
from gpulag_backends import Array

FIRM_MARGIN = 6
"""Odds of 20 to 1, since a margin is twice the log of a likelihood ratio."""

_SHOWN = 30


@dataclass(frozen=True, eq=False, repr=False)
class Clustering(Tables):
    genes: pd.DataFrame
    """One row for each gene of the input, as in genes.tsv."""
    profiles: pd.DataFrame
    """One row for each cluster, as in profiles.tsv."""
    gap: pd.DataFrame | None = None
    """One row for each k, as in gap.tsv, if k was chosen by the gap statistic."""
    run: dict[str, Any] = field(default_factory=lambda: {"format": FORMAT})
    """What was done, as in run.json."""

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

    def summary(self) -> str:
        """A few lines on the clusters, on how k was chosen, and on the genes set aside."""
        placed, clusters = int(self.genes.cluster.count()), self.clusters
        conditions = counted(self.profiles.shape[1] - 1, "condition")
        lines = [
            f"{counted(len(clusters), 'cluster')} of {counted(placed, 'gene')} in {conditions}."
        ]
        if "choice_of_k" in self.run:
            lines.append(self.run["choice_of_k"]["explanation"])
        reasons = self.genes.note[self.genes.cluster.isna()].value_counts()
        lines += [f"Set aside {counted(count, 'gene')}: {why}." for why, count in reasons.items()]
        table = clusters.head(_SHOWN).to_string(
            index=False, float_format="{:.2f}".format, max_colwidth=40
        )
        lines += ["", table]
        if len(clusters) > _SHOWN:
            lines.append(f"... and {len(clusters) - _SHOWN:,} more")
        return "\n".join(lines)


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
