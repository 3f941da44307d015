"""A DataFrame as a grid."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from gpulag.limits import MOST_COLUMNS, require_at_most
from gpulag.reading.decoding import cell_text
from gpulag.reading.grid import NAME_HEADING, Cells, Grid, Labels
from gpulag.reading.numbers import numbers_from_text


@dataclass(frozen=True, eq=False)
class Frame(Grid):
    name: str
    header: list[str]
    table: pd.DataFrame
    first_line: int = 1

    @classmethod
    def of(cls, name: str, table: pd.DataFrame) -> Self:
        """The index becomes the first columns, unless it only counts rows that a column names."""
        require_at_most("gpulag", table.shape[1], MOST_COLUMNS, "columns")
        levels = (each if isinstance(each, tuple) else [each] for each in table.columns)
        table = table.set_axis(["_".join(map(cell_text, each)).strip() for each in levels], axis=1)
        index, is_text = table.index, not all(map(pd.api.types.is_numeric_dtype, table.dtypes[:1]))
        is_counter = not index.name and index.dtype.kind == "i" and index.is_monotonic_increasing
        if not is_counter or not (is_text or any(map(NAME_HEADING.fullmatch, table.columns))):
            names = [str(each or "gene") for each in index.names]
            table = table.reset_index(names=names, allow_duplicates=True)
        cells = table.set_axis(range(table.shape[1]), axis=1).set_axis(range(1, len(table) + 1))
        return cls(name, list(table.columns), cells)

    def first_rows(self, most: int) -> list[list[str]]:
        rows = self.table[:most].to_numpy(object)
        return [[cell_text(cell).strip() for cell in row] for row in rows]

    def text(self, columns: list[int]) -> pd.DataFrame:
        return self.table[columns].astype(object).map(lambda cell: cell_text(cell).strip())

    def read(self, labels: list[int], numbers: list[int], threads: int | None) -> Cells:
        coded = (Labels.of(self.table[at].astype(object)) for at in labels)
        names = [Labels(codes, np.array([*map(cell_text, each)], object)) for codes, each in coded]
        cells = self.table[numbers]
        if all(each.kind in "iuf" for each in cells.dtypes):
            return names, np.ascontiguousarray(cells.to_numpy(np.float64, na_value=np.nan))
        return names, numbers_from_text(self.name, self.header, self.text(numbers))
