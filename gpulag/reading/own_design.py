"""The design of a table that has no sheet: from its format's annotation, or its column names."""

import shlex

import pandas as pd

from gpulag.cube import Cube
from gpulag.errors import InputError, ParameterError, UnclearDesignError
from gpulag.reading.columns import data_columns
from gpulag.reading.design import DEFAULT_BY, DEFAULT_TIME, Request, read_design
from gpulag.reading.frame import Frame
from gpulag.reading.grid import REPLICATE_HEADING, TIME_HEADING, numbered
from gpulag.reading.heading_parts import split_replicates, split_times
from gpulag.reading.headings import infer_design
from gpulag.reading.long import is_stacked
from gpulag.reading.source import Source
from gpulag.reading.table import read_table
from gpulag.wording import listed

_IF_LONG = "has several rows for most genes. A long table needs `gene_column` and `value_column`"


def read_alone(source: Source, request: Request, path: str) -> Cube:
    """Any doubt stops it. `path` is empty for data in memory."""
    grid, columns, doubts = source.grid, source.columns, list[str]()
    if source.annotations is None and request[:2] != ([DEFAULT_BY], DEFAULT_TIME):
        option = "`time` names a column" if request.by == [DEFAULT_BY] else "`by` names columns"
        raise ParameterError(f"{option} of a `design` sheet, but {grid.name} has none")
    if columns is None:
        source, columns, doubts = data_columns(source)
    if not columns:
        raise InputError(f"{grid.name} has no column of data among {listed(grid.header, 12)}")
    sheet = pd.DataFrame(index=pd.Index(numbered(grid.header), name="column")[columns])
    if source.annotations is not None:
        sheet = source.annotations.set_axis(sheet.index)
    titles = source.titles or [grid.header[at] for at in columns]
    sheet, notes, unclear = _completed(sheet, titles, source, request)
    sheet, doubts = sheet.reset_index(allow_duplicates=True), doubts + unclear
    try:
        design = read_design(Frame.of("the design", sheet), request, 0)
    except InputError as error:
        doubts = doubts or [str(error).removesuffix(".")]
    if not doubts:
        cube = read_table(source._replace(notes=(*source.notes, *notes)), design, columns, request)
        if source.columns is not None or not is_stacked(cube):
            return cube
        doubts = [f"it {_IF_LONG}"]
    elif source.columns is None and not any(map(str.isdigit, "".join(titles))):
        names = grid.text([grid.name_column(())])
        if names.duplicated().mean() >= 0.5:  # a draft would mislead
            raise InputError(f"{grid.name} {_IF_LONG}. Any other needs a `design` sheet.")
    command = _inspect_command(path, request)
    stop = UnclearDesignError(
        f"the design of {grid.name} is in doubt: {'; '.join(doubts)}. Give a `design` sheet with "
        f"each column's name, condition and time. This writes one to correct: {command}"
    )
    stop.sheet, stop.doubts = sheet, doubts
    raise stop


def _inspect_command(path: str, request: Request) -> str:
    if not path:
        return "gpulag.inspect(data, write_design='design.tsv')"
    given = [f"--by={each}" for each in request.by if request.by != [DEFAULT_BY]]
    for option in ("time", "time_label", "layer", "gene_column", "value_column"):
        if (value := getattr(request, option)) not in (None, DEFAULT_TIME):
            given.append(f"--{option.replace('_', '-')}={value}")
    return shlex.join(["gpulag", "inspect", path, "--write-design", "design.tsv", *given])


def _completed(
    sheet: pd.DataFrame, titles: list[str], source: Source, request: Request
) -> tuple[pd.DataFrame, list[str], list[str]]:
    """The sheet with what it lacks from the names, a note on that, and the doubts."""
    known = [str(name).casefold() for name in sheet.columns]
    timing = [n for n in known if n == request.time.casefold() or TIME_HEADING.fullmatch(n)]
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
    is_bare = meanings.shape == (len(titles), 1) and (timing or not source.titles)
    if others and (doubts or is_bare):
        doubts.append(f"it has no {DEFAULT_BY!r}, but {listed(others, most=12)}: choose with `by`")
    shown = [f"{titles[at]!r} is {' at '.join(map(repr, m))}" for at, *m in meanings.itertuples()]
    shown[4:] = ["and so on"] * (len(shown) > 4)
    note = f"The design was read from the column names: {'; '.join(shown)}."
    if DEFAULT_TIME not in inferred and len(meanings) < len(titles):
        note += " If those numbers are times, give a `design` sheet with a `time` column."
    for name in [DEFAULT_BY] if timing else inferred.columns:
        sheet = sheet.assign(**{name: inferred[name].to_numpy()})
    return sheet, [note], doubts
