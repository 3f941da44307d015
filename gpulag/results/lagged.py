"""Time-lagged clusters as tables."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from gpulag.cube import Cube
from gpulag.results.base import Tables
from gpulag.wording import counted
from gpulag_backends import Array

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from gpulag.report.groups import Family


@dataclass(frozen=True, eq=False, repr=False)
class Result(Tables):
    """What `mine` and `find_modules` have in common with a simulation's truth."""

    clusters: pd.DataFrame
    """One row for each cluster, as in clusters.tsv."""
    members: pd.DataFrame
    """One row for each gene of each cluster, as in members.tsv."""
    profiles: pd.DataFrame | None = None
    """From `find_modules`: each module's template, as in profiles.tsv."""

    gene_table = "members"

    def findings(self) -> list[str]:
        if self.clusters.empty:
            return [f"No {self.noun}s."]
        genes = counted(self.members["row"].nunique(), "gene")
        return [f"{counted(len(self.clusters), self.noun)}, with {genes} in all."]

    def figure(self, cluster: int = 1) -> "Figure":
        """One cluster on a page: its curves, as measured and aligned, and its heat map."""
        from gpulag.report.figures.lagged import draw_cluster

        scene, (group,) = self._to_draw([cluster])
        return draw_cluster(scene, group)

    def _families(self) -> "list[Family]":
        from gpulag.report.groups import Family

        samples = [split_samples(each) for each in self.clusters.samples]
        family = Family(
            self.noun,
            self.clusters.assign(samples=[", ".join(each) for each in samples]),
            self.members,
            self.enrichment,
            is_signed=True,
            samples=samples,
            templates=self.profiles,
            comparisons=self.tables().get("samples"),
        )
        return [family]

    def _for_varm(self, genes: pd.Index) -> Any:
        from scipy.sparse import csr_matrix

        cells = self.members.row.to_numpy(), self.members.cluster.to_numpy() - 1
        shape = len(genes), len(self.clusters)
        return csr_matrix((np.ones(len(self.members), dtype=bool), cells), shape)


def split_samples(joined: str) -> list[str]:
    """The names in a cell of the column `samples`."""
    names = re.findall(r"(?:^|;)((?:\\.|[^;\\])*)", joined, re.DOTALL)
    return [re.sub(r"\\(.)", r"\1", name) for name in names]


class Placement(NamedTuple):
    """Where a cluster lies in a cube."""

    rows: Array
    starts: Array
    samples: tuple[int, ...]
    length: int


def tabulate(cube: Cube, placements: Sequence[Placement], scale: Array, shift: Array) -> Result:
    """The tables that every kind of lagged cluster has. `scale` and `shift` are per member."""
    sizes = np.array([len(each.rows) for each in placements], dtype=np.int64)
    numbers = np.arange(1, len(placements) + 1)
    names = [name.replace("\\", "\\\\").replace(";", "\\;") for name in cube.samples]
    clusters = {
        "cluster": numbers,
        "n_genes": sizes,
        "n_samples": np.array([len(each.samples) for each in placements], dtype=np.int64),
        "length": np.array([each.length for each in placements], dtype=np.int64),
        "samples": pd.Series(
            [";".join(names[at] for at in each.samples) for each in placements], dtype=str
        ),
    }
    rows = np.concatenate([np.arange(0), *(each.rows for each in placements)])
    starts = np.concatenate([np.arange(0), *(each.starts for each in placements)])
    members = {
        "cluster": np.repeat(numbers, sizes),
        "gene": pd.Series(cube.genes, dtype=str).array[rows],
        "row": rows,
        "start": starts,
        "start_time": _start_times(cube, placements, starts),
        "lag": starts - np.repeat(np.minimum.reduceat(starts, np.cumsum(sizes) - sizes), sizes),
        "scale": scale,
        "shift": shift,
    }
    return Result(pd.DataFrame(clusters), pd.DataFrame(members))


def _start_times(cube: Cube, placements: Sequence[Placement], starts: Array) -> Array:
    """Numbers if every time is one, else text. Real times that differ by sample are joined."""
    if cube.time_labels is None:
        times = pd.Series(cube.times, dtype=str)
        numbers = pd.to_numeric(times, errors="coerce")
        return (times if numbers.isna().any() else numbers).array[starts]
    shown = []
    for each in placements:
        by_time = cube.time_labels[list(each.samples)].T
        joined = [labels[0] if len(set(labels)) == 1 else ";".join(labels) for labels in by_time]
        shown += [joined[start] for start in each.starts]
    return pd.Series(shown, dtype=str).array
