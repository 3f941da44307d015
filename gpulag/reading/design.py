"""The design sheet: which sample and time each column of the table holds."""

import unicodedata
from collections import Counter
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from gpulag.cube import Cube, require_one_clock
from gpulag.errors import InputError
from gpulag.reading.decoding import unguarded
from gpulag.reading.grid import REPLICATE_HEADING, TIME_HEADING, Grid
from gpulag.reading.numbers import MISSING
from gpulag.reading.times import order_times
from gpulag.wording import counted, listed
from gpulag_backends import Array

DEFAULT_BY, DEFAULT_TIME = "condition", "time"


class Request(NamedTuple):
    """The options of `read_cube` that say how to read a table and use its sheet."""

    by: list[str]
    time: str
    time_label: str | None
    aligned: bool
    gene_column: str | None
    value_column: str | None
    layer: str | None
    threads: int | None


def read_design(sheet: Grid, request: Request, naming: int) -> Cube:
    """A cube with no genes yet. `naming` is the sheet's column that names those of the table."""
    name, (by, time, time_label, aligned) = sheet.name, request[:4]
    # By default, time_point and its like will do for time.
    timing = [at for at, each in enumerate(sheet.header) if TIME_HEADING.fullmatch(each)][:1]
    if time != DEFAULT_TIME or sheet.find(time) is not None:
        timing = [sheet.require(time, "time")]
    others = [each for at, each in enumerate(sheet.header) if each and at not in (naming, *timing)]
    if by == [DEFAULT_BY] and timing and all(map(REPLICATE_HEADING.fullmatch, others)):
        by = []  # nothing could tell samples apart
    factors = [at for column in by if (at := sheet.require(column, "by")) not in timing]
    labelling = [sheet.require(time_label, "time_label")] if time_label else []
    notes = []
    if not timing and (unused := sorted({*others} - {sheet.header[at] for at in factors})):
        notes.append(
            f"{name} has no column {time!r}, so there is one time point. "
            f"If another column holds the times, name it with `time`: it has {listed(unused)}."
        )
    whole = sheet.text(list(range(len(sheet.header)))).map(unguarded)
    cells = _filled_rows(sheet, whole[list({naming, *factors, *timing, *labelling})], timing)
    cells = cells.drop_duplicates()  # a library may have a row for each of its lanes
    columns = cells[naming].tolist()
    levels = [tuple(row) or ("all",) for row in cells[factors].to_numpy()]
    number = {level: at for at, level in enumerate(dict.fromkeys(levels))}
    if len(set(samples := ["_".join(level) for level in number])) < len(number):
        samples = [repr(level) for level in number]
    times = cells[timing[0]].tolist() if timing else ["0"] * len(cells)
    # A sample that lacks a time must not decide where that time goes.
    measured = Counter(level for level, _ in set(zip(levels, times, strict=True)))
    fullest_first = np.argsort([-measured[each] for each in levels], kind="stable")
    axis = order_times([times[at] for at in fullest_first])
    slots = np.array([number[level] * len(axis.labels) for level in levels])
    slots += (steps := np.array([axis.position[each] for each in times]))
    if (is_shared := cells[naming].duplicated(keep=False).to_numpy()).any():
        shared, early = listed(cells[naming][is_shared].unique()), set(steps[is_shared])
        is_baseline = early == set(range(len(early))) and len(early) < len(axis.labels)
        if not is_baseline or len(set(zip(columns, steps, strict=True))) > len(set(columns)):
            rule = "Samples may share a column only at the start, such as time 0."
            raise InputError(f"{name} has {shared} more than once. {rule}")
        notes.append(f"Several samples share {shared}.")

    replicates = np.bincount(slots, minlength=len(samples) * len(axis.labels))
    if (replicates > 1).any():
        notes.append(f"Up to {replicates.max()} replicates are averaged for each sample and time.")
    filled = replicates.reshape(len(samples), -1) > 0
    notes += _check_spellings(name, samples, filled)
    if aligned:
        require_one_clock(filled, samples, axis.labels)
    gaps = [f"{samples[sample]} at {axis.labels[time]}" for sample, time in np.argwhere(~filled)]
    on_gaps = f"Counted as missing, with no column: {listed(gaps)} ({counted(len(gaps), 'gap')})."
    lag_notes, shown = (*axis.notes, *[on_gaps] * bool(gaps)), None
    if labelling:
        shown = np.full((len(samples), len(axis.labels)), "", dtype=object)
        shown.flat[slots] = cells[labelling[0]].to_numpy()
    whole = whole.loc[cells.index].set_axis(columns).set_axis(sheet.header, axis=1)
    cube = Cube(np.empty((0, len(slots))), slots, (), tuple(samples), tuple(axis.labels), shown)
    return replace(cube, notes=(*notes, *lag_notes), lag_notes=lag_notes, sheet=whole)


def _filled_rows(sheet: Grid, cells: pd.DataFrame, timing: list[int]) -> pd.DataFrame:
    cells = cells.mask(cells.isin(MISSING) & cells.columns.isin(timing), "")
    cells = cells[(cells != "").any(axis=1)]
    if cells.empty:
        raise InputError(f"{sheet.name} has a header but no rows")
    for row, column in np.argwhere(cells.to_numpy() == ""):
        heading = sheet.header[int(cells.columns[column])]
        raise InputError(f"{sheet.name}, line {cells.index[row]}: column {heading!r} has no value")
    return cells


def _check_spellings(name: str, samples: list[str], measured: Array) -> list[str]:
    """Liver and liver may be a slip, but AA and aa are not. A slip leaves one of them short."""
    seen: dict[str, int] = {}
    notes = []
    for at, sample in enumerate(samples):
        first = seen.setdefault(unicodedata.normalize("NFKC", sample).casefold().rstrip("."), at)
        if first != at:
            both = f"the samples {samples[first]!r} and {sample!r}"
            if (measured[first] != measured[at]).any():
                raise InputError(f"{name} has {both}. Spell them alike, or clearly apart.")
            notes.append(f"Warning: {both} are spelled nearly alike, and are kept apart.")
    return notes
