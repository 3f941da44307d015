"""Tables as TSV files that a spreadsheet shows as text, and that read back exactly."""

import re
from collections.abc import Mapping
from functools import partial
from io import BytesIO
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import orjson
import pandas as pd

from gpulag.results.folder import Writer, publish
from gpulag_backends import Array

# What a spreadsheet would run as a formula, and the apostrophe that guards it.
_NEEDS_GUARD = ("=", "+", "-", "@", "\t", "\r", "'")
_GUARDED_START = re.compile(f"\0 *[{re.escape(''.join(_NEEDS_GUARD))}]")
_NEEDS_QUOTES = frozenset('\t\r\n"')
_COMMAS_TO_TABS = bytes.maketrans(b",", b"\t")
_TEXT = "text"
_CELLS_AT_ONCE = 200_000
_DIGITS, _MOST_DECIMALS = 6, 15


def save_tables(
    folder: Path,
    tables: dict[str, pd.DataFrame],
    run: Mapping[str, Any],
    extras: dict[str, Writer],
    *,
    force: bool,
) -> None:
    """Write each table as <name>.tsv, beside a record that also holds its columns' types."""
    files: dict[str, Writer] = {
        f"{name}.tsv": partial(write_tsv, table) for name, table in tables.items()
    }
    columns = {name: column_types(table) for name, table in tables.items()}
    publish(folder, files | extras, {**run, "columns": columns}, force=force)


def column_types(table: pd.DataFrame) -> dict[str, str]:
    is_number = pd.api.types.is_numeric_dtype
    return {
        str(name): str(dtype) if is_number(dtype) else _TEXT for name, dtype in table.dtypes.items()
    }


def write_tsv(table: pd.DataFrame, path: Path) -> None:
    types = column_types(table)
    with path.open("w", encoding="utf-8", newline="") as file:
        file.write("\t".join(map(_cell, types)) + "\n")
        step = 1 + _CELLS_AT_ONCE // max(1, len(types))
        for start in range(0, len(table) if types else 0, step):
            rows = table.iloc[start : start + step]
            columns = []
            for is_plain, names in groupby(types, partial(_is_finite_float, rows)):
                if is_plain:
                    columns.append(_number_lines(rows[list(names)].to_numpy()))
                    continue
                for name in names:
                    cells = _text_cells if types[name] == _TEXT else _number_cells
                    columns.append(cells(rows[name]))
            file.write("\n".join(map("\t".join, zip(*columns, strict=True))) + "\n")


def _is_finite_float(table: pd.DataFrame, name: str) -> bool:
    return table[name].dtype == np.float64 and not np.isinf(table[name]).any()


def write_matrix(names: pd.Series, headings: list[str], values: Array, path: Path) -> None:
    """A row for each name. Rounded, since exact digits take several times the time and room."""
    with path.open("w", encoding="utf-8", newline="") as file:
        file.write("\t".join(map(_cell, [str(names.name), *headings])) + "\n")
        step = 1 + _CELLS_AT_ONCE // len(headings)
        for start in range(0, len(values), step):
            rows = slice(start, start + step)
            lines = zip(
                _text_cells(names.iloc[rows]), _number_lines(_rounded(values[rows])), strict=True
            )
            file.write("\n".join(map("\t".join, lines)) + "\n")


def _rounded(values: Array) -> Array:
    """Each row keeps `_DIGITS` digits of its range or, if it has none, of its level."""
    highest, lowest = np.fmax.reduce(values, axis=1), np.fmin.reduce(values, axis=1)
    sizes = np.where(highest > lowest, highest / 2 - lowest / 2, np.abs(highest))
    decimals = np.maximum(_DIGITS - 1 - np.floor(np.log10(np.where(sizes > 0, sizes, 1))), 1)
    rounded = values.copy()
    is_short = (decimals <= _MOST_DECIMALS) & ~(np.fmax(highest, -lowest) > 10**_MOST_DECIMALS)
    scales = 10 ** decimals[is_short, None]
    rounded[is_short] = np.rint(values[is_short] * scales) / scales
    return rounded


def _number_lines(numbers: Array) -> list[str]:
    """Rows of finite numbers and NaN, as text that reads back exactly. `repr` is far slower."""
    text = orjson.dumps(np.ascontiguousarray(numbers), option=orjson.OPT_SERIALIZE_NUMPY)
    return text.translate(_COMMAS_TO_TABS, delete=b"null[").decode()[:-2].split("]\t")


def read_tsv(path: Path | BytesIO, types: dict[str, str]) -> pd.DataFrame:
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


def _number_cells(numbers: pd.Series) -> list[str]:
    is_present = numbers.notna().to_numpy()
    cells = list(map(repr, numbers[is_present].tolist()))
    if is_present.all():
        return cells
    with_gaps = np.full(len(numbers), "", dtype=object)
    with_gaps[is_present] = cells
    return list(with_gaps.tolist())


def _text_cells(labels: pd.Series) -> list[str]:
    texts = list(map(str, labels.astype(object).tolist()))
    # Most columns need no guard or quote, which one search of all their text shows.
    joined = "\0".join(["", *texts])
    if _GUARDED_START.search(joined) or any(mark in joined for mark in _NEEDS_QUOTES):
        cells = {text: _cell(text) for text in set(texts)}
        return list(map(cells.__getitem__, texts))
    return texts


def _cell(text: str) -> str:
    if text.lstrip(" ").startswith(_NEEDS_GUARD):
        text = f"'{text}"
    # The csv module would leave a lone carriage return unquoted, and so split the row.
    return text if _NEEDS_QUOTES.isdisjoint(text) else '"' + text.replace('"', '""') + '"'
