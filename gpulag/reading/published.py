"""The text formats of GEO, GCT, Perseus and TRICLUSTER, which put more than a table in one file."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from gpulag.errors import InputError
from gpulag.reading.decoding import Text
from gpulag.reading.delimited import Delimited
from gpulag.reading.layout import split_cells
from gpulag.reading.source import Source
from gpulag.wording import counted

_GCT = re.compile(rb'"?#1\.[23]"?[\s,;]*\n([\d\t ,;"]+)\n')
_GEO_TABLE = re.compile(rb'^"?!series_matrix_table_begin.*\n', re.MULTILINE)
_PERSEUS = re.compile(rb".*\n(?:#.*\n)*?#!\{Type\}(.*)")
_TAB = re.compile(rb"\s*Total Times:\s*(\d+)\s+Total Samples:\s*(\d+)\s+Total Genes:\s*(\d+)")
_TAB_TIME = re.compile(rb"^Time[\t ]+(.*)\n", re.MULTILINE)


def read_published(text: Text, threads: int | None) -> Source | None:
    if sizes := _GCT.match(text.content):
        return _gct(text, [int(each) for each in re.findall(rb"\d+", sizes[1])])
    if text.content[:999].lstrip(b'"\n').startswith((b"!Series_", b"!Sample_", b"!series_matrix")):
        return _geo(text)
    if sizes := _TAB.match(text.content):
        return _tricluster(text, [*map(int, sizes.groups())], threads)
    if types := _PERSEUS.match(text.content):
        grid = Delimited.of([text], ())
        kinds = types[1].decode().split(grid.separator)
        return Source(grid, [at for at, kind in enumerate(kinds) if kind == "E"])
    return None


def _gct(text: Text, sizes: list[int]) -> Source:
    # Version 1.2 has one column of descriptions, and no rows of annotation.
    n_genes, n_columns, n_about_genes, n_about_columns = (*sizes, *(0, 0, 1, 0)[len(sizes) :])[:4]
    lines = text.content.split(b"\n", 3 + n_about_columns)
    heading, about, rows = lines[2:3], lines[3:-1], lines[-1] if len(lines) > 3 else b""
    # Empty lines keep the line numbers true.
    content = b"\n".join([b"", b"", *heading, *[b""] * len(about), rows])
    grid, first = Delimited.of([Text(text.name, content)], ()), 1 + n_about_genes
    columns = [at for at in range(first, len(grid.header)) if grid.header[at]]
    found = int((grid.text([0])[0] != "").sum()), len(columns)
    if found != (n_genes, n_columns):
        raise InputError(
            f"{text.name} declares {n_genes:,} genes and {n_columns:,} columns on line 2, "
            f"but holds {found[0]:,} and {found[1]:,}. Is it cut short?"
        )
    records = split_cells(map(bytes.decode, about), grid.separator)
    annotations = {cells[0]: pd.Series(cells[first:], dtype=object) for cells in records if cells}
    return Source(grid, columns, 0, pd.DataFrame(annotations, range(n_columns)), are_libraries=True)


def _geo(text: Text) -> Source:
    begin = _GEO_TABLE.search(text.content)
    start = begin.end() if begin else len(text.content)
    rows, end, _ = text.content[start:].partition(b"!series_matrix_table_end")
    if b"\n" not in rows.strip(b'" \t,;\n'):
        raise InputError(
            f"{text.name} is a GEO series matrix with no data table, as is usual for sequencing. "
            "The values are in the series' supplementary files."
        )
    if not end:
        raise InputError(f"{text.name} is cut short: it lacks the line !series_matrix_table_end")
    above = text.content[:start].decode()
    grid = Delimited.of([Text(text.name, rows.rstrip(b'"'))], ["ID_REF"])
    grid = replace(grid, first_line=grid.first_line + above.count("\n"))

    columns = [at for at, heading in enumerate(grid.header) if at and heading]
    table = pd.DataFrame(_geo_annotations(above, grid.separator), index=range(len(columns)))
    titles = table["title"].fillna("").tolist() if "title" in table else None
    return Source(grid, columns, 0, table, titles)


def _geo_annotations(lines: str, separator: str) -> dict[str, dict[int, str]]:
    """A characteristic of two channels keeps its plain name only if they cannot be mixed up."""
    found: dict[str, dict[str, dict[int, str]]] = {}
    rows = re.sub(r'\n(?!"?!)', "", lines).split("\n")  # a cell may hold a line break
    about = (row for row in rows if row.lstrip('"').startswith("!Sample_"))
    for key, *cells in split_cells(about, separator):
        for at, cell in enumerate(cells):
            name, colon, value = cell.partition(":")
            if re.match("!Sample_(title|source_name)", key):
                name, value = key.removeprefix("!Sample_"), cell
            elif not colon or not key.startswith("!Sample_characteristics"):
                continue
            values = found.setdefault(name.strip(), {}).setdefault(key[-3:], {})
            values[at] = f"{values[at]}; {value.strip()}" if at in values else value.strip()
    annotations = {}
    for name, channels in found.items():
        varying = [each for each in channels.values() if len(set(each.values())) > 1]
        if all(each == varying[0] for each in varying):
            annotations[name] = (varying or list(channels.values()))[0]
        if len(channels) > 1:
            annotations |= {f"{name}_{channel}": each for channel, each in channels.items()}
    return annotations


def _tricluster(text: Text, sizes: list[int], threads: int | None) -> Source:
    (n_times, n_samples, n_genes), marks = sizes, list(_TAB_TIME.finditer(text.content))
    if len(marks) != n_times or not marks:
        raise InputError(f"{text.name} declares {counted(n_times, 'time')}, but holds {len(marks)}")
    blocks, annotations, first = [], [], None
    for mark, stop in zip(marks, [*(each.start() for each in marks[1:]), None], strict=True):
        time = mark[1].decode().strip()
        name = f"{text.name} (from the line for time {time})"
        grid = Delimited.of([Text(name, text.content[mark.start() : stop])], ["ID", "NAME"])
        samples = [each for each in grid.header[2:] if each]
        labels, numbers = grid.read([0, 1], list(range(2, 2 + len(samples))), threads)
        filled = labels[0].cells() != ""
        genes = labels[1].cells()[filled].tolist()
        first = genes if first is None else first
        if (len(genes), len(samples)) != (n_genes, n_samples) or genes != first:
            raise InputError(
                f"{name} must have the {n_genes:,} genes and {n_samples} samples that the file "
                "declares, with the genes in the same order at each time"
            )
        blocks.append(numbers[filled])
        annotations += [(sample, time) for sample in samples]
    table = pd.DataFrame(np.hstack(blocks), pd.Index(genes), list(map("_".join, annotations)))
    return Source.of(text.name, table, pd.DataFrame(annotations, columns=["condition", "time"]))
