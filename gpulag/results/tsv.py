"""Tables as TSV files that a spreadsheet shows as text, and that read back exactly."""

import json
import re
from collections.abc import Mapping
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gpulag.results.folder import Writer, publish
from gpulag_backends import Array

# What a spreadsheet would run as a formula, and the apostrophe that guards it.
_NEEDS_GUARD = ("=", "+", "-", "@", "\t", "\r", "'")
_GUARDED_START = re.compile(f"\0 *[{re.escape(''.join(_NEEDS_GUARD))}]")
_NEEDS_QUOTES = frozenset('\t\r\n"')
_TEXT = "text"
_CELLS_AT_ONCE = 200_000
_DIGITS, _MOST_JSON_DECIMALS = 6, 15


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
            columns = [
                _text_cells(rows[name]) if kind == _TEXT else _number_cells(rows[name])
                for name, kind in types.items()
            ]
            file.write("\n".join(map("\t".join, zip(*columns, strict=True))) + "\n")


def write_matrix(names: pd.Series, headings: list[str], values: Array, path: Path) -> None:
    """A row for each name. Rounded, since exact digits take several times the time and room."""
    with path.open("w", encoding="utf-8", newline="") as file:
        file.write("\t".join(map(_cell, [str(names.name), *headings])) + "\n")
        step = 1 + _CELLS_AT_ONCE // len(headings)
        for start in range(0, len(values), step):
            rows = slice(start, start + step)
            lines = zip(_text_cells(names.iloc[rows]), _rounded_lines(values[rows]), strict=True)
            file.write("\n".join(map("\t".join, lines)) + "\n")


def _rounded_lines(values: Array) -> Array:
    """Each row keeps `_DIGITS` digits of its range or, if it has none, of its level."""
    highest, lowest = np.fmax.reduce(values, axis=1), np.fmin.reduce(values, axis=1)
    sizes = np.where(highest > lowest, highest / 2 - lowest / 2, np.abs(highest))
    decimals = np.maximum(_DIGITS - 1 - np.floor(np.log10(np.where(sizes > 0, sizes, 1))), 1)
    lines = np.empty(len(values), dtype=object)
    for count in np.unique(decimals):
        rows = values[decimals == count]
        if count > _MOST_JSON_DECIMALS or (np.abs(rows) > 10**_MOST_JSON_DECIMALS).any():
            text = json.dumps(rows.tolist(), separators=(",", ":")).replace("NaN", "")
        else:  # the fastest way that pandas has to turn numbers into text
            text = pd.DataFrame(rows).to_json(orient="values", double_precision=int(count))
        lines[decimals == count] = text[2:-2].replace("null", "").replace(",", "\t").split("]\t[")
    return lines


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
