"""A file of standard errors, matched to the data by name."""

from collections import Counter

import numpy as np

from gpulag.cube import Cube
from gpulag.errors import InputError
from gpulag.reading.delimited import Delimited
from gpulag.reading.npz import read_npz
from gpulag.reading.table import read_rows
from gpulag.wording import listed
from gpulag_backends import Array


def read_errors(name: str, content: bytes, cube: Cube) -> Array:
    """[gene, condition] or, if the file has an error for each replicate, [gene, column]."""
    if name.lower().endswith(".npz"):
        errors, headings = _from_npz(name, content, cube), None
    else:
        errors, headings = _from_table(name, content, cube)
    for row, column in np.argwhere(errors < 0)[:1]:
        place = f" in column {headings[column]!r}" if headings else ""
        raise InputError(
            f"{name} must hold standard errors, but {cube.genes[row]!r} has a negative one{place}"
        )
    return errors


def _from_npz(name: str, content: bytes, cube: Cube) -> Array:
    found = read_npz(name, content)
    if found.shape != cube.shape:
        raise InputError(f"{name} has shape {found.shape}, but the data has {cube.shape}")
    for axis in ("genes", "samples", "times"):
        labels = getattr(found, axis)
        if labels not in (getattr(cube, axis), tuple(map(str, range(len(labels))))):
            raise InputError(f"{name} must have the data's {axis}, in the same order")
    return found.columns[:, np.unique(cube.slots)]


def _from_table(name: str, content: bytes, cube: Cube) -> tuple[Array, list[str]]:
    conditions = list(cube.conditions)
    columns = conditions if cube.sheet is None else list(cube.sheet.index)
    table = Delimited.parse(name, content, [*columns, *conditions])
    n_columns, n_conditions = (
        sum(table.find(each) is not None for each in names) for names in (columns, conditions)
    )
    if not n_columns and not n_conditions:
        raise InputError(
            f"{name} must have the data's columns ({listed(columns, most=3)}) or one for each "
            f"condition ({listed(conditions, most=3)}), but it has {listed(table.header)}"
        )
    if n_columns < len(columns) and n_conditions >= n_columns:
        headings = conditions
    elif len(columns) == len(conditions):
        headings = [columns[at] for at in np.argsort(cube.slots)]
    else:
        headings = columns
    genes, errors, _ = read_rows(table, headings)
    return errors[_match_genes(name, tuple(genes), cube.genes)], headings


def _match_genes(name: str, found: tuple[str, ...], wanted: tuple[str, ...]) -> Array:
    if found == wanted:
        return np.arange(len(found))
    counts, needed = Counter(found), Counter(wanted)
    if absent := [gene for gene in needed if gene not in counts]:
        raise InputError(f"{name} has no errors for these genes of the data: {listed(absent)}")
    if repeated := [gene for gene in needed if counts[gene] > 1 or needed[gene] > 1]:
        raise InputError(
            f"{name} must list the genes in the data's order, as names repeat: {listed(repeated)}"
        )
    row = {gene: at for at, gene in enumerate(found)}
    return np.array([row[gene] for gene in wanted])
