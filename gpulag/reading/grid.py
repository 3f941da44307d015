"""Rows and named columns, whether they come from text or from memory."""

import re
from abc import ABC, abstractmethod
from collections.abc import Collection
from functools import cached_property

import pandas as pd

from gpulag.errors import InputError
from gpulag_backends import Array

_NAME_HEADING = re.compile(r"(gene|probe|column|sample)?[ ._]?(id|name)?(?<=.)", re.IGNORECASE)


class Grid(ABC):
    """Columns go by position. The index of what is returned is the line, or row, in the source."""

    name: str
    header: list[str]

    @abstractmethod
    def text(self, columns: list[int], rows: int | None = None) -> pd.DataFrame:
        """Some columns as stripped text, for all rows or the first few."""

    @abstractmethod
    def read(self, labels: list[int], numbers: list[int]) -> tuple[pd.DataFrame, Array]:
        """In one pass: `labels` as text, perhaps padded; and `numbers` as floats."""

    def name_column(self, reserved: Collection[int]) -> int:
        """The column that names the rows: the first, unless R or pandas put row numbers there."""
        if self.header[0] or len(self.header) < 2 or 1 in reserved:
            return 0
        cells = [cell for cell in self.text([0])[0] if cell]
        if _NAME_HEADING.fullmatch(self.header[1]):  # then filtering may have left gaps
            return int(all(cell.isdigit() for cell in cells))
        return int(any(cells == [str(base + n) for n in range(len(cells))] for base in (0, 1)))

    def find(self, column: str) -> int | None:
        return self._finder.find(column)

    @cached_property
    def _finder(self) -> "Finder":
        return Finder(self.name, self.header)


class Finder:
    """Finds columns by name. An exact match wins over one that ignores case."""

    def __init__(self, file: str, header: list[str]) -> None:
        self.file = file
        self.exact: dict[str, list[int]] = {}
        self.folded: dict[str, list[int]] = {}
        for at, name in enumerate(header):
            self.exact.setdefault(name, []).append(at)
            self.folded.setdefault(name.casefold(), []).append(at)

    def find(self, column: str) -> int | None:
        matches = self.exact.get(column) or self.folded.get(column.casefold(), [])
        if len(matches) > 1:
            raise InputError(f"{self.file} has {len(matches)} columns named {column!r}")
        return matches[0] if matches else None
