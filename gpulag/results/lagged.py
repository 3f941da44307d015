"""Time-lagged clusters as tables."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
import pandas as pd

from gpulag.cube import Cube
from gpulag.errors import InputError, ParameterError
from gpulag.results.measured import Measured, measure_again
from gpulag.results.tables import FORMAT, Tables
from gpulag.wording import counted
from gpulag_backends import Array

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class Result(Tables):
    clusters: pd.DataFrame
    """One row for each cluster, as in clusters.tsv."""
    members: pd.DataFrame
    """One row for each gene of each cluster, as in members.tsv."""
    run: dict[str, Any] = field(default_factory=lambda: {"format": FORMAT})
    """What was done, as in run.json."""
    profiles: pd.DataFrame | None = None
    """From `find_modules`: each module's template, as in profiles.tsv."""
    enrichment: pd.DataFrame | None = None
    """With gene sets: as in enrichment.tsv."""
    measured: Measured | None = None

    def findings(self) -> list[str]:
        if self.clusters.empty:
            lines = [f"No {self.noun}s."]
        else:
            genes = counted(self.members["row"].nunique(), "gene")
            lines = [f"{counted(len(self.clusters), self.noun)}, with {genes} in all."]
        if self.run.get("exhaustive"):
            lines.append("The search was exhaustive.")
        elif "exhaustive" in self.run:
            lines.append("The search was not exhaustive: crowded parts were searched greedily.")
        return lines

    def with_data(self, cube: Cube) -> Self:
        """A loaded result, joined again to its data so that it can be drawn."""
        return replace(self, measured=measure_again(cube, self.run, self.members, None))

    def figure(self, cluster: int = 1) -> "Figure":
        """One cluster's curves, heat map, leaders and slices, as in the report."""
        from gpulag.report.lagged import draw_cluster

        if cluster not in self.clusters.cluster.to_numpy():
            raise ParameterError(f"there is no {self.noun} {cluster!r}")
        if self.measured is None:
            raise InputError("a loaded result has no data to draw: use result.with_data(cube)")
        return draw_cluster(self, cluster, self.measured)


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
