"""A DataFrame as a grid."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from gpulag.reading.decoding import cell_text
from gpulag.reading.grid import Grid
from gpulag.reading.numbers import numbers_from_text
from gpulag_backends import Array


@dataclass(frozen=True, eq=False)
class Frame(Grid):
    name: str
    header: list[str]
    table: pd.DataFrame

    @classmethod
    def of(cls, name: str, table: pd.DataFrame) -> Self:
        """The index becomes the first columns, unless it only counts rows that a column names."""
        table = table.set_axis([_heading(each) for each in table.columns], axis=1)
        is_named = table.shape[1] > 0 and not pd.api.types.is_numeric_dtype(table.dtypes.iloc[0])
        is_counter = table.index.name is None and table.index.dtype.kind == "i"
        if not (is_counter and (is_named or "gene" in map(str.casefold, table.columns))):
            names = [str(each or "gene") for each in table.index.names]
            table = table.reset_index(names=names, allow_duplicates=True)
        cells = table.set_axis(range(table.shape[1]), axis=1).set_axis(range(1, len(table) + 1))
        return cls(name, list(table.columns), cells)

    def text(self, columns: list[int], rows: int | None = None) -> pd.DataFrame:
        return (
            self.table[columns][:rows].astype(object).map(cell_text).astype(object).map(str.strip)
        )

    def read(self, labels: list[int], numbers: list[int]) -> tuple[pd.DataFrame, Array]:
        names = {}
        for at in labels:
            codes, distinct = pd.factorize(self.table[at], use_na_sentinel=False)
            texts = pd.Series([cell_text(each) for each in distinct], dtype=object)
            names[at] = texts.iloc[codes].set_axis(self.table.index)
        cells = self.table[numbers]
        if all(each.kind in "iuf" for each in cells.dtypes):
            return pd.DataFrame(names), np.ascontiguousarray(
                cells.to_numpy(np.float64, na_value=np.nan)
            )
        return pd.DataFrame(names), numbers_from_text(self.name, self.header, self.text(numbers))


def _heading(column: object) -> str:
    return "_".join(map(cell_text, column if isinstance(column, tuple) else [column])).strip()
