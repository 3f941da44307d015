"""Which column of a wide table names the genes, and which hold the data.

A word alone only raises a doubt. To be left out, a column must also be unlike the others.
"""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from gpulag.errors import InputError
from gpulag.reading.grid import Grid, is_heading_of_names
from gpulag.reading.heading_parts import as_first_written, split_numbers, states_time_or_replicate
from gpulag.reading.numbers import MISSING, is_number, rough_numbers
from gpulag.reading.source import Source
from gpulag.wording import listed

_MEASURE = re.compile(
    r"mean|median|average|avg|fc|lfc|fold|log(fc|2fc|cpm)?|ratio|[fr]pkm|[tc]pm|counts?|reads|"
    r"intensity|ibaq|lfq|abundance|expr|expression|norm|normali[sz]ed|estimate|coef"
)
_STATISTIC = re.compile(
    r"p?adj|[pq]?val(ue)?s?|fdr|stat|lfcse|std|stde?v|stderr|sem|var(iance)?|err(or)?|conf|cv|"
    r"z?score|rank|length|peptides|coverage|pct|percent|detection|entrez|id"
)
_ALSO_CONDITION = re.compile(
    r"s[de]|ci|[pq]|total|sum|no|gc|pos(ition)?|start|end|stop|chr(om(osome)?)?|strand|len|width|"
    r"size|index|number|cluster|module|tss|max|phase|period|amplitude|lower|upper"
)
_ANNOTATION = re.compile(
    r"(gene|transcript|tx|exon|eff|effective)?[\W_]*length([\W_].*)?|entrez.*|chr(om(osome)?)?|"
    r"(.*[\W_])?(id|fdr|[pq][\W_]?(val|value|adj))|(base)?mean|median|average|variance|lfcse|"
    r"log2?[\W_]?(fc|foldchange|cpm)|gc[\W_]?content|rank|cluster",
    re.IGNORECASE,
)
_ROW_HEADINGS = ("gene", "id", "time", "replicate", "rep", "condition", "sample")
_SET_APART = "both name and pattern mark as annotation"
_FEWEST_TO_JUDGE = 20
_FEWEST_COLUMNS_FOR_GENES = 100


def gene_column(grid: Grid, data: Collection[int]) -> int:
    """The first column, unless it holds values. Then it is the column of text."""
    first = grid.name_column(reserved=data)
    for at in (first, 0):
        if at not in data and (not grid.numeric[at] or _holds_ids(grid, at)):
            return at
    free = [at for at, name in enumerate(grid.header) if name and at not in (first, *data)]
    named = [at for at in free if is_heading_of_names(grid.header[at])]
    texts = [at for at in free if not grid.numeric[at]]
    if not named and len(texts) != 1:
        raise InputError(
            f"{grid.name} must begin with a column of gene names, but {grid.header[first]!r} "
            "could hold values. Name the column of genes with `gene_column`."
        )
    return ([at for at in named if at in texts] or named or texts)[0]


def _holds_ids(grid: Grid, column: int) -> bool:
    """By its heading, or as whole numbers that only rise or that leave none out."""
    ids = rough_numbers(grid.top[column])
    is_numbering = (np.diff(ids) > 0).all() or (np.diff(np.sort(ids)) == 1).all()
    is_numbering &= len(ids) >= 5 and not (ids % 1).any()
    is_numbering &= not states_time_or_replicate(grid.header[column])
    return bool(is_numbering) or is_heading_of_names(grid.header[column])


def require_header(grid: Grid) -> None:
    """A first row of numbers needs a heading such as gene, or must go like a clock."""
    naming = grid.numeric.index(False) if False in grid.numeric else 0
    corner = grid.header[naming]
    headings = [name for at, name in enumerate(grid.header) if grid.numeric[at] and at != naming]
    if not any(headings) or is_heading_of_names(corner) or is_heading_of_names(grid.header[0]):
        return
    headings = as_first_written(headings)
    times = rough_numbers(list(dict.fromkeys(filter(None, headings))))
    steps = np.diff(times)
    is_clock = len(steps) > 1 and (steps > 0).all() and (times[0] == 0 or np.ptp(steps) == 0)
    is_values = all(name in MISSING or is_number(name) for name in headings)
    if is_values and (not is_clock or re.search(r"\d", corner)):
        raise InputError(
            f"{grid.name} seems to have no header: {listed(grid.header, most=4)} look like a gene "
            "and its values. Add a row of column names, like gene and liver_4h_rep2. "
            f"If that is the header, give {corner!r} as `gene_column`."
        )


