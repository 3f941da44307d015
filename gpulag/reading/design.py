"""The design sheet: which sample and time each column of the table holds."""

import re
import unicodedata
from collections import Counter
from typing import NamedTuple

import numpy as np
import pandas as pd

from gpulag.errors import InputError
from gpulag.reading.decoding import unguarded
from gpulag.reading.grid import Grid
from gpulag.reading.numbers import MISSING
from gpulag.reading.times import order_times
from gpulag.wording import counted, listed
from gpulag_backends import Array

DEFAULT_BY, DEFAULT_TIME = "condition", "time"
TIME_HEADING = re.compile(r"time[\W_]*(points?|h|hours?|min|minutes|d|days?)?\W*", re.I)
REPLICATE_HEADING = re.compile(r"rep(licate)?([\W_]?id)?", re.I)
_LEAST_FILLED_SHARE = 0.75


class Design(NamedTuple):
    sheet: pd.DataFrame
    """Every column as text, indexed by the names of the table's columns."""
    slots: Array
    samples: list[str]
    times: list[str]
    time_labels: Array | None
    notes: list[str]
    lag_notes: list[str]


class Request(NamedTuple):
    """The options of `read_cube` that say how to read a table and use its sheet."""

    by: list[str]
    time: str
    time_label: str | None = None
    aligned: bool = True
    gene_column: str | None = None
    value_column: str | None = None
    layer: str | None = None
    threads: int | None = None


def time_column(sheet: Grid, time: str) -> list[int]:
    """Its position, or none. By default, time_point and its like will do for time."""
    if time != DEFAULT_TIME or sheet.find(time) is not None:
        return [sheet.require(time, "time")]
    return [at for at, name in enumerate(sheet.header) if TIME_HEADING.fullmatch(name)][:1]


def read_design(sheet: Grid, request: Request, naming: int) -> Design:
    """`naming` is the sheet's column that names those of the table."""
    name, (by, time, time_label, aligned) = sheet.name, request[:4]
    timing = time_column(sheet, time)
    others = [each for at, each in enumerate(sheet.header) if each and at not in (naming, *timing)]
    if by == [DEFAULT_BY] and timing and all(map(REPLICATE_HEADING.fullmatch, others)):
        by = []  # nothing could tell samples apart
    factors = [at for column in by if (at := sheet.require(column, "by")) not in timing]
    labelling = [sheet.require(time_label, "time_label")] if time_label else []
    notes = []
    unused = [each for at, each in enumerate(sheet.header) if each and at not in (naming, *factors)]
    if not timing and unused:
        notes.append(
            f"{name} has no column {time!r}, so there is one time point. "
            f"If another column holds the times, name it with `time`: it has {listed(unused)}."
        )
    whole = sheet.text(list(range(len(sheet.header)))).map(unguarded)
    cells = _filled_rows(sheet, whole[list({naming, *factors, *timing, *labelling})], timing)
    cells = cells.drop_duplicates()  # a library may have a row for each of its lanes
    columns = cells[naming].tolist()
    if repeated := [column for column, count in Counter(columns).items() if count > 1]:
        if not timing or cells.groupby(naming)[timing[0]].nunique().max() > 1:
            raise InputError(
                f"{name} has {listed(repeated)} more than once. "
                "Samples may share a column only at one time, such as 0."
            )
        notes.append(f"Several samples share {listed(repeated)}.")
    levels = [tuple(row) or ("all",) for row in cells[factors].to_numpy()]
    number = {level: at for at, level in enumerate(dict.fromkeys(levels))}
    samples = ["_".join(level) for level in number]
    if len(set(samples)) < len(samples):
        samples = [repr(level) for level in number]
    times = cells[timing[0]].tolist() if timing else ["0"] * len(cells)
    # A sample that lacks a time must not decide where that time goes.
    measured = Counter(level for level, _ in set(zip(levels, times, strict=True)))
    axis = order_times(
        [times[at] for at in np.argsort([-measured[each] for each in levels], kind="stable")]
    )
    slots = np.array(
        [
            number[level] * len(axis.labels) + axis.position[at]
            for level, at in zip(levels, times, strict=True)
        ]
    )

    replicates = np.bincount(slots, minlength=len(samples) * len(axis.labels))
    if (replicates > 1).any():
        notes.append(f"Up to {replicates.max()} replicates are averaged for each sample and time.")
    filled = replicates.reshape(len(samples), -1) > 0
    notes += _check_spellings(name, samples, filled)
    if aligned:
        _require_one_clock(filled, samples, axis.labels)
    lag_notes = axis.notes + _describe_gaps(filled, samples, axis.labels)
    shown = None
    if labelling:
        shown = np.full((len(samples), len(axis.labels)), "", dtype=object)
        shown.flat[slots] = cells[labelling[0]].to_numpy()
    whole = whole.loc[cells.index].set_axis(columns).set_axis(sheet.header, axis=1)
    return Design(whole, slots, samples, axis.labels, shown, notes, lag_notes)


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


def _require_one_clock(measured: Array, samples: list[str], times: list[str]) -> None:
    if not measured.all(axis=1).any() and measured.mean() < _LEAST_FILLED_SHARE:
        other = int(np.argmax((measured != measured[0]).sum(axis=1)))
        examples = (
            f"{samples[at]!r} at {listed(np.compress(measured[at], times))}" for at in (0, other)
        )
        raise InputError(
            f"the samples were measured at different times: {'; '.join(examples)}. "
            "Number the steps in a column of the sheet and name it with `time`, "
            "then name the real times with `time_label`. "
            "If the samples share one time 0, give its column a row for each of them."
        )


def _describe_gaps(measured: Array, samples: list[str], times: list[str]) -> list[str]:
    gaps = [f"{samples[sample]} at {times[time]}" for sample, time in np.argwhere(~measured)]
    note = f"Counted as missing, with no column: {listed(gaps)} ({counted(len(gaps), 'gap')})."
    return [note] if gaps else []
