"""Tables as TSV files that a spreadsheet shows as text, and that read back exactly."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

# What a spreadsheet would run as a formula, and the apostrophe that guards it.
_NEEDS_GUARD = ("=", "+", "-", "@", "\t", "\r", "'")
_TEXT = "text"


def column_types(table: pd.DataFrame) -> dict[str, str]:
    is_number = pd.api.types.is_numeric_dtype
    return {
        str(name): str(dtype) if is_number(dtype) else _TEXT for name, dtype in table.dtypes.items()
    }


def write_tsv(table: pd.DataFrame, path: Path) -> None:
    types = column_types(table)
    columns = [
        _text_cells(table[name]) if types[name] == _TEXT else _number_cells(table[name])
        for name in types
    ]
    with path.open("w", encoding="utf-8", newline="") as file:
        file.write("\t".join(map(_cell, types)) + "\n")
        file.writelines("\t".join(row) + "\n" for row in zip(*columns, strict=True))


def read_tsv(path: Path, types: dict[str, str]) -> pd.DataFrame:
    # Floats are converted by Python, since pandas 2 can be off in the last digit.
    table = pd.read_csv(path, sep="\t", dtype=object, na_filter=False)
    table = table.rename(columns=lambda name: name.removeprefix("'"))
    for name, kind in types.items():
        cells = table[name]
        if kind == _TEXT:
            table[name] = cells.astype(str).str.removeprefix("'")
        elif kind == "bool":
            table[name] = cells == "True"
        elif kind == "int64":
            table[name] = cells.astype(np.int64)
        else:
            numbers = cells.where(cells != "", "nan").astype(np.float64)
            table[name] = numbers.astype(pd.api.types.pandas_dtype(kind))
    return table


def _number_cells(numbers: pd.Series) -> Iterator[str]:
    return map(str, numbers.astype(object).where(numbers.notna(), "").tolist())


def _text_cells(labels: pd.Series) -> Iterator[str]:
    cells = {label: _cell(str(label)) for label in labels.unique()}
    return map(cells.__getitem__, labels.tolist())


def _cell(text: str) -> str:
    if text.lstrip(" ").startswith(_NEEDS_GUARD):
        text = f"'{text}"
    # The csv module would leave a lone carriage return unquoted, and so split the row.
    return '"' + text.replace('"', '""') + '"' if re.search(r'[\t\r\n"]', text) else text
