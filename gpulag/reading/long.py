"""A long table: one row for each gene, sample, time and perhaps replicate."""

import re

import numpy as np
import pandas as pd

from gpulag.cube import Cube
from gpulag.errors import InputError
from gpulag.limits import MOST_COLUMNS, require_size
from gpulag.reading.design import DEFAULT_BY, Request
from gpulag.reading.grid import REPLICATE_HEADING, TIME_HEADING, Grid, Labels, examples_of, numbered
from gpulag.reading.heading_parts import split_times
from gpulag.reading.numbers import TOTAL
from gpulag.reading.source import Source
from gpulag.wording import listed
from gpulag_backends import Array

_GENE = re.compile(r"gene_?(id)?", re.I)
_VALUE = re.compile(r"value|expression|counts?", re.I)
_SAMPLE = re.compile(r"(sample|library)([\W_]?(id|name))?", re.I)


def read_long(grid: Grid, request: Request) -> Source | None:
    """One column for each combination of the sample, time, replicate and `by` columns."""
    if (roles := _roles(grid, request)) is None:
        return None
    (gene, value, keys), header = roles, grid.header
    spare = [at for at, name in enumerate(header) if name and at not in (gene, value, *keys)]
    texts = [at for at in spare if not grid.is_numeric(at)]
    labels, numbers = grid.read([gene, *keys, *texts], [value], request.threads)
    coded = {at: labels.pop(0).tidied() for at in (gene, *keys, *texts)}
    lines = _filled_lines(grid, {at: coded[at] for at in (gene, *keys)}, numbers[:, 0])
    if len(lines) < len(numbers):
        coded = {at: Labels(codes[lines], names) for at, (codes, names) in coded.items()}
        numbers = numbers[lines]
    rows, genes = pd.factorize(coded[gene].codes, size_hint=len(coded[gene].names))
    combined = np.zeros(len(rows), dtype=np.int64)  # it overflows only far beyond the limits
    for at in keys:
        combined = combined * len(coded[at].names) + coded[at].codes
    columns = pd.factorize(combined, size_hint=MOST_COLUMNS)[0]
    require_size(grid.name, len(genes), int(columns.max()) + 1)
    rows, columns, notes = _tell_repeats_apart(grid, lines, rows, columns, spare)
    values = np.full((rows.max() + 1, columns.max() + 1), np.nan)
    values[rows, columns] = numbers[:, 0]

    about = _constant_in(rows, coded, [gene], texts)
    sheet = _constant_in(columns, coded, keys, [at for at in texts if at not in about])
    left = [header[at] for at in spare if at not in about and at not in sheet]
    notes += (f"Left out columns that are not the values: {listed(left, 20)}.",) * bool(left)
    names = pd.Index(about.pop(gene))
    design = pd.DataFrame({header[at]: labels for at, labels in sheet.items()})
    design, headings, titles = _with_conditions(design, [header[at] for at in keys], request)
    texts_of_genes = pd.DataFrame({header[at]: labels for at, labels in about.items()})
    table = pd.DataFrame(values, names, headings, copy=False)
    return Source.of(grid.name, table, design, texts_of_genes)._replace(titles=titles, notes=notes)


def _constant_in(
    groups: Array, coded: dict[int, Labels], sure: list[int], perhaps: list[int]
) -> dict[int, Array]:
    """Each group's labels: the `sure` ones, and those others that are constant within each."""
    examples = examples_of(groups)
    codes = {at: coded[at].codes[examples] for at in (*sure, *perhaps)}
    constant = [at for at in perhaps if (codes[at][groups] == coded[at].codes).all()]
    return {at: coded[at].names[codes[at]] for at in (*sure, *constant)}


