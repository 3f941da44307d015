"""`gpulag.export`: a result as one workbook, or as gene lists."""

import csv
from collections.abc import Iterable, Iterator, Mapping
from math import isfinite
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gpulag.errors import OutputError, ParameterError
from gpulag.results.activity import Activity
from gpulag.results.base import Tables
from gpulag.results.folder import publish_file
from gpulag.results.loading import as_analysis, load_result
from gpulag.results.timing import Timing

# Excel's limits.
_MOST_ROWS, _MOST_COLUMNS, _MOST_CHARACTERS = 1_048_576, 16_384, 32_767
_NARROWEST, _WIDEST, _ROWS_MEASURED = 10, 50, 200


def export(
    result: Tables | Timing | Activity | str | PathLike[str],
    file: str | PathLike[str],
    *,
    force: bool = False,
) -> None:
    """Write a result, or the one in a folder, as one file.

    The ending `.xlsx` gives a workbook with a sheet for each table. `.gmt` gives a gene list for
    each cluster or, from `time_genes`, for each sample and direction. The file appears whole or not
    at all. `force` replaces one that exists.
    """
    path = Path(file)
    if path.suffix.lower() not in (".gmt", ".xlsx"):
        raise ParameterError(
            f"cannot tell what to write from {path.name!r}: end it in .xlsx or .gmt"
        )
    found = load_result(result) if isinstance(result, str | PathLike) else result
    if path.suffix.lower() == ".gmt":
        lists = list(_gmt_lines(found if isinstance(found, Timing) else as_analysis(found)))
        publish_file(path, lambda draft: _write_gmt(lists, draft), force=force)
    else:
        settings = pd.DataFrame(_flattened(found.run), columns=["key", "value"], dtype=object)
        sheets = found.tables()
        if not isinstance(found, Timing):
            sheets = {"clusters": found.clusters} | sheets
        if not isinstance(found, Activity) and found.stored is not None:
            sheets["values"] = found.values.reset_index(allow_duplicates=True)
        sheets["run"] = settings
        publish_file(path, lambda draft: _write_workbook(sheets, draft), force=force)


def _gmt_lines(found: Tables | Timing) -> Iterator[list[str]]:
    for name, genes in _gene_lists(found):
        # A line break in a name would start another list.
        title, *names = (" ".join(each.splitlines()) for each in (name, *genes))
        yield [title, f"gpulag {found.run['command']}", *dict.fromkeys(names)]


def _gene_lists(found: Tables | Timing) -> Iterator[tuple[str, Iterable[str]]]:
    if isinstance(found, Timing):
        for (sample, direction), names in found.gene_lists().items():
            yield f"{sample}_{direction}", names
        return
    for kind, members in found.memberships().items():
        for number, genes in members.groupby("cluster").gene:
            yield f"{kind.replace('cluster', found.noun)}_{number}", genes


def _write_gmt(lists: list[list[str]], path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter="\t", lineterminator="\n").writerows(lists)


def _flattened(value: Any, key: str = "") -> Iterator[tuple[str, Any]]:
    if isinstance(value, Mapping):
        for name, each in value.items():
            yield from _flattened(each, f"{key}: {name}" if key else name)
    elif isinstance(value, list | tuple):
        for each in value:
            yield from _flattened(each, key)
    else:
        yield key, value


def _write_workbook(sheets: dict[str, pd.DataFrame], path: Path) -> None:
    import xlsxwriter

    options = {"constant_memory": True, "use_zip64": True, "tmpdir": path.parent}
    # As a file object, so that a full disk raises a plain OSError.
    with path.open("wb") as file, xlsxwriter.Workbook(file, options) as book:
        bold = book.add_format({"bold": True})
        for name, table in sheets.items():
            if table.shape[1] > _MOST_COLUMNS:
                raise OutputError(
                    f"{name} has more columns than a workbook can hold: use {name}.tsv"
                )
            for part, first in enumerate(range(0, max(len(table), 1), _MOST_ROWS - 1), 1):
                sheet = book.add_worksheet(name if part == 1 else f"{name} {part}")
                _fill(sheet, table.iloc[first : first + _MOST_ROWS - 1], bold)


def _fill(sheet: Any, table: pd.DataFrame, bold: Any) -> None:
    sheet.freeze_panes(1, 1)
    sheet.autofilter(0, 0, len(table), table.shape[1] - 1)
    for at, (heading, cells) in enumerate(table.head(_ROWS_MEASURED).items()):
        texts = [heading, *(each for each in cells if isinstance(each, str))]
        sheet.set_column(
            at, at, min(max(_NARROWEST, *(len(str(each)) + 3 for each in texts)), _WIDEST)
        )
        sheet.write_string(0, at, str(heading), bold)
    for row, line in enumerate(table.itertuples(index=False, name=None), 1):
        for at, cell in enumerate(line):
            # Never `write`, which would turn some text into formulas and links.
            if isinstance(cell, str):
                if len(cell) > _MOST_CHARACTERS:
                    raise OutputError(f"{cell[:20]!r}... is longer than a workbook's cell can hold")
                if cell:
                    sheet.write_string(row, at, cell)
            elif isinstance(cell, bool | np.bool_):
                sheet.write_boolean(row, at, cell)
            elif cell is not None and cell is not pd.NA and cell == cell:
                if isfinite(cell):
                    sheet.write_number(row, at, cell)
                else:
                    sheet.write_string(row, at, str(cell))
