"""The design of a table that has no sheet: from its format's annotation, or its column names."""

from typing import NamedTuple

import pandas as pd

from gpulag.errors import InputError, ParameterError
from gpulag.limits import MOST_COLUMNS, require_at_most
from gpulag.reading.columns import data_columns, gene_column, require_header
from gpulag.reading.design import (
    DEFAULT_BY,
    DEFAULT_TIME,
    REPLICATE_HEADING,
    TIME_HEADING,
    Design,
    Request,
    read_design,
)
from gpulag.reading.frame import Frame
from gpulag.reading.grid import is_heading_of_names, numbered
from gpulag.reading.heading_parts import split_replicates, split_times
from gpulag.reading.headings import infer_design
from gpulag.reading.long import require_wide
from gpulag.reading.source import Source
from gpulag.wording import listed

_FEWEST_COLUMNS_FOR_GENES = 100


class Draft(NamedTuple):
    sheet: pd.DataFrame
    """The best reading. Its first column names the table's."""
    doubts: list[str]
    design: Design | None
    """That of the sheet, unless there are doubts."""
    columns: list[int]


def own_design(source: Source, request: Request) -> Draft:
    grid, columns, doubts = source.grid, source.columns, list[str]()
    require_at_most("gpulag", len(grid.header) - 1, MOST_COLUMNS, "columns")
    if source.annotations is None and request[:2] != ([DEFAULT_BY], DEFAULT_TIME):
        option = "`time` names a column" if request.by == [DEFAULT_BY] else "`by` names columns"
        raise ParameterError(f"{option} of a `design` sheet, but {grid.name} has none")
    if columns is None:
        columns, doubts = _wide_columns(source)
    if not columns:
        raise InputError(
            f"{grid.name} has no column of numbers that could be data. "
            f"It has {listed(grid.header, most=12)}."
        )
    names = numbered(grid.header)
    sheet = pd.DataFrame(index=pd.Index([names[at] for at in columns], name="column"))
    if source.annotations is not None:
        sheet = source.annotations.set_axis(sheet.index)
    titles = source.titles or [grid.header[at] for at in columns]
    sheet, notes, unclear = _completed(sheet, titles, source, request)
    doubts += unclear
    sheet, design = sheet.reset_index(allow_duplicates=True), None
    try:
        design = read_design(Frame.of("the design", sheet), request, 0)
        design = design._replace(notes=[*notes, *design.notes])
        samples, times = divmod(design.slots, len(design.times))
        if request.by != [DEFAULT_BY]:
            sheet[DEFAULT_BY] = [design.samples[at] for at in samples]
        if request.time != DEFAULT_TIME:
            sheet[DEFAULT_TIME] = [design.times[at] for at in times]
    except InputError as error:
        doubts += [] if doubts else [str(error).removesuffix(".")]
    return Draft(sheet, doubts, None if doubts else design, columns)


def _wide_columns(source: Source) -> tuple[list[int], list[str]]:
    grid = source.grid
    require_wide(grid)
    if (naming := source.naming) is None:
        require_header(grid)
        naming = gene_column(grid, ())
    taken = {naming, *source.own} | ({0} if is_heading_of_names(grid.header[0]) else set())
    columns, doubts = data_columns(grid, taken)
    if len(columns) >= _FEWEST_COLUMNS_FOR_GENES:
        n_rows = len(grid.text([0], len(columns)))
        if 2 * n_rows < len(columns):
            size = f"{n_rows:,} rows and {len(columns):,} columns"
            doubts.append(f"there are {size}. Genes must be in rows: if they are not, transpose it")
    return columns, doubts


def _completed(
    sheet: pd.DataFrame, titles: list[str], source: Source, request: Request
) -> tuple[pd.DataFrame, list[str], list[str]]:
    """The sheet with what it lacks from the names, a note on that, and the doubts."""
    known = [str(name).casefold() for name in sheet.columns]
    timing = [name for name in known if name == request.time.casefold()]
    timing = timing or list(filter(TIME_HEADING.fullmatch, known))
    others = [name for name in known if name not in timing]
    if request.by != [DEFAULT_BY] or DEFAULT_BY in known:
        if timing or not (times := split_times(split_replicates(titles)[0])[1]):
            return sheet, [], []
        note = f"Times were read from the column names, such as {times[0]!r}."
        return sheet.assign(time=times), [note], []
    if timing and not source.titles and all(map(REPLICATE_HEADING.fullmatch, others)):
        return sheet, [], []
    inferred, doubts = infer_design(titles, are_libraries=source.are_libraries)
    doubts = [f"in names such as {listed(titles, most=3)}, {doubt}" for doubt in doubts]
    meanings = inferred.drop_duplicates()
    if others and (doubts or (not source.titles and meanings.shape == (len(titles), 1))):
        doubts.append(f"it has no {DEFAULT_BY!r}, but {listed(others, most=12)}: choose with `by`")
    shown = "; ".join(
        f"{titles[at]!r} is {' at '.join(map(repr, meanings.loc[at]))}" for at in meanings.index[:4]
    )
    note = (
        f"The design was read from the column names: {shown}{'; and so on' * (len(meanings) > 4)}."
    )
    if DEFAULT_TIME not in inferred and len(meanings) < len(titles):
        note += " If those numbers are times, give a `design` sheet with a `time` column."
    for name in [DEFAULT_BY] if timing else inferred.columns:
        sheet = sheet.assign(**{name: inferred[name].to_numpy()})
    return sheet, [note], doubts


def with_shared_baseline(sheet: pd.DataFrame) -> pd.DataFrame:
    """If one sample is only a time 0 that all others lack, its columns go to each of them."""
    if not {DEFAULT_BY, DEFAULT_TIME} <= set(sheet):
        return sheet
    is_zero = sheet[DEFAULT_TIME].astype(str).str.fullmatch(r"\D*0+\D*")
    controls, treated = (sheet[DEFAULT_BY][rows].unique() for rows in (is_zero, ~is_zero))
    if len(controls) != 1 or controls[0] in treated or not len(treated):
        return sheet
    shared = [sheet[is_zero].assign(**{DEFAULT_BY: sample}) for sample in treated]
    return pd.concat([*shared, sheet[~is_zero]], ignore_index=True)
