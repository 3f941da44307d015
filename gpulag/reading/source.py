"""A table of genes × columns, with whatever its format says about those columns."""

from typing import NamedTuple

import pandas as pd

from gpulag.reading.grid import Grid


class Source(NamedTuple):
    grid: Grid
    first_data: int | None = None
    """The position of the first column of values, if the format says."""
    annotations: pd.DataFrame | None = None
    """A row for each column of values, as a design sheet would have."""
    titles: list[str] | None = None
    """For each column of values, a name that says more than its heading."""
    numbers_are_replicates: bool = False
    notes: tuple[str, ...] = ()
