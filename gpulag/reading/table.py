"""A table of genes × columns, arranged by its design sheet."""

import re
from dataclasses import replace
from difflib import get_close_matches
from functools import partial

import numpy as np
import pandas as pd

from gpulag.cube import Cube, without_infinities
from gpulag.errors import InputError
from gpulag.limits import require_size
from gpulag.reading.columns import gene_column, require_header
from gpulag.reading.design import Request
from gpulag.reading.grid import finder, numbered
from gpulag.reading.heading_parts import short_names
from gpulag.reading.numbers import TOTAL
from gpulag.reading.source import Source
from gpulag.wording import counted, listed
from gpulag_backends import Array

# The unassigned reads of HTSeq and STAR, the weights of a PCL file, and a search engine's decoys.
_NOT_GENES = re.compile(
    r"\n(?=[_NnatXsRrCcDd]|EW)(__[a-zA-Q_]+|N_(?:unmapped|multimapping|noFeature|ambiguous)|EWEIGHT"
    r"|no_feature|ambiguous|too_low_aQual|not_aligned|alignment_not_unique"
    r"|(?:REV__|CON__|XXX_|cRAP).*"
    r"|(?:sp\|)?(?i:rev|reversed?|con|cont|contam|contaminant|decoy)_.*[\d|].*)(?=\n)"
)
_OTHER_NAMES = re.compile(r"entrez.*|(.*[\W_]|gene)?(ids?|names?|symbol)|protein.group|gene", re.I)
_FLAG = re.compile(r"(C: )?(reverse|decoy|(potential.)?contaminant|only.identified.by.site)", re.I)
_MARKS = ["+", "x", "X", "True", "TRUE", "true", "yes", "Yes"]
_DATES = re.compile(
    r"\n(?=\d|...-)"  # passes quickly over most names
    r"(\d\d?[-./ ]?(?:jan|feb|m[aä]r|mrz|apr|sept?|o[ck]t|nov|de[cz])(?:[-./ ]\d\d(?:\d\d)?)?"
    r"|(?:mar|sep|oct|dec)-\d\d|\d{4}-\d\d-\d\d(?: 00:00:00)?|\d\d?[./]\d\d?[./]\d{4})(?=\n)",
    re.IGNORECASE,
)


def read_table(source: Source, design: Cube, columns: list[int], request: Request) -> Cube:
    names, numbers, annotations, notes = read_rows(source, columns, request.threads)
    require_size(source.grid.name, *numbers.shape, is_made=True)
    cube = replace(design, columns=numbers, genes=tuple(names.tolist()), annotations=annotations)
    return replace(cube, is_table=True, notes=(*source.notes, *design.notes, *notes))


def read_rows(
    source: Source, positions: list[int], threads: int | None = 1
) -> tuple[Array, Array, pd.DataFrame | None, list[str]]:
    """The genes' names, their numbers in some columns, their other text, and notes."""
    table, header = source.grid, source.grid.header
    naming = gene_column(table, set(positions)) if source.naming is None else source.naming
    used = {naming, *positions}
    unused = [at for at, heading in enumerate(header) if heading and at not in used]
    flags = [at for at in unused if _FLAG.fullmatch(header[at])]
    aliases = [at for at in unused if _OTHER_NAMES.fullmatch(header[at])]
    plain = [at for at in unused if at not in (*source.own, *flags) and not table.is_numeric(at)]
    texts = sorted({*aliases, *plain})
    labels, numbers = table.read([naming, *texts, *flags], positions, threads)
    names, *cells = (each.cells() for each in labels)
    if not any(names):
        raise InputError(f"{table.name} has a header but no gene names")
    numbers = without_infinities(numbers)
    kept = names != ""
    kept[~kept] = ~np.isnan(numbers[~kept]).all(axis=1)

    notes = [f"Gene names are from the column {header[naming]!r}."] * (naming > 0)
    marks = [np.isin(flag, _MARKS) for flag in cells[len(texts) :]]
    ids = [names, *(cells[texts.index(at)] for at in texts if at in (0, *aliases))]
    marks += [pd.Index(each).isin(odd) for each in ids if (odd := _find_names(_NOT_GENES, each))]
    # What nearly all rows have is the genes' own prefix, such as con_ for a contig.
    others = np.any([np.zeros_like(kept), *(each for each in marks if each.mean() < 0.9)], axis=0)
    if others.any():
        notes.append(f"Left out rows that are not genes: {listed(names[others])}.")
    if not (kept := kept & ~others).all():
        names, numbers = names[kept], numbers[kept]
    while len(names) > 1 and _ends_with_summary(names, numbers):
        notes.append(f"Left out the closing row {names[-1]!r}, which is a summary, not a gene.")
        names, numbers = names[:-1], numbers[:-1]
    about = zip(numbered([header[at] for at in texts]), cells, strict=False)
    annotations = pd.DataFrame({heading: each[kept][: len(names)] for heading, each in about})
    why = {at: source.own.get(at, "the design does not use") for at in unused if at not in texts}
    for reason in dict.fromkeys(why.values()):
        left = [header[at] for at in why if why[at] == reason]
        notes.append(f"Left out {counted(len(left), 'column')} that {reason}: {listed(left, 20)}.")
    if n := len(names) - len(set(names.tolist())):
        notes.append(f"Repeated gene names are kept as separate genes ({counted(n, 'repeat')}).")
    if dates := _find_names(_DATES, names):
        fault = f"a spreadsheet seems to have turned gene names into dates: {listed(dates, 30)}"
        notes.append(f"Warning: {fault}. They are kept as they are.")
    return names, numbers, annotations if texts else None, notes


