"""Telling a column of numeric IDs, such as Entrez's, from one of values."""

import re

import numpy as np
import pandas as pd

from gpulag.reading.grid import Grid, is_heading_of_names
from gpulag.reading.numbers import MISSING, is_number, rough_numbers
from gpulag_backends import Array

_COLUMNS_TO_COMPARE = 12
_FEWEST_ROWS_TO_CORRELATE = 20
_FEWEST_ROWS_TO_SEEM_SORTED = 5
_SURE_CORRELATION = 0.7
_CORRELATION_SLACK = 0.3
_MOST_DEPTH_RATIO = 4


def holds_values(grid: Grid, column: int, data: list[int], *, surely: bool = False) -> bool:
    """Whether a column is like those of `data`, by its heading or its numbers.

    For `surely`, numbers of a similar size are not enough.
    """
    heading, others = grid.header[column], [at for at in data if at != column]
    if not others or is_heading_of_names(heading):
        return False
    cells = [cell for cell in grid.top[column] if cell not in MISSING]
    if not cells or not all(map(is_number, cells)):
        return False
    if _stem(heading) in {_stem(grid.header[at]) for at in others}:
        return True
    columns = [rough_numbers(grid.top[at]) for at in (column, *others[:_COLUMNS_TO_COMPARE])]
    table = pd.DataFrame(np.transpose(columns)).dropna(subset=[0]).dropna(axis=1, how="all")
    return table.shape[1] > 1 and _is_like_the_rest(table, surely)


def _stem(heading: str) -> str:
    return re.sub(r"[\W_]*\d+$", "", heading.casefold())


def _is_like_the_rest(table: pd.DataFrame, surely: bool) -> bool:
    first, rest = table[0].to_numpy(), table.drop(columns=0)
    if (first < 0).any() or np.mean(first == 0) > 0.5:
        return True
    steps = np.diff(first)
    is_numbering = (steps > 0).all() or (np.diff(np.sort(first)) == 1).all()
    if len(first) >= _FEWEST_ROWS_TO_SEEM_SORTED and is_numbering and _are_whole(first):
        return False  # counts would repeat, or leave gaps
    is_alike = _are_whole(first) == _are_whole(rest.to_numpy()) and _is_in_range(first, rest)
    is_alike &= not surely
    if len(first) < _FEWEST_ROWS_TO_CORRELATE:
        return is_alike
    # Genes that are high in one sample are high in the next, but their IDs are not.
    correlations = table.corr("spearman").fillna(0).to_numpy()
    with_rest = correlations[0, 1:].mean()
    pairs = correlations[1:, 1:][np.triu_indices(rest.shape[1], 1)]
    among_rest = pairs.mean() if len(pairs) else 1
    is_sorted = (steps >= 0).all()
    return bool(
        with_rest > _SURE_CORRELATION
        or (is_alike and not is_sorted and with_rest > among_rest - _CORRELATION_SLACK)
    )


def _are_whole(numbers: Array) -> bool:
    return not (np.floor(numbers) < numbers).any()


def _is_in_range(first: Array, rest: pd.DataFrame) -> bool:
    level, levels = np.quantile(first, 0.75) + 1, rest.quantile(0.75) + 1
    return bool(levels.min() / _MOST_DEPTH_RATIO <= level <= levels.max() * _MOST_DEPTH_RATIO)
