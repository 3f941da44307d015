"""Counts such as 1.046, whose thousands separator reads just as well as a decimal point."""

import re

import numpy as np
import pandas as pd

from gpulag.errors import InputError
from gpulag.reading.grid import Grid
from gpulag.reading.numbers import MISSING
from gpulag_backends import Array

_GROUPED = re.compile(r"[+−-]?[1-9]\d{0,2}\.\d{3}")
_WHOLE = re.compile(r"[+−-]?(\d+|(?i:inf))")
_ROWS_TO_SCREEN = 200
_USUAL_SHARE_WHOLE = 0.2
# Of values that are rounded to three decimals, a thousandth are whole.
_LEAST_SHARE_WHOLE = 0.02
_FEWEST_DISTINCT_WHOLE = 5
# Commas between cells speak for a decimal point, so it takes many such numbers to doubt it.
_FEWEST_GROUPED_BETWEEN_COMMAS = 50


def require_no_thousands_points(
    grid: Grid, separator: str, columns: list[int], values: Array
) -> None:
    """Refuse `values` if each point in them could group thousands, and they look like counts."""
    top = set().union(*(grid.top[at] for at in columns)) - MISSING
    if not all(map(_could_be_count, top)):
        return
    has_point = any("." in cell for cell in top) or _has_fractions(values)
    parts = values[:_ROWS_TO_SCREEN], values
    if not has_point or not any(_has_many_whole(each, separator) for each in parts):
        return
    text = grid.text(columns)
    codes, spellings = pd.factorize(text.to_numpy().ravel())
    if not all(map(_could_be_count, spellings)):
        return
    grouped = np.array([bool(_GROUPED.fullmatch(each)) for each in spellings])[codes]
    # A spreadsheet formats by column, and one that has 2311 in it does not group thousands.
    grouped = grouped.reshape(text.shape) & ~(np.abs(values) >= 1000).any(axis=0)
    if grouped.sum() >= (_FEWEST_GROUPED_BETWEEN_COMMAS if separator == "," else 1):
        row, column = divmod(int(np.argmax(grouped)), len(columns))
        cell = text.to_numpy()[row, column]
        raise InputError(
            f"{grid.name}, line {text.index[row]}, column {grid.header[columns[column]]!r}: "
            f"{cell!r} could hold a decimal point or a thousands separator. Save the file "
            f"without thousands separators or, if it is a decimal, write it as {cell}0."
        )


def _could_be_count(cell: str) -> bool:
    return bool(_WHOLE.fullmatch(cell) or _GROUPED.fullmatch(cell)) or cell in MISSING


def _has_fractions(values: Array) -> bool:
    return bool((np.floor(values) < values).any())


def _has_many_whole(values: Array, separator: str) -> bool:
    """Zeros are whole in any data. They count only between semicolons, which go with 1.046."""
    present = values[np.isfinite(values) & ((values != 0) | (separator == ";"))]
    whole = present[present == np.trunc(present)]
    return len(whole) > _USUAL_SHARE_WHOLE * len(present) or (
        len(whole) > _LEAST_SHARE_WHOLE * len(present)
        and len(pd.unique(whole)) >= _FEWEST_DISTINCT_WHOLE
    )
