"""`gpulag.read_cube`, and the choice of a reader."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from time import perf_counter
from typing import Any

import pandas as pd

from gpulag.calls import as_call
from gpulag.cube import Cube
from gpulag.errors import ParameterError
from gpulag.limits import MOST_GENES, require_at_most
from gpulag.parameters import optional_count
from gpulag.reading.anndata_input import is_anndata, load_h5ad, read_anndata
from gpulag.reading.decoding import as_text, decode, load_file, unguarded
from gpulag.reading.delimited import Delimited
from gpulag.reading.design import DEFAULT_BY, DEFAULT_TIME, Request, read_design
from gpulag.reading.frame import Frame
from gpulag.reading.long import read_long
from gpulag.reading.npz import read_npz
from gpulag.reading.own_design import read_alone
from gpulag.reading.published import read_published
from gpulag.reading.source import Source
from gpulag.reading.table import find_columns, match_columns, read_table
from gpulag.reading.tools import recognise
from gpulag_backends import Array

_RECORDED = "by", "time", "time_label", "gene_column", "value_column"


def read_cube(
    path: str | PathLike[str] | pd.DataFrame | Any,
    design: str | PathLike[str] | pd.DataFrame | None = None,
    *,
    by: str | Sequence[str] = DEFAULT_BY,
    time: str = DEFAULT_TIME,
    time_label: str | None = None,
    layer: str | None = None,
    aligned: bool = True,
    gene_column: str | None = None,
    value_column: str | None = None,
    threads: int | None = None,
) -> Cube:
    """Read expression data in any of the forms of docs/input.md.

    Args:
        path: A file, a DataFrame or an AnnData object. It is not changed.
        design: A sheet in which a column, or the index, names the table's columns. Without one, the
            design comes from the data's own annotation or column names.
        by: The sheet's column or columns that make a sample.
        time: The sheet's column of times. Columns that agree in `by` and `time` are replicates.
        time_label: A column of real times to show, where samples share steps but not clocks.
        layer: For AnnData, a layer to read in place of `X`.
        aligned: Refuse samples that were measured at different times. `mine` needs that, and
            so does `find_modules` unless it has a `control`.
        gene_column: The column of gene names, if it is not the first.
        value_column: The column of values in a long table. In a wide one, the word that starts or
            ends the names of the columns to read, such as iBAQ.
        threads: How many to read with. By default, one for each core.

    Raises:
        InputError: A file is absent, cannot be read, is ambiguous, or does not match the other.
        ParameterError: An option does not apply to this data.
        TooLargeError: The data is beyond the limits, or cannot fit in memory.
    """
    started = perf_counter()
    if not by:
        raise ParameterError("`by` must name at least one column")
    by, threads = [by] if isinstance(by, str) else list(by), optional_count("threads", threads)
    request = Request(by, time, time_label, aligned, gene_column, value_column, layer, threads)
    inputs: list[dict[str, str]] = []
    data: Any
    name, data = load_file(path, inputs) if isinstance(path, str | PathLike) else ("the data", path)
    if isinstance(data, bytes) and data.startswith(b"\x89HDF"):
        data = load_h5ad(name, data)
    if layer is not None and not is_anndata(data):
        raise ParameterError("`layer` applies only to AnnData")
    options = {key: getattr(request, key) for key in _RECORDED}
    if Path(name).suffix.lower() == ".npz":
        if design is not None or gene_column or value_column:
            raise ParameterError(f"{name} holds its own labels: give no `design` and no columns")
        cube, options = read_npz(name, data), {}
    elif design is None:
        cube = read_alone(_read_source(name, data, [], request), request, name if inputs else "")
    else:
        cube = _read_with_sheet(name, data, _read_sheet(design, request, inputs), request)
    timings = {"read": round(perf_counter() - started, 4)}
    given = {"path": path, "design": design, "layer": layer, "aligned": aligned} | options
    about = {"inputs": inputs, "options": options, "timings": timings}
    return replace(cube, source=about | {"call": as_call(read_cube, given)})


def as_cube(data: Cube | Array, *, aligned: bool = True) -> Cube:
    if isinstance(data, pd.DataFrame | str | PathLike) or is_anndata(data):
        return read_cube(data, aligned=aligned)
    return data if isinstance(data, Cube) else Cube.from_array(data)


def _read_sheet(design: Any, request: Request, inputs: list[dict[str, str]]) -> Delimited:
    if isinstance(design, pd.DataFrame):
        is_counter = design.index.name is None and design.index.dtype.kind == "i"
        table = design if is_counter else design.reset_index(allow_duplicates=True)
        texts = [as_text("the design sheet", [table.columns, *table.astype(object).to_numpy()])]
    elif isinstance(design, str | PathLike):
        texts = decode(*load_file(design, inputs))
    else:
        raise ParameterError("`design` must be a file or a DataFrame")
    return Delimited.of(texts, [*request.by, request.time])


def _read_with_sheet(name: str, data: Any, sheet: Delimited, request: Request) -> Cube:
    cells = sheet.text(list(range(len(sheet.header))))
    names = [[unguarded(cell) for cell in cells[at] if cell] for at in cells]
    factors = [at for each in (*request.by, request.time) if (at := sheet.find(each)) is not None]
    first = sheet.name_column(reserved=factors)
    source = _read_source(name, data, names[first], request)
    # The names of the table's columns may stand in any column of the sheet.
    others = (at for at, each in enumerate(names) if len(each) == len(names[first]) > 0)
    matching = (at for at in (first, *others) if None not in find_columns(source, names[at]))
    design = read_design(sheet, request, next(matching, first))
    return read_table(source, design, match_columns(source, design.column_names), request)


def _read_source(name: str, data: Any, expected: list[str], request: Request) -> Source:
    source, notes = None, tuple[str, ...]()
    grid: Frame | Delimited
    if is_anndata(data):
        source = read_anndata(name, data, request.layer, request.time)
    elif isinstance(data, pd.DataFrame):
        grid = Frame.of(name, data)
        if data.columns.nlevels > 1 and all(data.columns.names):
            columns = list(range(len(grid.header)))[-data.shape[1] :]
            source = Source(grid, columns, None, data.columns.to_frame(index=False))
    elif isinstance(data, bytes):
        texts = decode(name, data)
        if (source := read_published(texts[0], request.threads)) is None:
            grid = Delimited.of(texts, expected or list(filter(None, [request.gene_column])))
            notes = (f"Read {grid.name}, of {len(texts)} in the workbook.",) * (len(texts) > 1)
    else:
        raise ParameterError("give a file, a DataFrame or AnnData, or use Cube.from_array")
    if source is None:
        if long := read_long(grid, request):
            return long._replace(notes=notes + long.notes)
        source = recognise(grid, request.value_column)
        if isinstance(grid, Delimited):
            require_at_most("gpulag", grid.n_lines - 1, MOST_GENES, "rows")
    elif request.value_column:
        raise ParameterError(f"the format of {name} says where its values are: omit `value_column`")
    if request.gene_column:
        source = source._replace(naming=source.grid.require(request.gene_column, "gene_column"))
    return source._replace(notes=notes + source.notes)
