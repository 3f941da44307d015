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
from gpulag.reading.anndata_input import is_anndata, load_h5ad, read_anndata
from gpulag.reading.decoding import as_text, decode
from gpulag.reading.delimited import Delimited
from gpulag.reading.design import DEFAULT_BY, DEFAULT_TIME, Design, Request, read_design
from gpulag.reading.frame import Frame
from gpulag.reading.loading import load_file
from gpulag.reading.long import read_long
from gpulag.reading.npz import read_npz
from gpulag.reading.own_design import own_design
from gpulag.reading.published import read_published
from gpulag.reading.source import Source
from gpulag.reading.table import match_columns, read_table
from gpulag_backends import Array

_HDF5 = b"\x89HDF"


def read_cube(
    path: str | PathLike[str] | pd.DataFrame | Any,
    design: str | PathLike[str] | pd.DataFrame | None = None,
    *,
    by: str | Sequence[str] = DEFAULT_BY,
    time: str = DEFAULT_TIME,
    time_label: str | None = None,
    layer: str | None = None,
    aligned: bool = True,
) -> Cube:
    """Read expression data in any of the forms of docs/input.md.

    Args:
        path: A file, a DataFrame or an AnnData object. It is not changed.
        design: A sheet whose first column, or index, names the table's columns. Without one, the
            design comes from the data's own annotation or column names.
        by: The sheet's column or columns that make a sample.
        time: The sheet's column of times. Columns that agree in `by` and `time` are replicates.
        time_label: A column of real times to show, where samples share steps but not clocks.
        layer: For AnnData, a layer to read in place of `X`.
        aligned: Refuse samples that were measured at different times. Only `cluster` can use them.

    Raises:
        InputError: A file is absent, cannot be read, is ambiguous, or does not match the other.
        ParameterError: An option does not apply to this data.
        TooLargeError: The data is beyond the limits, or cannot fit in memory.
    """
    started = perf_counter()
    request = Request([by] if isinstance(by, str) else list(by), time, time_label, aligned)
    if not request.by:
        raise ParameterError("`by` must name at least one column")
    inputs: list[dict[str, str]] = []
    data: Any
    name, data = load_file(path, inputs) if isinstance(path, str | PathLike) else ("the data", path)
    if isinstance(data, bytes) and data.startswith(_HDF5):
        data = load_h5ad(name, data)
    if layer is not None and not is_anndata(data):
        raise ParameterError("`layer` applies only to AnnData")

    if Path(name).suffix.lower() == ".npz":
        if design is not None:
            raise ParameterError(f"{name} holds its own samples and times: leave out `design`")
        cube, options = read_npz(name, data), {}
    else:
        sheet = None if design is None else _read_sheet(design, request, inputs)
        source = _read_source(name, data, sheet, request, layer)
        if sheet is None:
            sheet, columns = own_design(source, request)
        else:
            columns = match_columns(source, list(sheet.sheet.index))
        cube = read_table(source, sheet, columns)
        options = {"by": request.by, "time": time, "time_label": time_label}
    timings = {"read": round(perf_counter() - started, 4)}
    call = as_call(
        read_cube, {"path": path, "design": design, "layer": layer, "aligned": aligned} | options
    )
    about = {"inputs": inputs, "options": options, "timings": timings, "call": call}
    return replace(cube, source=about)


def as_cube(data: Cube | Array, *, aligned: bool = True) -> Cube:
    if isinstance(data, Cube):
        return data
    if isinstance(data, pd.DataFrame | str | PathLike) or is_anndata(data):
        return read_cube(data, aligned=aligned)
    return Cube.from_array(data)


def _read_sheet(design: Any, request: Request, inputs: list[dict[str, str]]) -> Design:
    if isinstance(design, pd.DataFrame):
        is_counter = design.index.name is None and design.index.dtype.kind == "i"
        table = design if is_counter else design.reset_index(allow_duplicates=True)
        texts = [as_text("the design sheet", table)]
    elif isinstance(design, str | PathLike):
        texts = decode(*load_file(design, inputs))
    else:
        raise ParameterError("`design` must be a file or a DataFrame")
    return read_design(Delimited.of(texts, [*request.by, request.time]), request)


def _read_source(
    name: str, data: Any, sheet: Design | None, request: Request, layer: str | None
) -> Source:
    if is_anndata(data):
        return read_anndata(name, data, layer, request.time)
    if isinstance(data, pd.DataFrame):
        source = Source(Frame.of(name, data))
        if data.columns.nlevels > 1 and all(data.columns.names):
            first = len(source.grid.header) - data.shape[1]
            source = Source(source.grid, first, data.columns.to_frame(index=False))
    elif isinstance(data, bytes):
        texts = decode(name, data)
        if published := read_published(texts[0]):
            return published
        grid = Delimited.of(texts, () if sheet is None else list(sheet.sheet.index))
        is_counted = grid.header[:2] == ["Geneid", "Chr"]  # featureCounts
        notes = (f"Read {grid.name}, of {len(texts)} in the workbook.",) * (len(texts) > 1)
        source = Source(grid, numbers_are_replicates=is_counted, notes=notes)
    else:
        raise ParameterError(
            "read_cube takes a file, a DataFrame or AnnData. For an array, use Cube.from_array."
        )
    return read_long(source.grid, request.by, request.time) or source
