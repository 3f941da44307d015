"""The design sheet: which sample and time each column of the table holds."""

import unicodedata
from collections import Counter
from typing import NamedTuple

import numpy as np
import pandas as pd

from gpulag.errors import InputError
from gpulag.reading.grid import Grid
from gpulag.reading.numbers import MISSING
from gpulag.reading.times import order_times
from gpulag.wording import counted, listed
from gpulag_backends import Array

DEFAULT_BY, DEFAULT_TIME = "condition", "time"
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
    """The options of `read_cube` that say how to use a sheet."""

    by: list[str]
    time: str
    time_label: str | None
    aligned: bool


def read_design(sheet: Grid, request: Request) -> Design:
    name, (by, time, time_label, aligned) = sheet.name, request
    is_timeless = time == DEFAULT_TIME and sheet.find(time) is None
    timing = [] if is_timeless else [_require(sheet, time, "time")]
    if by == [DEFAULT_BY] and _is_one_time_course(sheet, timing):
        by = []
    factors = [at for column in by if (at := _require(sheet, column, "by")) not in timing]
    labelling = [_require(sheet, time_label, "time_label")] if time_label else []
    naming = sheet.name_column(reserved=factors + timing)
    notes = []
    unused = [each for at, each in enumerate(sheet.header) if each and at not in (naming, *factors)]
    if is_timeless and unused:
        notes.append(
            f"{name} has no column {time!r}, so there is one time point. "
            f"If another column holds the times, name it with `time`: it has {listed(unused)}."
        )
    cells = _filled_rows(
        sheet, list(dict.fromkeys([naming, *factors, *timing, *labelling])), timing
    )

    columns = cells[naming].tolist()
    if repeated := [column for column, count in Counter(columns).items() if count > 1]:
        raise InputError(
            f"the first column of {name} must name the table's columns, "
            f"but it has {listed(repeated)} more than once"
        )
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
    whole = sheet.text(list(range(len(sheet.header)))).loc[cells.index]
    whole = whole.set_axis(columns).set_axis(sheet.header, axis=1)
    return Design(whole, slots, samples, axis.labels, shown, notes, lag_notes)


def _is_one_time_course(sheet: Grid, timing: list[int]) -> bool:
    """Whether the sheet has nothing that could tell samples apart."""
    others = [name for at, name in enumerate(sheet.header) if at and name and at not in timing]
    return bool(timing) and all(name.casefold() in ("rep", "replicate") for name in others)


def _require(sheet: Grid, column: str, option: str) -> int:
    if (position := sheet.find(column)) is None:
        raise InputError(
            f"{sheet.name} has no column {column!r}. It has {listed(sheet.header, most=12)}: "
            f"choose with `{option}`."
        )
    return position


def _filled_rows(sheet: Grid, columns: list[int], timing: list[int]) -> pd.DataFrame:
    cells = sheet.text(columns)
    cells[timing] = cells[timing].mask(cells[timing].isin(MISSING), "")
    cells = cells[(cells != "").any(axis=1)]
    if cells.empty:
        raise InputError(f"{sheet.name} has a header but no rows")
    for row, column in np.argwhere(cells.to_numpy() == ""):
        heading = sheet.header[columns[column]]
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
            "then name the real times with `time_label`."
        )


def _describe_gaps(measured: Array, samples: list[str], times: list[str]) -> list[str]:
    gaps = [f"{samples[sample]} at {times[time]}" for sample, time in np.argwhere(~measured)]
    note = f"Counted as missing, with no column: {listed(gaps)} ({counted(len(gaps), 'gap')})."
    return [note] if gaps else []
