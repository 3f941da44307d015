"""Time-lagged clusters as tables."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd

from gpulag.cube import Cube
from gpulag.errors import InputError, ParameterError
from gpulag.preparation.measured import Measured
from gpulag.preparation.prepare import Prepared
from gpulag.preparation.steps import value_label
from gpulag.results.base import Tables
from gpulag.wording import counted
from gpulag_backends import Array

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from gpulag.report.page import Contents

_MOST_FIGURES = 6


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
    method: ClassVar[str] = ""
    """The analysis in a sentence."""

    def findings(self) -> list[str]:
        if self.clusters.empty:
            return [f"No {self.noun}s."]
        genes = counted(self.members["row"].nunique(), "gene")
        return [f"{counted(len(self.clusters), self.noun)}, with {genes} in all."]

    def with_values(self, prepared: Prepared) -> Self:
        cube, label = prepared.cube, value_label(prepared.steps)
        return replace(self, measured=Measured(cube, cube.values, prepared.rows, label))

    def figure(self, cluster: int = 1) -> "Figure":
        """One cluster's curves, heat map, leaders and slices, as in the report."""
        from gpulag.report.lagged import draw_cluster

        if cluster not in self.clusters.cluster.to_numpy():
            raise ParameterError(f"there is no {self.noun} {cluster!r}")
        if self.measured is None:
            raise InputError("a loaded result has no data to draw: use result.with_data(cube)")
        about = self.clusters.set_index("cluster").loc[cluster].to_dict()
        options = self.run["parameters"]
        return draw_cluster(
            f"{self.noun.capitalize()} {cluster}",
            self.members[self.members.cluster == cluster],
            split_samples(about["samples"]),
            int(about["length"]),
            self.measured,
            options.get("time_label") or options.get("time") or "time",
        )

    def _report_contents(self) -> "Contents":
        from gpulag.report.page import Contents, on_figures_left_out

        figures, note = {}, "This result was saved without its data, so it has no figures."
        if self.measured is not None:
            numbers = self.clusters.cluster[:_MOST_FIGURES]
            figures = {f"cluster-{number}": self.figure(number) for number in numbers}
            note = "A lag is a similarity in timing, not proof of regulation. "
            note += on_figures_left_out(len(self.clusters), _MOST_FIGURES)
        samples = [", ".join(split_samples(each)) for each in self.clusters.samples]
        genes = self.members.filter(["gene", "cluster", "lag", "start_time", "scale", "q_value"])
        return Contents(self.method, self.clusters.assign(samples=samples), genes, figures, note)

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
