"""A table of genes × columns, arranged by its design sheet."""

import re
from difflib import get_close_matches

import numpy as np

from gpulag.cube import Cube, without_infinities
from gpulag.errors import InputError
from gpulag.limits import require_size
from gpulag.reading.annotation import is_about_genes
from gpulag.reading.design import Design
from gpulag.reading.grid import Finder, Grid, is_heading_of_names
from gpulag.reading.headerless import require_header
from gpulag.reading.heading_parts import short_names
from gpulag.reading.nameless import holds_values
from gpulag.reading.numbers import are_mostly_numbers
from gpulag.reading.source import Source
from gpulag.wording import counted, listed
from gpulag_backends import Array

# The unassigned reads of HTSeq and STAR, and the weights of a PCL file.
_NOT_GENES = re.compile(
    r"\n(__[a-zA-Q_]+|N_(?:unmapped|multimapping|noFeature|ambiguous)|EWEIGHT)(?=\n)"
)
_DATES = re.compile(
    r"\n(?=\d|...-)"  # passes quickly over most names
    r"(\d\d?[-./ ]?(?:jan|feb|m[aä]r|mrz|apr|sept?|o[ck]t|nov|de[cz])(?:[-./ ]\d\d(?:\d\d)?)?"
    r"|(?:mar|sep|oct|dec)-\d\d|\d{4}-\d\d-\d\d(?: 00:00:00)?|\d\d?[./]\d\d?[./]\d{4})(?=\n)",
    re.IGNORECASE,
)


def read_table(source: Source, design: Design, columns: list[int]) -> Cube:
    names, numbers, notes = read_rows(source.grid, columns)
    require_size(source.grid.name, *numbers.shape, is_made=True)
    return Cube(
        numbers,
        design.slots,
        tuple(names.tolist()),
        tuple(design.samples),
        tuple(design.times),
        design.time_labels,
        is_table=True,
        notes=(*source.notes, *design.notes, *design.lag_notes, *notes),
        lag_notes=tuple(design.lag_notes),
        sheet=design.sheet,
    )


def read_rows(table: Grid, positions: list[int]) -> tuple[Array, Array, list[str]]:
    """The genes' names, their numbers in some columns, and notes on what was odd or left out."""
    naming = _name_column(table, positions)
    labels, numbers = table.read([naming], positions)
    names = labels[0].cells()
    filled = names != ""
    filled[~filled] = ~np.isnan(numbers[~filled]).all(axis=1)
    if not any(names):
        raise InputError(f"{table.name} has a header but no gene names")
    if not filled.all():
        names, numbers = names[filled], numbers[filled]
    numbers = without_infinities(numbers)

    notes = [f"Gene names are from the column {table.header[naming]!r}."] * (naming > 0)
    if tallies := _find_names(_NOT_GENES, names):
        notes.append(f"Left out rows that are not genes: {listed(tallies)}.")
        is_gene = ~np.isin(names, tallies)
        names, numbers = names[is_gene], numbers[is_gene]
    while len(names) > 1 and _ends_with_summary(names, numbers):
        notes.append(f"Left out the closing row {names[-1]!r}, which is a total and not a gene.")
        names, numbers = names[:-1], numbers[:-1]
    used = {naming, *positions}
    if unused := [column for at, column in enumerate(table.header) if column and at not in used]:
        notes.append(
            f"Left out {counted(len(unused), 'column')} that the design does not use: "
            f"{listed(unused)}."
        )
    if repeats := len(names) - len(set(names.tolist())):
        notes.append(
            f"Repeated gene names are kept as separate genes ({counted(repeats, 'repeat')})."
        )
    if dates := _find_names(_DATES, names):
        notes.append(
            "Warning: a spreadsheet seems to have turned gene names into dates: "
            f"{listed(dates, most=30)}. They are kept as they are."
        )
    return names, numbers, notes


def _find_names(pattern: re.Pattern[str], names: Array) -> list[str]:
    return pattern.findall("\n" + "\n".join(names.tolist()) + "\n")


def _name_column(table: Grid, data: list[int]) -> int:
    """The first column or, if that holds data, the only one that does not."""
    first = table.name_column(reserved=data)
    # A design that leaves the column out speaks for its holding names.
    if first not in data and not holds_values(table, first, data, surely=True):
        return first
    others = [
        at
        for at, heading in enumerate(table.header)
        if heading and at not in data and _could_name_genes(table, at, data)
    ]
    if len(others) != 1:
        raise InputError(
            f"{table.name} must begin with a column of gene names, "
            f"not with {table.header[first]!r}, which seems to hold values. "
            "If those are the genes' IDs, head the column gene."
        )
    return others[0]


def _could_name_genes(table: Grid, column: int, data: list[int]) -> bool:
    heading = table.header[column]
    if is_heading_of_names(heading) or not are_mostly_numbers(table.top[column]):
        return True
    return not is_about_genes(heading) and not holds_values(table, column, data)


def _ends_with_summary(names: Array, numbers: Array) -> bool:
    if not re.search(r"\b(totals?|sum)\b", names[-1], re.IGNORECASE):
        return False
    sums = np.nansum(numbers[:-1], axis=0)
    return bool((np.isclose(numbers[-1], sums, rtol=1e-3) | np.isnan(numbers[-1])).all())


def match_columns(source: Source, wanted: list[str]) -> list[int]:
    """By heading or, if none matches, by title or by a file's name without its path."""
    table = source.grid
    found = [table.find(column) for column in wanted]
    if all(at is None for at in found):
        aliases = ["", *source.titles] if source.titles else short_names(table.header)
        finder = Finder(table.name, aliases)
        found = [finder.find(column) for column in short_names(wanted)]
    positions = [at for at in found if at is not None]
    if len(set(positions)) < len(positions):
        twice = next(table.header[at] for at in positions if positions.count(at) > 1)
        raise InputError(f"the design sheet names column {twice!r} twice, in different letter case")
    if len(positions) == len(wanted):
        return positions

    if not positions:
        require_header(table, list(map(are_mostly_numbers, table.top)))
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
