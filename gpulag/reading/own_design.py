"""The design of a table that has no sheet: from its format's annotation, or its column names."""

import pandas as pd

from gpulag.errors import InputError, ParameterError
from gpulag.limits import MOST_COLUMNS, require_at_most
from gpulag.reading.annotation import value_columns
from gpulag.reading.design import DEFAULT_BY, DEFAULT_TIME, Design, Request, read_design
from gpulag.reading.frame import Frame
from gpulag.reading.heading_parts import split_replicates, split_times
from gpulag.reading.headings import infer_design
from gpulag.reading.long import require_not_long
from gpulag.reading.source import Source
from gpulag.wording import listed

_FEWEST_COLUMNS_FOR_GENES = 100


def own_design(source: Source, request: Request) -> tuple[Design, list[int]]:
    """The design, and the positions of the columns that it describes."""
    grid = source.grid
    require_at_most("gpulag", len(grid.header) - 1, MOST_COLUMNS, "columns")
    if source.first_data is None:
        columns = value_columns(grid)
        require_not_long(grid, columns)
        _require_genes_in_rows(source, columns)
    else:
        columns = [at for at in range(source.first_data, len(grid.header)) if grid.header[at]]
    if not columns:
        raise InputError(f"{grid.name} has no column of numbers. It has {listed(grid.header)}.")

    headings = [grid.header[at] for at in columns]
    sheet = (
        pd.DataFrame(index=range(len(columns)))
        if source.annotations is None
        else source.annotations
    )
    known = {str(name).casefold() for name in sheet.columns}
    notes = []
    is_default = request.by == [DEFAULT_BY]
    is_time_course = request.time.casefold() in known and len(known - {"rep", "replicate"}) == 1
    if is_default and DEFAULT_BY not in known and not is_time_course:
        try:
            inferred, note = infer_design(
                grid.name,
                source.titles or headings,
                numbers_are_replicates=source.numbers_are_replicates,
            )
        except InputError as error:
            if not known:
                raise
            raise InputError(
                f"{error} Or choose from its own {listed(sheet.columns, most=12)} with `by`."
            ) from error
        if (
            known
            and source.titles is None
            and len(inferred.drop_duplicates()) == len(inferred)
            and "time" not in inferred
        ):
            raise InputError(
                f"{grid.name} has no annotation {DEFAULT_BY!r}. "
                f"It has {listed(sheet.columns, most=12)}: choose with `by`."
            )
        sheet = sheet.assign(
            **{name: inferred[name] for name in inferred.columns if name not in known}
        )
        notes.append(note)
    elif known and DEFAULT_TIME not in known and request.time == DEFAULT_TIME:
        if times := split_times(split_replicates(source.titles or headings)[0])[1]:
            sheet = sheet.assign(time=times)
            notes.append(f"Times were read from the column names, such as {times[0]!r}.")
    elif not known:
        raise ParameterError(f"`by` names columns of a `design` sheet, but {grid.name} has none")
    if source.annotations is None and request.time != DEFAULT_TIME:
        raise ParameterError(f"`time` names a column of a `design` sheet, but {grid.name} has none")

    names = pd.Series(headings)
    names += names.groupby(names).cumcount().map(lambda turn: f" ({turn + 1})" if turn else "")
    labelled = sheet.set_axis(pd.Index(names, name="column"))
    try:
        design = read_design(Frame.of(f"the annotation of {grid.name}", labelled), request)
    except InputError as error:
        guess = [f"{note} If that is wrong, give a `design` sheet." for note in notes]
        raise InputError(" ".join([str(error), *guess])) from error
    return design._replace(notes=[*notes, *design.notes]), columns


def _require_genes_in_rows(source: Source, columns: list[int]) -> None:
    if len(columns) >= _FEWEST_COLUMNS_FOR_GENES:
        n_rows = len(source.grid.text([0], len(columns)))
        if 2 * n_rows < len(columns):
            raise InputError(
                f"{source.grid.name} has {n_rows:,} rows and {len(columns):,} columns. "
                "Genes must be in rows: transpose it. If they are, give a `design` sheet."
            )
