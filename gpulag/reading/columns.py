"""Which column of a wide table names the genes, and which hold the data.

A word alone only raises a doubt. To be left out, a column must also be unlike the others.
"""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from gpulag.errors import InputError
from gpulag.reading import heading_parts as parts
from gpulag.reading.grid import Grid, is_heading_of_names
from gpulag.reading.numbers import MISSING, is_number, rough_numbers
from gpulag.reading.source import Source
from gpulag.wording import listed

_MEASURE = re.compile(
    r"mean|median|average|avg|fc|lfc|fold|log(fc|cpm)|ratio|[fr]pkm|[tc]pm|counts?|reads|"
    r"intensity|ibaq|lfq|abundance|expr|expression|norm|normali[sz]ed|estimate|coef|signal"
)
_STATISTIC = (
    r"p?adj|[pq]?val(ue)?s?|fdr|lfcse|std|stde?v|stderr|sem|var(iance)?|err(or)?|conf|cv|iqr|"
    r"z?score|rank|length|peptides|coverage|pct|percent|detection|entrez|id|lwr|upr|[lu]cl|mad"
)
_ALSO_CONDITION = (
    r"s[de]|ci|[pq]|stat|total|sum|no|gc|pos(ition)?|start|end|stop|chr(om(osome)?)?|strand|len|"
    r"width|size|index|number|cluster|module|tss|max|phase|period|amplitude|lower|upper|mw|weight"
    r"|time(point)?|replicate"
)
_ANNOTATION = re.compile(
    r"(gene|transcript|tx|exon|eff|effective)?.?length(.?(nt|bp|kb)\W?)?|entrez.*|chr(omosome)?|"
    r"(gene|probe|transcript|hgnc|ncbi|tax).*id|(.*[\W_])?(fdr|[pq].?(val|value|adj))|lfcse|"
    r"(base)?mean|median|average|aveexpr|variance|log2?.?(fc|foldchange|cpm)|gc.?content",
    re.IGNORECASE,
)
_IDS = re.compile(r"^gene$|ids?$", re.IGNORECASE)
_ROW_HEADINGS = ("gene", "id", "time", "replicate", "rep", "condition", "sample")
_FEWEST_TO_JUDGE, _MOST_JUDGED, _FEWEST_GENES = 20, 100, 50


def gene_column(grid: Grid, data: Collection[int]) -> int:
    """The first column, unless it holds values. Then it is the column of text."""
    first = grid.name_column(reserved=data)
    for at in (first, 0):
        if at not in data and (not grid.is_numeric(at) or _holds_ids(grid, at)):
            return at
    free = [at for at, name in enumerate(grid.header) if name and at not in (first, *data)]
    named = [at for at in free if is_heading_of_names(grid.header[at])]
    texts = [at for at in free if not grid.is_numeric(at)]
    if not named and len(texts) != 1:
        raise InputError(
            f"{grid.name} must begin with a column of gene names, but {grid.header[first]!r} "
            "could hold values. Name the column of genes with `gene_column`."
        )
    return min(named or texts, key=lambda at: (at not in texts, not _IDS.search(grid.header[at])))


def _holds_ids(grid: Grid, column: int) -> bool:
    """By its heading, or as whole numbers that only rise or that leave none out."""
    ids = rough_numbers(grid.top[column])
    is_numbering = (np.diff(ids) > 0).all() or (np.diff(np.sort(ids)) == 1).all()
    is_numbering &= len(ids) >= 5 and not (ids % 1).any()
    is_numbering &= not parts.states_time_or_replicate(grid.header[column])
    return bool(is_numbering) or is_heading_of_names(grid.header[column])


