"""Time-lagged clusters as tables, in memory and on disk."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gpulag.cube import Cube
from gpulag.errors import InputError
from gpulag.storage.folder import RECORD, Writer, publish
from gpulag.storage.tsv import column_types, read_tsv, write_tsv
from gpulag.summary import summarise
from gpulag_backends import Array

FORMAT = 1
_TABLES = ("clusters", "members")


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    clusters: pd.DataFrame
    """One row for each cluster, as in clusters.tsv."""
    members: pd.DataFrame
    """One row for each gene of each cluster, as in members.tsv."""
    run: dict[str, Any] = field(default_factory=lambda: {"format": FORMAT})
    """What was done, as in run.json."""

    def save(self, folder: str | PathLike[str], *, force: bool = False) -> None:
        """Write the folder, whole or not at all. `force` replaces an earlier result."""
        self.save_with(folder, {}, force=force)

    def save_with(
        self, folder: str | PathLike[str], extras: dict[str, Writer], *, force: bool
    ) -> None:
        files: dict[str, Writer] = {
            "clusters.tsv": lambda path: write_tsv(self.clusters, path),
            "members.tsv": lambda path: write_tsv(self.members, path),
        }
        columns = {name: column_types(getattr(self, name)) for name in _TABLES}
        publish(Path(folder), files | extras, self.run | {"columns": columns}, force=force)

    def summary(self) -> str:
        """A few lines on the largest clusters or, if there are none, on why not."""
        return summarise(self.clusters, self.members, self.run)

    def __repr__(self) -> str:
        return self.summary()


def load_result(folder: str | PathLike[str]) -> Result:
    """Read a folder that `Result.save` or a command wrote."""
    folder = Path(folder)
    try:
        run = json.loads((folder / RECORD).read_bytes())
        if (version := run["format"]) <= FORMAT:
            del run["files"]
            columns = run.pop("columns")
            clusters, members = (
                read_tsv(folder / f"{name}.tsv", columns[name]) for name in _TABLES
            )
            return Result(clusters, members, run)
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{folder} is not a readable gpulag result: {error}") from error
    raise InputError(f"{folder} has format {version}, newer than this gpulag reads: upgrade gpulag")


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
