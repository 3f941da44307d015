"""A table of genes × columns, arranged by its design sheet."""

from difflib import get_close_matches

import numpy as np

from gpulag.cube import Cube, without_infinities
from gpulag.errors import InputError
from gpulag.reading.delimited import Delimited
from gpulag.reading.design import Design
from gpulag.reading.numbers import read_numbers
from gpulag.wording import counted, listed


def read_table(name: str, content: bytes, design: Design) -> Cube:
    table = Delimited.parse(name, content, design.columns)
    positions = _match_columns(table, design.columns)
    naming = table.name_column(reserved=positions)
    if naming in positions:
        raise InputError(
            f"{name} must begin with a column of gene names, but {table.header[0]!r} holds data"
        )

    names = table.text([naming])[naming].to_numpy()
    numbers = read_numbers(table, positions)
    filled = (names != "") | ~np.isnan(numbers).all(axis=1)
    if not filled.any():
        raise InputError(f"{name} has a header but no genes")
    genes = tuple(names[filled])

    notes = list(design.notes)
    used = {naming, *positions}
    if unused := [column for at, column in enumerate(table.header) if column and at not in used]:
        notes.append(
            f"Left out {counted(len(unused), 'column')} not in the sheet: {listed(unused)}."
        )
    if repeats := len(genes) - len(set(genes)):
        notes.append(
            f"Repeated gene names are kept as separate genes ({counted(repeats, 'repeat')})."
        )
    return Cube(
        without_infinities(numbers if filled.all() else numbers[filled]),
        design.slots,
        genes,
        tuple(design.samples),
        tuple(design.times),
        design.time_labels,
        is_table=True,
        notes=tuple(notes),
    )


def _match_columns(table: Delimited, wanted: list[str]) -> list[int]:
    found = [table.find(column) for column in wanted]
    positions = [at for at in found if at is not None]
    if len(set(positions)) < len(positions):
        twice = next(table.header[at] for at in positions if positions.count(at) > 1)
        raise InputError(f"the design sheet names column {twice!r} twice, in different letter case")
    if len(positions) == len(wanted):
        return positions

    absent = [column for column, at in zip(wanted, found, strict=True) if at is None]
    spare = [column for at, column in enumerate(table.header) if at and at not in positions]
    message = f"{table.name} lacks these columns of the design sheet: {listed(absent)}."
    if spare:
        message += f" The sheet does not name {listed(spare)}."
    if near := [
        (column, close[0])
        for column in absent[:3]
        if (close := get_close_matches(column, spare, 1))
    ]:
        message += f" Near matches: {', '.join(f'{a!r} and {b!r}' for a, b in near)}."
    if len(positions) <= 1:
        message += (
            " Genes must be in rows, and the sheet's first column must name the table's columns."
        )
    raise InputError(message)