def require_header(grid: Grid) -> None:
    """A first row of numbers needs a heading such as gene, or must go like a clock."""
    naming = next((at for at in range(len(grid.header)) if not grid.is_numeric(at)), 0)
    corner = grid.header[naming]
    headings = [name for at, name in enumerate(grid.header) if grid.is_numeric(at) and at != naming]
    if not any(headings) or is_heading_of_names(corner) or is_heading_of_names(grid.header[0]):
        return
    headings = parts.as_first_written(headings)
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
        is_stated = parts.states_time_or_replicate(header[at])
        if (is_number(cells[0]) if at in empty else grid.is_numeric(at)) if cells else is_stated:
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
        for at in (at for at in odd if _ANNOTATION.fullmatch(header[at])):
            # If only the name is odd, the values must be those of a length, an ID or a p-value.
            values = np.nan_to_num(rough_numbers(grid.top[at]))
            if find is not _named_as_statistics or values.max() <= 1 or not (values % 1).any():
                own[at] = "a name and a second sign mark as annotation"
        if unsure := [header[at] for at in sorted(odd - own.keys())]:
            doubts.append(f"{listed(unsure, 20)} may or may not be data, and would be left out")
        columns = [at for at in columns if at not in odd] or columns
    if (half := len(columns) // 2) >= _FEWEST_GENES and len(grid.first_rows(half)) < half:
        doubts.append("there are far more columns than rows. Genes must be in rows: transpose it")
    return source._replace(own=own), columns, doubts


def _outside_the_pattern(grid: Grid, columns: list[int]) -> set[int]:
    """Names with no time, replicate or number, beside several that have one."""
    names = parts.as_first_written([grid.header[at] for at in columns])
    keys, numbers = parts.split_numbers(names)
    series = [key for key, number in zip(keys, numbers, strict=True) if number]
    stated = [parts.states_time_or_replicate(n) or bool(re.search(r"\dh", n)) for n in names]
    plain = {at for at, *marks in zip(columns, stated, numbers, strict=True) if not any(marks)}
    return plain if sum(stated) >= 2 or len(set(series)) < len(series) else set()


def _words(grid: Grid, columns: list[int]) -> dict[int, set[str]]:
    """For each column, the words of its name that not all of them have."""
    split = (re.sub(r"(?<=[a-z\d])(?=[A-Z])|\dp\d", " ", grid.header[at]) for at in columns)
    words = [set(re.findall(r"[^\W\d_]+", name.lower())) for name in split]
    shared = set.intersection(*words) if len(words) > 1 else set()
    return {at: each - shared for at, each in zip(columns, words, strict=True)}


def _named_as_statistics(grid: Grid, columns: list[int]) -> set[int]:
    """Those that a word such as padj sets apart, or all but the first of several measures."""
    words, names = _words(grid, columns), [grid.header[at] for at in columns]
    # SD beside LD is a short day, if it has its own times or replicates in names of one form.
    is_even = len(set(map(len, words.values()))) == 1 and all(re.search(r"\d", n) for n in names)
    is_even |= all(re.search(r"\D\d$", name) for name in names)
    sure, possible = re.compile(_STATISTIC), re.compile(f"{_STATISTIC}|{_ALSO_CONDITION}")
    statistic = {at: sure if is_even or len(words[at]) > 3 else possible for at in columns}
    others = [at for at in columns if not any(map(statistic[at].fullmatch, words[at]))]
    kinds = {at: set(filter(_MEASURE.fullmatch, words[at])) for at in others}
    kept = min(kinds.values(), key=bool, default=None)
    return {at for at in columns if kinds.get(at) != kept or kept is None}


def _unlike_in_values(grid: Grid, columns: list[int]) -> set[int]:
    """Those that share a word, whatever it is, and hold another kind of number than the rest."""
    words = _words(grid, columns[:_MOST_JUDGED])
    cells = {at: rough_numbers(grid.top[at][:_MOST_JUDGED]) for at in words if any(words.values())}
    n_distinct = {at: len(set(each[np.isfinite(each)])) for at, each in cells.items()}
    if not cells or np.median([*n_distinct.values()]) < _FEWEST_TO_JUDGE:
        return set()
    cells = {at: each for at, each in cells.items() if n_distinct[at] > 1}
    links = pd.DataFrame(np.transpose([*cells.values()])).rank().corr().to_numpy()
    values = [np.sort(each[np.isfinite(each) & (each != 0)]) for each in cells.values()]
    low, high = np.transpose([(v[len(v) // 20], v[-1 - len(v) // 20]) for v in values])
    shares = np.array([np.mean([(v > 0) & (v <= 1), v % 1 == 0, v > 0], axis=1) for v in values])
    is_replicated = bool(parts.split_replicates([grid.header[at] for at in words])[1])
    odd: set[int] = set()
    for word in set().union(*words.values()):
        own = np.array([word in words[at] for at in cells])
        if not 0 < own.sum() <= (rest := ~own).sum():
            continue
        is_pure = ((shares[own] == 1).all(axis=0) & (np.median(shares[rest], axis=0) < 0.7)).any()
        is_apart = low[own].min() > np.median(high[rest]) or high[own].max() < np.median(low[rest])
        is_apart &= own.sum() < rest.sum() or rest[0]
        # Columns of data agree on which genes are high, and a length or a score does not.
        is_stranger = own.sum() == 1 and rest.sum() > 2 and links[own][0, rest].max() < 0.4
        is_apart |= is_stranger and low.min() > 0 and np.median(links[rest][:, rest]) > 0.8
        if is_pure or (is_apart and not is_replicated):
            odd.update(at for at in cells if word in words[at])
    return odd
