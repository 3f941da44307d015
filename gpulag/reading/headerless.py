"""Telling a header of numbers, such as times, from the first gene of a table that has no header."""

import re
from collections import Counter

import numpy as np

from gpulag.errors import InputError
from gpulag.reading.grid import Grid, is_heading_of_names
from gpulag.reading.heading_parts import as_first_written
from gpulag.reading.numbers import MISSING, is_number, rough_numbers
from gpulag.wording import listed


def require_header(grid: Grid, numeric: list[bool]) -> None:
    """`numeric` says which columns hold numbers."""
    naming = numeric.index(False) if False in numeric else 0
    corner = grid.header[naming]
    headings = [name for at, name in enumerate(grid.header) if numeric[at] and at != naming]
    if not any(headings) or is_heading_of_names(corner) or is_heading_of_names(grid.header[0]):
        return
    if not all(map(_is_value, as_first_written(headings))):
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


def _could_be_times(headings: list[str]) -> bool:
    """Whether they rise, each with as many replicates as the next."""
    repeats = Counter(as_first_written(headings))
    rises = np.diff(rough_numbers(list(repeats))) > 0
    return len(repeats) > 1 and len(set(repeats.values())) == 1 and bool(rises.all())
