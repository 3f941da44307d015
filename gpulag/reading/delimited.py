"""Delimited text, split into cells."""

import csv
import io
import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from gpulag.errors import InputError
from gpulag.reading.decoding import Text, decode
from gpulag.reading.grid import Grid
from gpulag.reading.layout import find_header, regular_body
from gpulag.reading.numbers import MISSING, numbers_from_text
from gpulag_backends import Array

_SURELY_DECIMAL_COMMA = re.compile(r"[+-]?(0,\d+|\d+,(\d\d?|\d{4,}))([eE][+-]?\d+)?")
_ROWS_TO_JUDGE = 200


@dataclass(frozen=True)
class Delimited(Grid):
    name: str
    separator: str
    header: list[str]
    content: bytes
    """The header's line, or a stand-in for it, and the rows."""
    first_line: int
    """The line of the file that holds the first row, from 1."""

    @classmethod
    def parse(cls, name: str, content: bytes, expected: Collection[str]) -> Self:
        return cls.of(decode(name, content), expected)

    @classmethod
    def of(cls, texts: list[Text], expected: Collection[str]) -> Self:
        """The first of `texts` whose header holds most of the `expected` names, in any case."""
        try:
            headers = [find_header(text, expected) for text in texts]
            best = max(range(len(texts)), key=lambda at: headers[at].matches)
            text, found = texts[best], headers[best]
            header, content = regular_body(text, found)
        except csv.Error as error:
            raise InputError(
                f"{texts[0].name} cannot be split into cells (is a quote left open?): {error}"
            ) from error
        return cls(text.name, found.separator, header, content, found.line + 1)

    def text(self, columns: list[int], rows: int | None = None) -> pd.DataFrame:
        return self._cells(columns, dtype=object, na_filter=False, nrows=rows).map(str.strip)

    def read(self, labels: list[int], numbers: list[int]) -> tuple[pd.DataFrame, Array]:
        types = dict.fromkeys(labels, "object") | dict.fromkeys(numbers, "float64")
        options = {"dtype": types, "na_values": dict.fromkeys(numbers, MISSING)}
        try:
            cells = self._cells([*labels, *numbers], **options)
        except ValueError:
            try:
                cells = self._cells([*labels, *numbers], decimal=self._decimal(numbers), **options)
            except ValueError:
                names = self._cells(labels, dtype=object, na_filter=False)
                return names, numbers_from_text(self.name, self.header, self.text(numbers))
        return cells[labels], np.ascontiguousarray(cells[numbers].to_numpy())

    def _decimal(self, columns: list[int]) -> str:
        cells = self.text(columns, _ROWS_TO_JUDGE).to_numpy().ravel()
        if self.separator == "," or not any(map(_SURELY_DECIMAL_COMMA.fullmatch, cells)):
            raise ValueError("the first rows do not show a decimal comma")
        return ","

    def _cells(self, columns: list[int], **options: Any) -> pd.DataFrame:
        try:
            cells: pd.DataFrame = pd.read_csv(
                io.BytesIO(self.content),
                sep=self.separator,
                header=0,
                names=range(len(self.header)),
                usecols=columns,
                index_col=False,
                skipinitialspace=True,
                skip_blank_lines=False,
                keep_default_na=False,
                **options,
            )
        except pd.errors.ParserError as error:
            raise InputError(f"{self.name} is not a table that can be read: {error}") from error
        cells.index += self.first_line
        return cells[columns]
