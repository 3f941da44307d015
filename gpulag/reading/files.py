"""`gpulag.read_cube`."""

from collections.abc import Sequence
from dataclasses import replace
from hashlib import sha256
from os import PathLike
from pathlib import Path
from time import perf_counter
from typing import Any

from gpulag.cube import Cube
from gpulag.errors import InputError, ParameterError
from gpulag.reading.design import DEFAULT_BY, DEFAULT_TIME, read_design
from gpulag.reading.npz import read_npz
from gpulag.reading.table import read_table


def read_cube(
    path: str | PathLike[str],
    design: str | PathLike[str] | None = None,
    *,
    by: str | Sequence[str] = DEFAULT_BY,
    time: str = DEFAULT_TIME,
    time_label: str | None = None,
    aligned: bool = True,
) -> Cube:
    """Read a table with its design sheet, or an .npz file. docs/input.md has the formats.

    Args:
        path: A delimited table with genes in rows, which may be gzipped; or an .npz file.
        design: For a table: a sheet whose first column names the table's columns.
        by: The sheet's column or columns that make a sample.
        time: The sheet's column of times. Columns that agree in `by` and `time` are replicates.
        time_label: A column of real times to show, where samples share steps but not clocks.
        aligned: Refuse samples that were measured at different times. Only `cluster` can use them.

    Raises:
        InputError: A file is absent, cannot be read, or does not match the other.
        ParameterError: A table has no sheet, or an .npz file has one.
    """
    started = perf_counter()
    inputs: list[dict[str, str]] = []
    options: dict[str, Any] = {}
    data = load_file(path, inputs)
    if Path(path).suffix.lower() == ".npz":
        if design is not None:
            raise ParameterError(f"{path} holds its own samples and times: leave out `design`")
        cube = read_npz(*data)
    elif design is None:
        raise ParameterError(
            f"{path} needs a `design` sheet: a row for each of its columns, "
            "with the column's name, its condition and its time"
        )
    else:
        factors = [by] if isinstance(by, str) else list(by)
        if not factors:
            raise ParameterError("`by` must name at least one column")
        options = {"by": factors, "time": time, "time_label": time_label}
        sheet = read_design(*load_file(design, inputs), factors, time, time_label, aligned=aligned)
        cube = read_table(*data, sheet)
    timings = {"read": round(perf_counter() - started, 4)}
    return replace(cube, source={"inputs": inputs, "options": options, "timings": timings})


def load_file(path: str | PathLike[str], inputs: list[dict[str, str]]) -> tuple[str, bytes]:
    """A file's name and content. Its checksum is added to `inputs`."""
    try:
        content = Path(path).expanduser().read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    inputs.append({"name": Path(path).name, "sha256": sha256(content).hexdigest()})
    return str(path), content