def data_columns(source: Source) -> tuple[Source, list[int], list[str]]:
    """The source with its annotation marked; the columns that fit one pattern; and the doubts."""
    grid, header, naming = source.grid, source.grid.header, source.naming
    if naming is None:
        require_header(grid)
        naming = gene_column(grid, ())
    taken = {naming, *source.own} | ({0} if is_heading_of_names(header[0]) else set())
    free = [at for at in range(len(header)) if at not in taken]
    empty = [at for at in free if MISSING.issuperset(grid.top[at])]
    below = grid.text(empty) if any(header[at] for at in empty) else pd.DataFrame()
    columns, doubts = [], []
    for at in free:
        cells = [cell for cell in below.get(at, grid.top[at]) if cell not in MISSING]
        is_stated = states_time_or_replicate(header[at])
        if (is_number(cells[0]) if at in empty else grid.numeric[at]) if cells else is_stated:
            columns.append(at)
        elif is_stated and (text := [cell for cell in cells if not is_number(cell)]):
            line = grid.first_line + list(below.get(at, grid.top[at])).index(text[0])
            doubts.append(f"line {line}, column {header[at]!r}: {text[0]!r} is not a number")
    unnamed = [f"column {at + 1} has numbers but no name" for at in columns if not header[at]]
    if unnamed or "".join(grid.top[0][:1]).casefold() in _ROW_HEADINGS:
        fault = unnamed[0] if unnamed else "two rows are headers"
        raise InputError(f"in {grid.name}, {fault}. Name columns in one row, like liver_4h_rep2.")
    own = dict(source.own)
    for find in (_outside_the_pattern, _unlike_in_values, _named_as_statistics):
        odd = find(grid, columns)
        if find is not _named_as_statistics:
            own |= {at: _SET_APART for at in odd if _ANNOTATION.fullmatch(header[at])}
        if unsure := [header[at] for at in sorted(odd - own.keys())]:
            doubts.append(f"{listed(unsure, 20)} may or may not be data, and would be left out")
        columns = [at for at in columns if at not in odd] or columns
    if (n := len(columns)) >= _FEWEST_COLUMNS_FOR_GENES and 2 * len(grid.text([0], n)) < n:
        doubts.append("there are far more columns than rows. Genes must be in rows: transpose it")
    return source._replace(own=own), columns, doubts


def _outside_the_pattern(grid: Grid, columns: list[int]) -> set[int]:
    """Names with no time, replicate or number, beside several that have one."""
    names = as_first_written([grid.header[at] for at in columns])
    keys, numbers = split_numbers(names)
    series = pd.Series(keys).duplicated(keep=False) & (pd.Series(numbers) != "")
    stated = [states_time_or_replicate(name) or bool(re.search(r"\dh", name)) for name in names]
    plain = {at for at, *marks in zip(columns, stated, numbers, strict=True) if not any(marks)}
    return plain if (series | pd.Series(stated, dtype=bool)).sum() >= 2 else set()


def _named_as_statistics(grid: Grid, columns: list[int]) -> set[int]:
    """Those that a word such as padj sets apart, or all but the first of several measures."""
    split = {at: re.sub(r"(?<=[a-z\d])(?=[A-Z])", " ", grid.header[at]).lower() for at in columns}
    words = {at: set(re.findall(r"[^\W\d_]+", name)) for at, name in split.items()}
    shared = set.intersection(*words.values()) if len(words) > 1 else set()
    varying = set().union(*words.values()) - shared
    # SD beside LD is a short day, if it has its own times or replicates in names of one form.
    is_even = len({len(each) for each in words.values()}) == 1
    is_even &= all(re.search(r"\d", name) for name in split.values())
    is_even |= all(re.search(r"(\D|rep)\d$", name) for name in split.values())
    statistics = set(filter(_STATISTIC.fullmatch, varying))
    statistics |= set() if is_even else set(filter(_ALSO_CONDITION.fullmatch, varying))
    measures = set(filter(_MEASURE.fullmatch, varying))
    kinds = {at: words[at] & measures for at in columns if not words[at] & statistics}
    kept = min(kinds.values(), key=bool, default=None)
    return {at for at in columns if kinds.get(at) != kept or kept is None}


def _unlike_in_values(grid: Grid, columns: list[int]) -> set[int]:
    """Probabilities beside larger values or, under plain names, whole numbers beside fractions."""
    values = {at: rough_numbers(grid.top[at][:100]) for at in columns[:100]}
    values = {at: each[np.isfinite(each) & (each != 0)] for at, each in values.items()}
    values = {at: each for at, each in values.items() if len(set(each)) >= _FEWEST_TO_JUDGE}
    kinds = [{at: np.mean((each >= 0) & (each <= 1)) for at, each in values.items()}]
    if not any(re.search(r"\d", grid.header[at]) for at in columns):
        kinds.append({at: np.mean(each % 1 == 0) for at, each in values.items()})
    for shares in kinds:
        pure = {at for at, share in shares.items() if share == 1}
        if pure and min(shares.values()) < 0.5:
            return pure if 2 * len(pure) <= len(shares) else set(shares) - pure
    return set()
