"""The tables timing.tsv and changes.tsv."""

import numpy as np
import pandas as pd

from gpulag.timing.series import Findings, Series
from gpulag_backends import Array

# More digits would be those of the random draws.
_DIGITS = 5
_AT_FIRST_TIME = {"change": 0, "standard_error": 0, "measured_change": 0, "q_value": np.nan}


def timing_table(
    genes: pd.Series, rows: Array, series: list[Series], findings: list[Findings]
) -> pd.DataFrame:
    """The reference lacks the columns that compare with it."""
    names = max((each.timing for each in findings), key=len)
    columns = _keys(genes, rows, series, np.arange(len(series)))
    for name, example in names.items():
        is_text = example.dtype == object
        blank = np.full(len(rows), "" if is_text else np.nan, dtype=example.dtype)
        cells = np.column_stack([each.timing.get(name, blank) for each in findings]).ravel()
        columns[name] = pd.array(cells, dtype=str) if is_text else _rounded(cells, name)
    return pd.DataFrame(columns)


def changes_table(
    genes: pd.Series, rows: Array, series: list[Series], findings: list[Findings]
) -> pd.DataFrame:
    counts = [len(each.times) for each in series]
    columns = _keys(genes, rows, series, np.repeat(np.arange(len(series)), counts))
    columns["time"] = np.tile(np.concatenate([each.times for each in series]), len(rows))
    for name, first in _AT_FIRST_TIME.items():
        start = np.full((len(rows), 1), first, dtype=float)
        parts = [part for each in findings for part in (start, getattr(each, name))]
        columns[name] = _rounded(np.hstack(parts).ravel(), name)
    return pd.DataFrame(columns)


def _keys(genes: pd.Series, rows: Array, series: list[Series], which: Array) -> dict[str, Array]:
    """A gene's rows stand together, one for each entry of `which`."""
    repeated, samples = rows.repeat(len(which)), pd.array([each.name for each in series], dtype=str)
    return {
        "gene": genes.array[repeated],
        "row": repeated,
        "sample": samples[np.tile(which, len(rows))],
    }


def _rounded(numbers: Array, name: str) -> Array:
    if name.startswith("q_"):  # rounding could move one across the threshold
        return numbers
    largest = np.fmax.reduce(np.abs(numbers), initial=0) or 1
    return numbers.round(max(_DIGITS, _DIGITS - int(np.floor(np.log10(largest)))))
