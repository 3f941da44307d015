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
    if not all(map(_could_be_count, top)) or all("." in cell for cell in top):
        return
    has_point = any("." in cell for cell in top) or _has_fractions(values)
    if not has_point or not _looks_like_counts(values, values == np.trunc(values), separator):
        return
    text = grid.text(columns)
    codes, spellings = pd.factorize(text.to_numpy().ravel())
    if not all(map(_could_be_count, spellings)):
        return
    grouped = np.array([bool(_GROUPED.fullmatch(each)) for each in spellings])[codes]
    grouped = grouped.reshape(text.shape)
    if not _looks_like_counts(values, ~grouped, separator):  # 1.000 is not written as a count
        return
    # A spreadsheet formats by column, and one that has 2311 in it does not group thousands.
    grouped &= ~(np.abs(values) >= 1000).any(axis=0)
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


def _looks_like_counts(values: Array, is_whole: Array, separator: str) -> bool:
    parts = slice(_ROWS_TO_SCREEN), slice(None)
    return any(_has_many_whole(values[rows], is_whole[rows], separator == ";") for rows in parts)


def _has_many_whole(values: Array, is_whole: Array, has_semicolons: bool) -> bool:
    """Zeros, a floor or a cap occur in any data, so they count only between semicolons."""
    present = np.isfinite(values) & ((values != 0) | has_semicolons)
    whole = values[present & is_whole]
    share, distinct = len(whole) / max(1, int(present.sum())), len(pd.unique(whole))
    if share > _USUAL_SHARE_WHOLE and (has_semicolons or distinct == len(whole)):
        return True
    return bool(share > _LEAST_SHARE_WHOLE and distinct >= _FEWEST_DISTINCT_WHOLE)