def _roles(grid: Grid, request: Request) -> tuple[int, int, list[int]] | None:
    """The columns of genes, of values, and of what tells a gene's values apart."""
    header = grid.header

    def headed(pattern: re.Pattern[str], option: str | None = None) -> list[int]:
        fitting = (at for at, name in enumerate(header) if pattern.fullmatch(name))
        return [] if (at := grid.find(option) if option else next(fitting, None)) is None else [at]

    genes, values = headed(_GENE, request.gene_column), headed(_VALUE, request.value_column)
    keys = {at for pattern in (_SAMPLE, TIME_HEADING, REPLICATE_HEADING) for at in headed(pattern)}
    keys |= {at for name in (DEFAULT_BY, *request.by, request.time) for at in headed(_SAMPLE, name)}
    keys -= {*genes, *values}
    free = [at for at, name in enumerate(header) if name and at not in {*keys, *genes, *values}]
    # Only the usual headings, all together, let one column of numbers be chosen among several.
    if not request.value_column and not (genes and values and keys):
        is_labelled = keys - {0} or (values and len(free) + len(genes) + len(keys) > 1)
        values = [*values, *(at for at in free if grid.is_numeric(at))] if is_labelled else []
    if len(values) != 1:
        return None
    genes = genes or [at for at in free if not (request.gene_column or grid.is_numeric(at))][:1]
    texts = [at for at in free if at not in genes and not grid.is_numeric(at)]
    texts = texts or [at for at in free if at not in genes and request.value_column]
    if not keys and len(texts) == 1:  # as melt and pivot_longer leave the columns' names
        keys = set(texts)
    return (genes[0], values[0], sorted(keys)) if genes and keys else None


def _with_conditions(
    sheet: pd.DataFrame, factors: list[str], request: Request
) -> tuple[pd.DataFrame, list[str], list[str] | None]:
    """The sheet, each column's name, and those names again if the design must come from them."""
    headings, titles = numbered(sheet[factors].agg("_".join, axis=1).tolist()), None
    timing = [name for name in factors if TIME_HEADING.fullmatch(name) or name == request.time]
    condition = [name for name in factors if name.casefold() == DEFAULT_BY]
    sample = list(filter(_SAMPLE.fullmatch, factors)) or factors * (len(factors) == 1)
    sample = [name for name in sample if name not in timing + condition]
    if sample and sheet[sample[0]].is_unique:  # it names libraries
        headings = sheet.pop(sample[0]).tolist() if request.by != sample else headings
        titles = headings if not timing or sheet.duplicated().any() else None
    elif sample and not condition:
        sheet[DEFAULT_BY], condition = sheet[sample[0]], [DEFAULT_BY]
    if condition and not timing:
        stems, times = split_times(sheet[condition[0]].tolist())
        if times:
            sheet = sheet.assign(**{condition[0]: [stem or "all" for stem in stems]}, time=times)
    return sheet, headings, titles


def is_stacked(cube: Cube) -> bool:
    """Whether most genes repeat, under plain names or once for each level of some columns."""
    if (copies := len(cube.genes) / len(set(cube.genes))) < 2:
        return False
    others = pd.concat([cube.annotations, pd.DataFrame(cube.columns[:, :8])], axis=1)
    keys = others.loc[:, others.nunique() <= min(2 * copies, len(cube.genes) / 3)]
    is_plain = copies > 2 and len(cube.samples) == len(cube.slots)
    return is_plain or keys.assign(gene=cube.genes).duplicated().mean() < 0.1


def _filled_lines(grid: Grid, coded: dict[int, Labels], values: Array) -> Array:
    """The rows that are neither empty nor a closing total. Each must have all of its labels."""
    genes = next(iter(coded.values()))
    blank = {at: (names == "")[codes] for at, (codes, names) in coded.items() if "" in names}
    filled = np.ones(len(values), dtype=bool)
    if len(blank) == len(coded):
        filled = ~np.logical_and.reduce([*blank.values(), np.isnan(values)])
    filled[-1:] &= not any(map(TOTAL.fullmatch, genes.names[genes.codes[-1:]]))
    for at, is_blank in blank.items():
        if (is_blank & filled).any():
            line = grid.first_line + np.argmax(is_blank & filled)
            raise InputError(f"{grid.name}, line {line}: column {grid.header[at]!r} has no value")
    if not filled.any():
        raise InputError(f"{grid.name} has a header but no rows")
    return np.flatnonzero(filled)


def _tell_repeats_apart(
    grid: Grid, lines: Array, rows: Array, columns: Array, spare: list[int]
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
        if unused := [grid.header[at] for at in spare]:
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
