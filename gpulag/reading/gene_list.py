"""A list of genes: their names alone, or each with its cluster or class."""

import pandas as pd

from gpulag.errors import InputError
from gpulag.reading.decoding import decode, unguarded
from gpulag.reading.delimited import Delimited
from gpulag.reading.grid import NAME_HEADING
from gpulag.reading.layout import split_cells
from gpulag.reading.numbers import MISSING
from gpulag.wording import listed

_USUAL_HEADINGS = ("cluster", "class", "label", "group", "module")


def read_gene_list(name: str, content: bytes) -> list[str]:
    """Each name once, in order. Of several columns, the one headed gene or else the first."""
    text = decode(name, content)[0].content.decode()
    lines = [line for line in text.split("\n") if line.strip(' \t,;"') and line[0] != "#"]
    # A name may hold a comma or a semicolon, so those part columns only if every line has them.
    separator = next((mark for mark in "\t;," if all(mark in line for line in lines)), "\t")
    rows = [next(split_cells([line], separator)) for line in lines]
    headed = [at for at, cell in enumerate(rows[0] if rows else []) if NAME_HEADING.fullmatch(cell)]
    if rows and rows[0][-1] in ("x", "V1", "0") and not any(rows[0][:-1]):  # a vector's heading
        headed = [-1]
    if headed:
        names = [row[headed[0]] for row in rows[1:] if len(row) > headed[0]]
    else:
        names = rows[0] if len(rows) == 1 else [row[0] for row in rows]
    if not (genes := list(dict.fromkeys(filter(None, map(unguarded, names))))):
        raise InputError(f"{name} holds no gene names. Write one on each line.")
    return genes


def read_labels(name: str, content: bytes, column: str | None) -> pd.Series:
    """Labels as text, indexed by the gene names of the first column."""
    headings = [column, "cluster"] if column else _USUAL_HEADINGS
    table = Delimited.of(decode(name, content), ["gene", *headings])
    found = [at for heading in headings if (at := table.find(heading)) is not None]
    if (naming := table.find("gene")) is None:
        naming = table.name_column(reserved=found)
    others = [at for at, heading in enumerate(table.header) if heading and at != naming]
    labelling = [at for at in found if at != naming] or ([] if column or others[1:] else others)
    if not labelling:
        raise InputError(
            f"{name} must have gene names and a column of clusters. "
            f"It has {listed(table.header, most=12)}: choose with `column`."
        )
    cells = table.text([naming, labelling[0]])
    genes, labels = (cells[at][cells[naming] != ""] for at in cells)
    heading = table.header[labelling[0]]
    if not found and table.header[naming] and (labels == heading).any():
        raise InputError(f"{name} has no header. Add one, with the names gene and cluster.")
    # As written by R, pandas or a spreadsheet, 1 and 1.0 are one cluster.
    labels = labels.mask(labels.isin(MISSING)).str.replace(r"^(-?\d+)[.,]0$", r"\1", regex=True)
    return labels.set_axis(list(map(unguarded, genes))).rename(heading)
