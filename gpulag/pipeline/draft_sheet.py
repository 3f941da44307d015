"""A design sheet for the user to correct."""

from pathlib import Path

import pandas as pd

from gpulag.cube import Cube
from gpulag.errors import OutputError
from gpulag.reading.decoding import cell_text
from gpulag.reading.design import DEFAULT_BY, DEFAULT_TIME
from gpulag.results.tsv import write_tsv

_NAMES = "column"


def sheet_of(cube: Cube, *, resolved: bool = False) -> pd.DataFrame:
    """The cube's own sheet, with the condition and time that it lacks; or those alone."""
    samples, times = divmod(cube.slots, len(cube.times))
    sheet = pd.DataFrame({_NAMES: cube.column_names})
    sheet[DEFAULT_BY] = [cube.samples[at] for at in samples]
    if len(cube.times) > 1:
        sheet[DEFAULT_TIME] = [cube.times[at] for at in times]
    if resolved or cube.sheet is None:
        return sheet
    for heading, cells in cube.sheet.items():
        key = str(heading).casefold()
        if heading and key != _NAMES:
            sheet[key if key in (DEFAULT_BY, DEFAULT_TIME) else str(heading)] = cells.to_numpy()
    return sheet


def with_shared_baseline(sheet: pd.DataFrame) -> pd.DataFrame:
    """If one sample is only a time 0 that all others lack, its columns go to each of them."""
    sheet = sheet.loc[:, ~sheet.columns.duplicated()].astype(object).map(cell_text).astype(str)
    if not {DEFAULT_BY, DEFAULT_TIME} <= set(sheet):
        return sheet
    is_zero = sheet[DEFAULT_TIME].str.fullmatch(r"\D*0+(\.0)?\D*")
    controls, treated = (sheet[DEFAULT_BY][rows].unique() for rows in (is_zero, ~is_zero))
    if len(controls) != 1 or controls[0] in treated or not len(treated):
        return sheet
    shared = [sheet[is_zero].assign(**{DEFAULT_BY: sample}) for sample in treated]
    return pd.concat([*shared, sheet[~is_zero]], ignore_index=True)


def write_sheet(sheet: pd.DataFrame, path: Path, *, force: bool) -> None:
    try:
        path.touch(exist_ok=force)  # claims the name, so of two runs only one writes
        write_tsv(sheet, path)
        if path.suffix.lower() == ".csv":  # which a spreadsheet would split at commas
            pd.read_csv(path, sep="\t", dtype=str, na_filter=False).to_csv(path, index=False)
    except FileExistsError as error:
        raise OutputError(f"{path} exists. Name another file, or give `force`.") from error
    except OSError as error:
        raise OutputError(f"cannot write {path}: {error.strerror}") from error
