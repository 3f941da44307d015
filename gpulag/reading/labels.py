"""A table of genes and the cluster or class of each."""

import pandas as pd

from gpulag.errors import InputError
from gpulag.reading.decoding import decode, unguarded
from gpulag.reading.delimited import Delimited
from gpulag.reading.numbers import MISSING
from gpulag.wording import listed

_USUAL_HEADINGS = ("cluster", "class", "label", "group", "module")


def read_labels(name: str, content: bytes, column: str | None) -> pd.Series:
    """Labels as text, indexed by the gene names of the first column."""
    headings = [*([column] if column else []), *_USUAL_HEADINGS]
    table = Delimited.of(decode(name, content), ["gene", *headings])
    found = [at for heading in headings if (at := table.find(heading)) is not None]
    if column and table.find(column) is None and table.find("cluster") is None:
        found = []
    if (naming := table.find("gene")) is None:
        naming = table.name_column(reserved=found)
    others = [at for at, heading in enumerate(table.header) if heading and at != naming]
    labelling = [at for at in found if at != naming] or (others if not column else [])
    if not labelling or (not found and len(others) > 1):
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
