"""A partition of the genes as tables: what `cluster` returns."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from gpulag.cube import Cube
from gpulag.errors import ParameterError
from gpulag.results.measured import Measured, measure_again
from gpulag.results.tables import FORMAT, Tables
from gpulag.wording import counted
from gpulag_backends import Array

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FIRM_MARGIN = 6
"""Odds of 20 to 1, since a margin is twice the log of a likelihood ratio."""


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
    enrichment: pd.DataFrame | None = None
    """With gene sets: as in enrichment.tsv."""
    measured: Measured | None = None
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
        if "choice_of_k" in self.run:
            lines.append(self.run["choice_of_k"]["explanation"])
        reasons = self.genes.note[self.genes.cluster.isna()].value_counts()
        return lines + [
            f"Set aside {counted(count, 'gene')}: {why}." for why, count in reasons.items()
        ]

    def with_data(self, cube: Cube) -> Self:
        """A loaded result, joined again to its data so that the members can be drawn."""
        rows = np.flatnonzero(self.genes.cluster.notna())
        return replace(self, measured=measure_again(cube, self.run, self.genes, rows))

    def figure(self, clusters: int | Iterable[int] | None = None) -> "Figure":
        """A panel for each of these clusters, or for all: its profile over some of its members."""
        from gpulag.report.profiles import draw_profiles

        known = self.profiles.cluster.tolist()
        numbers = (
            known
            if clusters is None
            else list(clusters)
            if isinstance(clusters, Iterable)
            else [clusters]
        )
        if not numbers or not set(numbers) <= set(known):
            raise ParameterError(f"the clusters go from 1 to {len(known)}")
        return draw_profiles(self, numbers)

    def gap_figure(self) -> "Figure":
        from gpulag.report.profiles import draw_gap

        if self.gap is None:
            raise ParameterError("there is no gap curve, since `k` was given")
        return draw_gap(self.gap, self.run["choice_of_k"]["k"])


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
