"""Telling a table's columns of values from what is only said about its genes."""

import re

from gpulag.errors import InputError
from gpulag.reading.grid import COUNTER_HEADING, Grid
from gpulag.reading.headerless import require_header
from gpulag.reading.heading_parts import spells_a_design, states_time_or_replicate
from gpulag.reading.nameless import holds_values
from gpulag.reading.numbers import MISSING, are_mostly_numbers, is_number
from gpulag.wording import listed

_ABOUT_GENES = re.compile(
    r"((gene|transcript|probe|exon|effective|eff|entrez|ncbi|ensembl|tax|percent|mean|base|ave|avg|"
    r"adj|log2?|row|cds|tx)[ ._-]*)*"
    r"(gene|probe|ids?|name|symbol|description|(bio)?type|chr(om(osome)?)?|seqnames?|start|end|stop|"
    r"strand|pos(ition)?|tss|len|width|size|gc|entrez|index|number|no|gweight|mean|median|average|"
    r"sum|total|sd|var(iance)?|expr|cpm|fc|fold[ ._-]*change|lfcse|stat|fdr|score|rank|cluster)"
    r"([ ._-]*\(?(position|name|content|bp|kb|%)\)?)*"
    r"|.*[ ._-]id|.*length.*|(.*[ ._-])?[pq][ ._-]*(val(ue)?|adj)",
    re.IGNORECASE,
)
_ALSO_CONDITIONS = ("total", "sd", "no", "gc", "pos", "start", "end", "stop")
_ROW_HEADINGS = ("gene", "id", "time", "replicate", "rep", "condition", "sample")


def is_about_genes(heading: str) -> bool:
    return bool(_ABOUT_GENES.fullmatch(heading))


def value_columns(grid: Grid) -> list[int]:
    """Those that hold mostly numbers, and are not named like annotation or statistics."""
    header = grid.header
    present = [not MISSING.issuperset(cells) for cells in grid.top]
    numeric = list(map(are_mostly_numbers, grid.top))
    require_header(grid, numeric)
    unnamed = [
        at + 1 for at in range(1, len(header)) if not header[at] and present[at] and numeric[at]
    ]
    if unnamed or "".join(grid.top[0][:1]).casefold() in _ROW_HEADINGS:
        fault = (
            f"column {unnamed[0]} has numbers but no name" if unnamed else "two rows are headers"
        )
        raise InputError(
            f"in {grid.name}, {fault}. Name the columns in one row, like liver_4h_rep2."
        )

    # Whole numbers may be IDs, but a first column of decimals, or named like a library, is not.
    names = [cell for cell in grid.top[0] if cell not in MISSING]
    is_like_values = "." in "".join(names) or spells_a_design(header[0])
    is_like_values &= not COUNTER_HEADING.fullmatch(header[0]) and all(map(is_number, names))
    columns = [
        at
        for at in range(0 if is_like_values else 1, len(header))
        if header[at]
        and not is_about_genes(header[at])
        and (numeric[at] or states_time_or_replicate(header[at]))
    ]
    if not is_like_values and not is_about_genes(header[0]) and holds_values(grid, 0, columns):
        columns.insert(0, 0)
    doubtful = [
        name
        for at, name in enumerate(header)
        if at and numeric[at] and name.casefold() in _ALSO_CONDITIONS
    ]
    is_located = any(name.casefold().startswith("chr") for name in header)
    if doubtful and not is_located and not any(spells_a_design(header[at]) for at in columns):
        raise InputError(
            f"in {grid.name}, {listed(doubtful)} could be data or annotation. "
            "Give a `design` sheet that names the columns of data."
        )
    return columns
