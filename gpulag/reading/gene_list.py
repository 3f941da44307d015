"""A list of gene names, one on each line."""

from gpulag.errors import InputError
from gpulag.reading.decoding import decode, unguarded
from gpulag.reading.grid import NAME_HEADING
from gpulag.reading.layout import split_cells


def read_gene_list(name: str, content: bytes) -> list[str]:
    """Each name once, in order. Of several columns, the one headed gene or else the first."""
    text = decode(name, content)[0].content.decode()
    lines = [line for line in text.split("\n") if line.strip(' \t,;"') and line[0] != "#"]
    # A name may hold a comma or a semicolon, so those part columns only if every line has them.
    separator = next((mark for mark in "\t;," if all(mark in line for line in lines)), "\t")
    rows = [next(split_cells([line], separator)) for line in lines]
    headed = [at for at, cell in enumerate(rows[0] if rows else []) if NAME_HEADING.fullmatch(cell)]
    if rows and rows[0][-1] in ("x", "V1") and not any(rows[0][:-1]):  # as R writes a vector
        headed = [-1]
    if headed:
        names = [row[headed[0]] for row in rows[1:] if len(row) > headed[0]]
    else:
        names = rows[0] if len(rows) == 1 else [row[0] for row in rows]
    if not (genes := list(dict.fromkeys(filter(None, map(unguarded, names))))):
        raise InputError(f"{name} holds no gene names. Write one on each line.")
    return genes
