"""A long table: one row for each gene, sample, time and perhaps replicate."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from gpulag.errors import InputError
from gpulag.limits import require_size
from gpulag.reading.design import DEFAULT_BY, DEFAULT_TIME
from gpulag.reading.frame import Frame
from gpulag.reading.grid import Grid
from gpulag.reading.source import Source
from gpulag.wording import listed
from gpulag_backends import Array

_GENE = ("gene", "gene_id", "geneid")
_VALUE = ("value", "expression", "count", "counts")
_SAMPLE = ("sample", DEFAULT_BY)
_REPLICATE = ("replicate", "rep")


def read_long(grid: Grid, by: Sequence[str], time: str) -> Source | None:
    """One column for each combination of the sample, time, replicate and `by` columns.

    A table without such columns, a gene and a value is not long.
    """
    names = {name.casefold() for name in grid.header}
    if not names.intersection(_GENE) or not names.intersection(_VALUE):
        return None

    def first_of(names: Sequence[str]) -> list[int]:
        return [at for name in names if (at := grid.find(name)) is not None][:1]

    (gene,), value = first_of(_GENE), first_of(_VALUE)
    wanted = [[name] for name in (*_SAMPLE, *by, time, DEFAULT_TIME)]
    keys = list(dict.fromkeys(at for names in (*wanted, _REPLICATE) for at in first_of(names)))
    if not keys:
        return None
    used = {gene, *value, *keys}
    unused = [name for at, name in enumerate(grid.header) if name and at not in used]
    labels, numbers = grid.read([gene, *keys], value)
    coded = {at: labels.pop(0).tidied() for at in (gene, *keys)}
    blank = {at: (names == "")[codes] for at, (codes, names) in coded.items()}
    filled = ~np.logical_and.reduce([*blank.values(), np.isnan(numbers[:, 0])])
    for at, is_blank in blank.items():
        if (is_blank & filled).any():
            line = grid.first_line + np.argmax(is_blank & filled)
            raise InputError(f"{grid.name}, line {line}: column {grid.header[at]!r} has no value")
    if not filled.any():
        raise InputError(f"{grid.name} has a header but no rows")
    lines = np.flatnonzero(filled)
    rows, genes = pd.factorize(coded[gene][0][lines])
    columns = np.zeros(len(lines), dtype=np.int64)
    for at in keys:
        columns, _ = pd.factorize(columns * len(coded[at][1]) + coded[at][0][lines])
    require_size(grid.name, len(genes), int(columns.max()) + 1)

    rows, columns, notes = _tell_repeats_apart(grid, lines, rows, columns, unused)
    notes += (f"Left out the columns {listed(unused)}.",) * bool(unused)
    values = np.full((rows.max() + 1, columns.max() + 1), np.nan)
    values[rows, columns] = numbers[lines, 0]

    def named(at: int, positions: Array) -> Array:
        example = np.empty(positions.max() + 1, dtype=np.int64)
        example[positions] = lines
        return coded[at][1][coded[at][0][example]]

    annotations = pd.DataFrame({at: named(at, columns) for at in keys})
    headings = annotations.agg("_".join, axis=1)
    headings += np.where(headings.duplicated(), "_" + headings.index.astype(str), "")
    annotations.columns = pd.Index([grid.header[at] for at in keys])
    if grid.find(DEFAULT_BY) is None and (sample := grid.find("sample")) is not None:
        annotations[DEFAULT_BY] = annotations[grid.header[sample]]
    table = pd.DataFrame(values, pd.Index(named(gene, rows)), headings.tolist(), copy=False)
    return Source(Frame.of(grid.name, table), 1, annotations, notes=notes)


def _tell_repeats_apart(
    grid: Grid, lines: Array, rows: Array, columns: Array, unused: list[str]
) -> tuple[Array, Array, tuple[str, ...]]:
    """Several values for one cell are replicates if most genes have them, else a repeated name."""
    n_columns = columns.max() + 1
    cells = rows * n_columns + columns
    counts = np.bincount(cells, minlength=(rows.max() + 1) * n_columns).reshape(-1, n_columns)
    repeats = counts.max(axis=1)
    if repeats.max() == 1:
        return rows, columns, ()
    turn = pd.Series(cells).groupby(cells, sort=False).cumcount().to_numpy()
    if np.mean(repeats > 1) > 0.5:
        if unused:
            raise InputError(
                f"{grid.name} has several values for each gene, sample and time. If one of "
                f"{listed(unused)} tells them apart, name it with `by` or `time`, or call it "
                "replicate. If not, remove it."
            )
        note = "Most genes have several values for one sample and time, so those are replicates."
        return rows, pd.factorize(columns * repeats.max() + turn)[0], (note,)
    # Which copy of a gene a value belongs to is known only if none is left out.
    if (unclear := counts[rows, columns] != repeats[rows]).any():
        line = grid.first_line + lines[np.argmax((turn > 0) & np.isin(rows, rows[unclear]))]
        raise InputError(
            f"{grid.name}, line {line}: this gene already has a value for this sample and time. "
            "Remove one, or tell them apart in a column named replicate."
        )
    return pd.factorize(rows * repeats.max() + turn)[0], columns, ()
