"""Delimited text, split into cells."""

import csv
import io
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, Self

import numpy as np
import pandas as pd

from gpulag.errors import InputError
from gpulag.reading.decoding import Text
from gpulag.reading.grid import Cells, Grid, Labels, stripped
from gpulag.reading.layout import find_header, regular_body, split_cells
from gpulag.reading.numbers import MISSING, could_be_count, numbers_from_text, require_no_thousands
from gpulag_backends import NumpyBackend

_SURELY_DECIMAL_COMMA = re.compile(r"[+-]?(0,\d+|\d+,(\d\d?|\d{4,}))([eE][+-]?\d+)?")
_BYTES_IN_PART = 8 << 20
# From this many columns, a table costs more in its cells than in its lines.
_WIDE = 16
# pandas would look a type's name up again for every column.
_TEXT, _FLOAT = np.dtype(object), np.dtype(np.float64)


@dataclass(frozen=True)
class Delimited(Grid):
    name: str
    separator: str
    first_line: int
    is_from_cells: bool
    header: list[str]
    content: bytes
    """The header's line, or a stand-in for it, and the rows."""
    n_lines: int
    is_regular: bool
    """Whether each line is known to be one row."""

    @classmethod
    def of(cls, texts: list[Text], expected: Collection[str]) -> Self:
        """The first of `texts` whose header holds most of the `expected` names, in any case."""
        try:
            headers = [find_header(text, expected) for text in texts]
            scores = [(h.matches, h.separator == "\t", len(h.cells) > 2) for h in headers]
            text, found = texts[best := scores.index(max(scores))], headers[best]
            body = regular_body(text, found)
            grid = cls(text.name, found.separator, found.line + 1, text.is_from_cells, *body)
            _ = grid.top  # split here, where a failure is explained
        except csv.Error as error:
            fault = f"cannot be split into cells (is a quote left open?): {error}"
            raise InputError(f"{texts[0].name} {fault}") from error
        return grid

    def first_rows(self, most: int) -> list[list[str]]:
        lines = map(bytes.decode, io.BytesIO(self.content))
        return list(islice(split_cells(lines, self.separator), 1, 1 + most))

    def text(self, columns: list[int]) -> pd.DataFrame:
        cells = self._cells(columns, dtype=_TEXT, na_filter=False)[columns]
        return pd.DataFrame(stripped(cells.to_numpy()), cells.index, cells.columns, dtype=object)

    def read(self, labels: list[int], numbers: list[int], threads: int | None) -> Cells:
        types = dict.fromkeys(labels, _TEXT) | dict.fromkeys(numbers, _FLOAT)
        options: dict[str, Any] = {"dtype": types, "decimal": self._decimal(numbers)}
        # Looking each cell up among the words for a missing value is slow: wait until one is met.
        with_missing = {"na_filter": True, "na_values": dict.fromkeys(numbers, MISSING)}
        is_full = all(MISSING.isdisjoint(self.top[at]) for at in numbers)
        options |= {"na_filter": False} if is_full else with_missing

        def read_part(part: "Delimited") -> Cells:
            try:
                cells = part._cells(sorted(types), **options)
            except ValueError:
                options.update(with_missing)
                cells = part._cells(sorted(types), **options)
            return [Labels.of_parsed(cells[at]) for at in labels], cells[numbers].to_numpy()

        # Copying each part as it comes lets the next one reuse its memory.
        values, filled, names = np.empty((self.n_lines, len(numbers))), 0, []
        try:
            for part_names, part in NumpyBackend.open(threads).map(read_part, self._parts()):
                values[filled : filled + len(part)] = part
                filled += len(part)
                names.append(part_names)
        except ValueError:
            texts = self.text(labels)
            spelled = numbers_from_text(self.name, self.header, self.text(numbers))
            return [Labels.of(texts[at]) for at in labels], spelled
        values, top = values[:filled], set().union(*(self.top[at] for at in numbers))
        may_be_counts = not self.is_from_cells and all(map(could_be_count, top))
        may_be_counts = may_be_counts and not all("." in cell for cell in top - MISSING - {"0"})
        if may_be_counts and ("." in "".join(top - MISSING) or (np.floor(values) < values).any()):
            require_no_thousands(self.name, self.header, self.text(numbers))
        return list(map(Labels.join, zip(*names, strict=True))), values

    def _parts(self) -> Iterator["Delimited"]:
        """Pieces for the threads, each under the header."""
        content, start = self.content, self.content.find(b"\n") + 1
        if len(content) <= _BYTES_IN_PART or not self.is_regular:
            yield self
            return
        top, view = content[:start], memoryview(content)
        while start < len(content):
            stop = content.find(b"\n", start + _BYTES_IN_PART) + 1 or len(content)
            yield replace(self, content=top + view[start:stop])
            start = stop

    def _decimal(self, columns: list[int]) -> str:
        if self.separator == "," or self.content.find(b",", self.content.find(b"\n")) < 0:
            return "."
        cells = (cell for at in columns for cell in self.top[at])
        return "," if any(map(_SURELY_DECIMAL_COMMA.fullmatch, cells)) else "."

    def _cells(self, columns: list[int], **options: Any) -> pd.DataFrame:
        try:
            cells: pd.DataFrame = pd.read_csv(
                io.BytesIO(self.content),
                sep=self.separator,
                header=0,
                names=range(len(self.header)),
                usecols=columns,
                index_col=False,
                skipinitialspace=b" " in self.content,  # without, pandas splits rows faster
                skip_blank_lines=False,
                keep_default_na=False,
                # Taken whole, a part of a long table makes each gene's name only once.
                low_memory=len(self.header) >= _WIDE or len(self.content) > 2 * _BYTES_IN_PART,
                **options,
            )
        except pd.errors.ParserError as error:
            raise InputError(f"{self.name} is not a table that can be read: {error}") from error
        cells.index += self.first_line
        return cells
