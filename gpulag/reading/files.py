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
from gpulag.reading.design import DEFAULT_TIME, read_design
from gpulag.reading.npz import read_npz
from gpulag.reading.table import read_table


def read_cube(
    path: str | PathLike[str],
    design: str | PathLike[str] | None = None,
    *,
    by: str | Sequence[str] = "condition",
    time: str = DEFAULT_TIME,
    time_label: str | None = None,
) -> Cube:
    """Read a table with its design sheet, or an .npz file. docs/input.md has the formats.

    Args:
        path: A delimited table with genes in rows, which may be gzipped; or an .npz file.
        design: For a table: a sheet whose first column names the table's columns.
        by: The sheet's column or columns that make a sample.
        time: The sheet's column of times. Columns that agree in `by` and `time` are replicates.
        time_label: A column of real times to show, where samples share steps but not clocks.

    Raises:
        InputError: A file is absent, cannot be read, or does not match the other.
        ParameterError: A table has no sheet, or an .npz file has one.
    """
    started = perf_counter()
    inputs: list[dict[str, str]] = []
    options: dict[str, Any] = {}

    def load(file: str | PathLike[str]) -> tuple[str, bytes]:
        try:
            content = Path(file).expanduser().read_bytes()
        except OSError as error:
            raise InputError(f"cannot read {file}: {error.strerror}") from error
        inputs.append({"name": Path(file).name, "sha256": sha256(content).hexdigest()})
        return str(file), content

    data = load(path)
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
        cube = read_table(*data, read_design(*load(design), factors, time, time_label))
    timings = {"read": round(perf_counter() - started, 4)}
    return replace(cube, source={"inputs": inputs, "options": options, "timings": timings})
