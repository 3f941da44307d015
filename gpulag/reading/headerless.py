"""Telling a header of numbers, such as times, from the first gene of a table that has no header."""

import re
from collections import Counter

import numpy as np

from gpulag.errors import InputError
from gpulag.reading.grid import Grid, is_heading_of_names
from gpulag.reading.heading_parts import as_first_written
from gpulag.reading.numbers import MISSING, is_number, rough_numbers
from gpulag.wording import listed

_FEWEST_TIMES = 3
# Fewer values would often be in some order by chance.
_FEWEST_IN_OTHER_ORDERS = 5


def require_header(grid: Grid, numeric: list[bool]) -> None:
    """`numeric` says which columns hold numbers."""
    naming = numeric.index(False) if False in numeric else 0
    corner = grid.header[naming]
    headings = [name for at, name in enumerate(grid.header) if numeric[at] and at != naming]
    if not any(headings) or is_heading_of_names(corner) or is_heading_of_names(grid.header[0]):
        return
    if not all(map(_is_value, as_first_written(headings))):
        return
    below = [
        cell for at, cells in enumerate(grid.top) if numeric[at] and at != naming for cell in cells
    ]
    if (
        len(set(headings)) >= _FEWEST_TIMES
        and _share_whole(as_first_written(headings)) == 1
        and _share_whole(below) < 0.5
    ):
        return
    signs_of_a_gene = (
        any(map(str.isdigit, corner)),
        _shape(corner) in map(_shape, grid.top[naming]),
        not _could_be_times([name for name in headings if name]),
    )
    if sum(signs_of_a_gene) >= 2:
        raise InputError(
            f"{grid.name} seems to have no header: {listed(grid.header, most=4)} look like a gene "
            "and its values. Add a row of column names, like gene and liver_4h_rep2. "
            f"If that is the header, write gene in place of {corner!r}."
        )


def _is_value(heading: str) -> bool:
    return heading in MISSING or is_number(heading)


def _shape(name: str) -> str:
    """The same for names of one kind, such as YAL001C and YBR12W."""
    for run, mark in ((r"[A-Z]+", "A"), (r"[a-z]+", "a"), (r"\d+", "0")):
        name = re.sub(run, mark, name)
    return name


def _share_whole(cells: list[str]) -> float:
    numbers = rough_numbers(cells)
    numbers = numbers[np.isfinite(numbers) & (numbers != 0)]
    return float(np.mean(numbers == np.trunc(numbers))) if len(numbers) else 1


def _could_be_times(headings: list[str]) -> bool:
    """Whether they are in some order, and all or none are repeated, but for a lost replicate."""
    repeats = Counter(as_first_written(headings))
    steps = np.diff(rough_numbers(list(repeats)))
    is_ordered = (steps > 0).all() or (
        len(repeats) >= _FEWEST_IN_OTHER_ORDERS
        and ((steps < 0).all() or list(repeats) == sorted(repeats))
    )
    counts = list(repeats.values())
    return len(counts) > 1 and bool(is_ordered) and (max(counts) == 1 or counts.count(1) <= 1)
