"""Time-lagged clusters as tables."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gpulag.cube import Cube
from gpulag.storage.tables import FORMAT, Tables
from gpulag.summary import summarise
from gpulag_backends import Array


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

    def summary(self) -> str:
        """A few lines on the largest clusters or, if there are none, on why not."""
        return summarise(self.clusters, self.members, self.run)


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
