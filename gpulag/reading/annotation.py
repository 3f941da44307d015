"""Telling a table's columns of values from what is only said about its genes."""

import re

from gpulag.reading.grid import Grid
from gpulag.reading.headings import spells_a_design
from gpulag.reading.numbers import MISSING, is_number

_ROWS_TO_JUDGE = 300
_ABOUT_GENES = re.compile(
    r"((gene|transcript|probe|exon|effective|eff|entrez|ncbi|ensembl|tax|percent|mean|base|ave|avg|"
    r"adj|log2?|row|cds|tx)[ ._-]*)*"
    r"(gene|probe|id|ids|name|symbol|description|(bio)?type|chr(om(osome)?)?|seqnames?|start|end|stop|strand|"
    r"pos(ition)?|tss|len(gth)?|width|size|gc|entrez|index|number|no|gweight|mean|median|average|sum|"
    r"total|sd|var(iance)?|expr|fc|fold[ ._-]*change|lfcse|stat|[pq][ ._-]*(val(ue)?|adj)|fdr|"
    r"score|"
    r"rank|cluster)([ ._-]*\(?(position|name|content|bp|kb|%)\)?)*",
    re.IGNORECASE,
)


def value_columns(grid: Grid) -> list[int]:
    """Those that hold mostly numbers, and are not named like annotation or statistics."""
    cells = grid.text(list(range(len(grid.header))), _ROWS_TO_JUDGE)

    def holds_values(at: int) -> bool:
        present = [cell for cell in cells[at] if cell not in MISSING]
        return 2 * sum(map(is_number, present)) >= len(present)

    # Whole numbers may be IDs, but a first column of decimals, or named like a library, is not.
    is_like_values = "." in "".join(cells[0]) or spells_a_design(grid.header[0])
    first = int(not is_like_values or not all(map(is_number, cells[0][~cells[0].isin(MISSING)])))
    return [
        at
        for at, heading in enumerate(grid.header)
        if at >= first and heading and not _ABOUT_GENES.fullmatch(heading) and holds_values(at)
    ]
