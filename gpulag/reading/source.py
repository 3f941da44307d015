"""A table of genes × columns, with whatever its format says about those columns."""

from collections.abc import Mapping
from typing import NamedTuple, Self

import pandas as pd

from gpulag.reading.frame import Frame
from gpulag.reading.grid import Grid


class Source(NamedTuple):
    grid: Grid
    columns: list[int] | None = None
    """Those of values, if the format says; and `naming` is that of the genes, if it is known."""
    naming: int | None = None
    annotations: pd.DataFrame | None = None
    """A row for each column of values, as a design sheet would have."""
    titles: list[str] | None = None
    """For each column of values, a name that says more than its heading."""
    own: Mapping[int, str] = {}
    """Columns that are known not to be data, each with the end of "Left out a column that"."""
    are_libraries: bool = False
    notes: tuple[str, ...] = ()

    @classmethod
    def of(
        cls, name: str, values: pd.DataFrame, sheet: pd.DataFrame, texts: pd.DataFrame | None = None
    ) -> Self:
        """From a table of values, with its design and perhaps text about its genes."""
        columns = list(range(1, values.shape[1] + 1))
        if texts is not None and texts.shape[1]:
            values = pd.concat([values, texts.set_axis(values.index)], axis=1)
        return cls(Frame.of(name, values), columns, 0, sheet)
