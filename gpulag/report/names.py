"""What each gene is called: by its ID, and by its symbol where the input has a column of them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import pandas as pd

from gpulag.preparation.measured import Measured
from gpulag_backends import Array

_LONGEST_SYMBOL, _CELLS_TO_JUDGE = 15, 2000


@dataclass(frozen=True, eq=False)
class GeneNames:
    table: pd.DataFrame
    """By row of the input: the name, and then any columns of text."""

    @classmethod
    def of(cls, measured: Measured | None, by_gene: pd.DataFrame, annotations: list[str]) -> Self:
        """All the input's genes or, without the values, those in the result's table `by_gene`."""
        if measured is None:
            return cls(by_gene.drop_duplicates("row").set_index("row")[["gene", *annotations]])
        cube = measured.cube
        table = pd.DataFrame({"gene": cube.genes})
        if cube.annotations is not None:
            texts = cube.annotations.fillna("").astype(str).set_axis(table.index)
            table = pd.concat([table, texts], axis=1)
        return cls(table)

    @cached_property
    def symbol_column(self) -> int | None:
        """The position of the first text that is mostly short, distinct words."""
        if self.table.shape[1] == 1:
            return None
        # Tools often repeat the ID of a gene that has no symbol, with or without its version.
        ids = self.table.iloc[:, 0]
        bare = ids.str.replace(r"\.\d+$", "", regex=True)
        for at in range(1, self.table.shape[1]):
            cells = self.table.iloc[:, at]
            cells = cells[(cells != "") & (cells != ids) & (cells != bare)].head(_CELLS_TO_JUDGE)
            is_word = cells.str.fullmatch(rf"(?=.*[^\W\d])[^\s;]{{1,{_LONGEST_SYMBOL}}}")
            if len(cells) and cells[is_word].nunique() > len(cells) / 2:
                return at
        return None

    def shown(self, rows: Array) -> list[str]:
        """Symbols where there are any."""
        genes = self.table.loc[rows]
        symbols = genes.iloc[:, self.symbol_column or 0]
        return list(symbols.where(symbols != "", genes.iloc[:, 0]))

    def positions(self, rows: Array) -> Array:
        return self.table.index.get_indexer(pd.Index(rows))
