"""A table of standard errors, matched to the data by name."""

import numpy as np
import pandas as pd

from gpulag.cube import Cube, real_numbers
from gpulag.errors import InputError
from gpulag.reading.decoding import decode
from gpulag.reading.delimited import Delimited
from gpulag.reading.grid import finder
from gpulag.reading.npz import read_npz
from gpulag.reading.source import Source
from gpulag.reading.table import read_rows
from gpulag.wording import listed
from gpulag_backends import Array


def read_errors(name: str, content: bytes, cube: Cube) -> Array:
    """[gene, condition] or, if the file has an error for each replicate, [gene, column]."""
    if name.lower().endswith(".npz"):
        return match_errors(_from_npz(name, content, cube), cube, name)
    table = Delimited.of(decode(name, content), [*cube.column_names, *cube.conditions])
    headings, columns = _columns(name, table.header, cube)
    named = cube.source.get("options", {}).get("gene_column")
    genes, errors, *_ = read_rows(Source(table, naming=named and table.find(named)), columns)
    return match_errors(pd.DataFrame(errors, genes, headings), cube, name)


def match_errors(table: pd.DataFrame, cube: Cube, name: str = "`errors`") -> Array:
    """As `read_errors`, for a DataFrame. A default index means the data's order."""
    headings, columns = _columns(name, list(map(str, table.columns)), cube)
    errors = real_numbers(table.iloc[:, columns], name)
    found, wanted = table.index.astype(str), pd.Index(cube.genes)
    if not (table.index.equals(pd.RangeIndex(len(wanted))) or found.equals(wanted)):
        errors = errors[_match_genes(name, found, wanted)]
    for row, column in np.argwhere(errors < 0)[:1]:
        fault = f"{cube.genes[row]!r} has a negative one in column {headings[column]!r}"
        raise InputError(f"{name} must hold standard errors, but {fault}")
    return errors


def _from_npz(name: str, content: bytes, cube: Cube) -> pd.DataFrame:
    found = read_npz(name, content)
    if found.shape != cube.shape:
        raise InputError(f"{name} has shape {found.shape}, but the data has {cube.shape}")
    for axis in ("genes", "samples", "times"):
        labels = getattr(found, axis)
        if labels not in (getattr(cube, axis), tuple(map(str, range(len(labels))))):
            raise InputError(f"{name} must have the data's {axis}, in the same order")
    return pd.DataFrame(found.columns[:, cube.condition_slots], columns=list(cube.conditions))


def _columns(name: str, header: list[str], cube: Cube) -> tuple[list[str], list[int]]:
    """The data's columns or else its conditions, whichever the header has, and where."""
    columns, conditions = cube.column_names, list(cube.conditions)
    if len(columns) == len(conditions):
        columns = [columns[at] for at in np.argsort(cube.slots)]
    absent, find = [], finder(name, header)
    for names in (columns, conditions):
        absent.append([each for each in names if find(each) is None])
        if not absent[-1]:
            return names, [find(each) or 0 for each in names]
    raise InputError(
        f"{name} must have the data's columns, but lacks {listed(absent[0], most=3)}; "
        f"or one for each condition, but lacks {listed(absent[1], most=3)}"
    )


def _match_genes(name: str, found: pd.Index, wanted: pd.Index) -> Array:
    if len(absent := wanted.difference(found, sort=False)):
        raise InputError(f"{name} has no errors for these genes of the data: {listed(absent)}")
    if len(repeated := wanted[wanted.duplicated() | wanted.isin(found[found.duplicated()])]):
        reason = f"as names repeat: {listed(repeated.unique())}"
        raise InputError(f"{name} must list the genes in the data's order, {reason}")
    return found.get_indexer_for(wanted)