def _find_names(pattern: re.Pattern[str], names: Array) -> list[str]:
    return pattern.findall("\n" + "\n".join(names.tolist()) + "\n")


def _ends_with_summary(names: Array, numbers: Array) -> bool:
    if not re.search(r"\b(totals?|sum|mean|average)\b", names[-1], re.IGNORECASE):
        return False
    adds_up = np.isclose(numbers[-1], np.nansum(numbers[:-1], axis=0), rtol=1e-3)
    return bool(TOTAL.fullmatch(names[-1]) or (adds_up | np.isnan(numbers[-1])).all())


def find_columns(source: Source, wanted: list[str]) -> list[int | None]:
    """By heading or else by title, by a file's name without its path, or as R would spell it."""
    header, data = source.grid.header, source.columns or range(1, len(source.grid.header))
    short = dict(zip(data, short_names(source.titles or [header[at] for at in data]), strict=True))
    aliases = [short.get(at, "") for at in range(len(header))]
    dotted = partial(re.sub, r"^[xX]?[\W_]|^[xX](?=\d)|^(?=\d)|[\W_]", ".")
    best: list[int | None] = []
    for headings, names in (
        (header, wanted),
        (numbered(header), wanted),
        (aliases, short_names(wanted)),
        ([*map(dotted, header)], [*map(dotted, wanted)]),
    ):
        found = list(map(finder(source.grid.name, headings), names))
        best = min(best or found, found, key=lambda each: each.count(None))
        if None not in best:
            break
    return best


def match_columns(source: Source, wanted: list[str]) -> list[int]:
    table, found = source.grid, find_columns(source, wanted)
    positions = [at for at in found if at is not None]
    spellings = {name: at for name, at in zip(wanted, found, strict=True) if at is not None}
    if len(set(positions)) < len(spellings):
        twice = next(table.header[at] for at in positions if positions.count(at) > 1)
        raise InputError(f"the design sheet names column {twice!r} twice, in different spellings")
    if len(positions) == len(wanted):
        return positions

    if not positions:
        require_header(table)
    absent = [column for column, at in zip(wanted, found, strict=True) if at is None]
    spare = [column for at, column in enumerate(table.header) if at and at not in positions]
    message = f"{table.name} lacks these columns of the design sheet: {listed(absent)}."
    message += f" The sheet does not name {listed(spare)}." * bool(spare)
    pairs = [f"{a!r} and {b!r}" for a in absent[:3] for b in get_close_matches(a, spare, 1)]
    message += f" Near matches: {', '.join(pairs)}." * bool(pairs)
    if len(positions) <= 1:
        message += " Genes must be in rows, and a column of the sheet must name the table's."
    raise InputError(message)
