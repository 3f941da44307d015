"""A GMT file: on each line a term, its description, and its genes."""

import csv
import io

from gpulag.errors import InputError
from gpulag.reading.decoding import decode

_SEPARATORS = "\t;,"


def read_gene_sets(name: str, content: bytes) -> dict[str, set[str]]:
    text = decode(name, content)[0].content.decode()
    # A spreadsheet may have saved it with another separator.
    separator = "\t" if "\t" in text else max(_SEPARATORS, key=text.count)
    sets: dict[str, set[str]] = {}
    try:
        for line in io.StringIO(text):
            cells = [cell.strip() for cell in next(csv.reader([line], delimiter=separator), [])]
            if any(cells[2:]) and not cells[0].startswith("# "):
                sets.setdefault(cells[0], set()).update(filter(None, cells[2:]))
    except csv.Error as error:
        raise InputError(f"{name} cannot be split into cells: {error}") from error
    if not sets:
        raise InputError(
            f"{name} holds no gene sets. In a GMT file, each line has a term, a description "
            "and the genes, with tabs between them."
        )
    return sets
