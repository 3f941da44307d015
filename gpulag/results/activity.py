"""How active each cluster is in each column of a table."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from gpulag.cube import Cube
from gpulag.results.record import RunRecord
from gpulag.results.tsv import save_tables
from gpulag.stats.means import mean_of_present
from gpulag.wording import counted


def activity_table(members: pd.DataFrame, numbers: pd.Series, cube: Cube) -> pd.DataFrame:
    """For the clusters in `numbers`, from the columns `cluster`, `row`, `loading` and `share`.

    A member is taken to lie `loading * activity` above its own mean, and the activity is fitted by
    least squares. With loadings of 1 and -1, that is a mean with some members upside down.
    """
    rows, at = np.unique(members.row.to_numpy(np.int64), return_inverse=True)
    values = cube.columns[rows] - mean_of_present(cube.columns[rows], axis=1, keepdims=True)
    present = ~np.isnan(values)
    values[~present] = 0
    loadings, shares = members.loading.to_numpy(float), members.share.to_numpy(float)
    positions = members.groupby("cluster").indices
    activity = np.full((len(numbers), values.shape[1]), np.nan)
    for line, number in zip(activity, numbers, strict=True):
        own = positions.get(number, at[:0])
        weights = shares[own] * loadings[own]
        total = (weights * loadings[own]) @ present[at[own]]
        np.divide(weights @ values[at[own]], total, out=line, where=total > 0)

    sample, time = np.divmod(cube.slots, len(cube.times))
    times = (
        np.array(cube.times)[time] if cube.time_labels is None else cube.time_labels[sample, time]
    )
    column = np.tile(np.arange(len(cube.slots)), len(numbers))
    return pd.DataFrame(
        {
            numbers.name: np.repeat(numbers.to_numpy(np.int64), len(cube.slots)),
            "column": pd.Series(cube.column_names, dtype=str).array[column],
            "activity": activity.ravel(),
            "sample": pd.Series(cube.samples, dtype=str).array[sample[column]],
            "time": pd.Series(times, dtype=str).array[column],
        }
    )


def activity_name(kind: str) -> str:
    """The table for a kind of cluster: `activity`, or `tight_activity`."""
    return kind.replace("cluster", "activity")


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Activity:
    """What `apply` returns: a saved result's clusters, measured in other data."""

    activity: pd.DataFrame
    """One row for each cluster and column, as in activity.tsv."""
    clusters: pd.DataFrame
    """For each cluster, how many of its genes the data has."""
    tight_activity: pd.DataFrame | None = None
    tight_clusters: pd.DataFrame | None = None
    run: RunRecord

    def tables(self) -> dict[str, pd.DataFrame]:
        return {name: each for name, each in vars(self).items() if isinstance(each, pd.DataFrame)}

    def summary(self) -> str:
        """The genes that were matched, and where each cluster is most and least active."""
        measured = self.activity.dropna(subset="activity").set_index("column")
        by_cluster = measured.groupby("cluster").activity
        extremes = {"highest": by_cluster.idxmax(), "lowest": by_cluster.idxmin()}
        extremes["range"] = by_cluster.max() - by_cluster.min()
        table = self.clusters.join(pd.DataFrame(extremes), on="cluster")
        clusters, columns = counted(len(table), "cluster"), self.activity.column.nunique()
        shown = table.to_string(index=False, float_format="{:.3g}".format, max_rows=30, na_rep="")
        return f"The activity of {clusters} in {counted(columns, 'column')}.\n\n{shown}"

    def save(self, folder: str | PathLike[str], *, force: bool = False) -> None:
        """Write the folder, whole or not at all. `force` replaces an earlier result."""
        save_tables(Path(folder), self.tables(), self.run, {}, force=force)

    def __repr__(self) -> str:
        return self.summary()
