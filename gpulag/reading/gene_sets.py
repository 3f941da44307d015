"""A GMT file: on each line a term, its description, and its genes."""

import csv
import re

from gpulag.errors import InputError
from gpulag.reading.decoding import decode

# As in Enrichr's libraries.
_WEIGHT = re.compile(r", ?-?\d+(\.\d+)?([eE][+-]?\d+)?$")
_NO_DESCRIPTION = re.compile(r"|n/?a|none|null|[-.]|https?://\S+", re.IGNORECASE)


def read_gene_sets(
    name: str, content: bytes, descriptions: dict[str, str] | None = None
) -> dict[str, set[str]]:
    """`descriptions` gets those of the file that are more than a placeholder or a link."""
    text = decode(name, content)[0].content.decode()
    # A spreadsheet may have saved it with another separator.
    separator = "\t" if "\t" in text else max("\t;,", key=text.count)
    sets: dict[str, set[str]] = {}
    for line in text.split("\n"):
        try:
            cells = next(csv.reader([line], delimiter=separator, strict=True), [])
        except csv.Error:  # GMT has no quoting of its own, so a stray quote is only text
            cells = [cell.strip('" ') for cell in line.split(separator)]
        genes = {_WEIGHT.sub("", cell.strip()) for cell in cells[2:]} - {""}
        if genes and not cells[0].startswith("# "):
            sets.setdefault(cells[0].strip(), set()).update(genes)
            if descriptions is not None and not _NO_DESCRIPTION.fullmatch(cells[1].strip()):
                descriptions[cells[0].strip()] = cells[1].strip()
    if not sets:
        raise InputError(
            f"{name} holds no gene sets. In a GMT file, each line has a term, a description "
            "and the genes, with tabs between them."
        )
    return sets
