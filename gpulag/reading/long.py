"""A long table: one row for each gene, sample, time and perhaps replicate."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from gpulag.errors import InputError
from gpulag.limits import MOST_COLUMNS, require_size
from gpulag.reading.design import DEFAULT_BY, DEFAULT_TIME
from gpulag.reading.frame import Frame
from gpulag.reading.grid import Grid, Labels, examples_of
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
    lines = _filled_lines(grid, coded, numbers[:, 0])
    if len(lines) < len(numbers):
        coded = {at: Labels(codes[lines], names) for at, (codes, names) in coded.items()}
        numbers = numbers[lines]
    rows, genes = pd.factorize(coded[gene].codes, size_hint=len(coded[gene].names))
    columns = _combinations([coded[at] for at in keys])
    require_size(grid.name, len(genes), int(columns.max()) + 1)

    rows, columns, notes = _tell_repeats_apart(grid, lines, rows, columns, unused)
    notes += (f"Left out the columns {listed(unused)}.",) * bool(unused)
    values = np.full((rows.max() + 1, columns.max() + 1), np.nan)
    values[rows, columns] = numbers[:, 0]

    def named(at: int, examples: Array) -> Array:
        return coded[at].names[coded[at].codes[examples]]

    in_columns = examples_of(columns)
    annotations = pd.DataFrame({at: named(at, in_columns) for at in keys})
    headings = annotations.agg("_".join, axis=1)
    headings += np.where(headings.duplicated(), "_" + headings.index.astype(str), "")
    annotations.columns = pd.Index([grid.header[at] for at in keys])
    if grid.find(DEFAULT_BY) is None and (sample := grid.find("sample")) is not None:
        annotations[DEFAULT_BY] = annotations[grid.header[sample]]
    table = pd.DataFrame(
        values, pd.Index(named(gene, examples_of(rows))), headings.tolist(), copy=False
    )
    return Source(Frame.of(grid.name, table), 1, annotations, notes=notes)


def require_not_long(grid: Grid, columns: list[int]) -> None:
    """Without its column of genes, a long table would pass for a wide one with odd samples."""
    keys = {*_SAMPLE, DEFAULT_TIME, *_REPLICATE}
    data = {grid.header[at].casefold() for at in columns} - keys
    if (
        len(data) == 1
        and data <= {*_VALUE}
        and keys & {name.casefold() for name in grid.header[1:]}
    ):
        raise InputError(
            f"{grid.name} seems to be a long table, but has no column gene. "
            f"It has {listed(grid.header, most=12)}: give that name to the column of genes."
        )


def _filled_lines(grid: Grid, coded: dict[int, Labels], values: Array) -> Array:
    """The rows that are not empty. Each must have all of its labels."""
    blank = {at: (names == "")[codes] for at, (codes, names) in coded.items() if "" in names}
    filled = np.ones(len(values), dtype=bool)
    if len(blank) == len(coded):
        filled = ~np.logical_and.reduce([*blank.values(), np.isnan(values)])
    for at, is_blank in blank.items():
        if (is_blank & filled).any():
            line = grid.first_line + np.argmax(is_blank & filled)
            raise InputError(f"{grid.name}, line {line}: column {grid.header[at]!r} has no value")
    if not filled.any():
        raise InputError(f"{grid.name} has a header but no rows")
    return np.flatnonzero(filled)


def _combinations(labels: list[Labels]) -> Array:
    """A number for each row's combination of labels, in the order in which they first occur."""
    combined, bound = np.zeros(len(labels[0].codes), dtype=np.int64), 1
    for codes, names in labels:
        if bound * len(names) > np.iinfo(np.int64).max:
            combined, distinct = pd.factorize(combined)
            bound = len(distinct)
        combined *= len(names)
        combined += codes
        bound *= len(names)
    return pd.factorize(combined, size_hint=min(bound, MOST_COLUMNS))[0]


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
