"""The design sheet: which sample and time each column of the table holds."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from gpulag.errors import InputError
from gpulag.reading.delimited import Delimited
from gpulag.reading.numbers import MISSING
from gpulag.reading.times import order_times
from gpulag.wording import counted, listed
from gpulag_backends import Array

DEFAULT_TIME = "time"
_LEAST_FILLED_SHARE = 0.75


class Design(NamedTuple):
    columns: list[str]
    slots: Array
    samples: list[str]
    times: list[str]
    time_labels: Array | None
    notes: list[str]


def read_design(
    name: str, content: bytes, by: Sequence[str], time: str, time_label: str | None
) -> Design:
    sheet = Delimited.parse(name, content, [*by, time])
    notes = []
    factors = [_require(sheet, column, "by") for column in by]
    if time == DEFAULT_TIME and sheet.find(time) is None:
        timing = []
        notes.append(
            f"{name} has no column {time!r}, so there is one time point. "
            f"If one of {listed(sheet.header[1:])} holds the times, name it with `time`."
        )
    else:
        timing = [_require(sheet, time, "time")]
    labelling = [_require(sheet, time_label, "time_label")] if time_label else []
    naming = sheet.name_column(reserved=factors + timing)
    cells = _filled_rows(
        sheet, list(dict.fromkeys([naming, *factors, *timing, *labelling])), timing
    )

    columns = cells[naming].tolist()
    if repeated := [column for column, count in Counter(columns).items() if count > 1]:
        raise InputError(
            f"the first column of {name} must name the table's columns, "
            f"but it has {listed(repeated)} more than once"
        )
    levels = list(zip(*(cells[factor] for factor in factors), strict=True))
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
    notes += axis.notes + _check_grid(replicates.reshape(len(samples), -1), samples, axis.labels)
    shown = None
    if labelling:
        shown = np.full((len(samples), len(axis.labels)), "", dtype=object)
        shown.flat[slots] = cells[labelling[0]].to_numpy()
    return Design(columns, slots, samples, axis.labels, shown, notes)


def _require(sheet: Delimited, column: str, option: str) -> int:
    if (position := sheet.find(column)) is None:
        raise InputError(
            f"{sheet.name} has no column {column!r}. It has {listed(sheet.header, most=12)}: "
            f"choose with `{option}`."
        )
    return position


def _filled_rows(sheet: Delimited, columns: list[int], timing: list[int]) -> pd.DataFrame:
    cells = sheet.text(columns)
    cells[timing] = cells[timing].mask(cells[timing].isin(MISSING), "")
    cells = cells[(cells != "").any(axis=1)]
    if cells.empty:
        raise InputError(f"{sheet.name} has a header but no rows")
    for row, column in np.argwhere(cells.to_numpy() == ""):
        heading = sheet.header[columns[column]]
        raise InputError(f"{sheet.name}, line {cells.index[row]}: column {heading!r} has no value")
    return cells


def _check_grid(replicates: Array, samples: list[str], times: list[str]) -> list[str]:
    """Refuse samples that have different clocks. Describe replicates and missing columns."""
    measured = replicates > 0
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
    notes = []
    if (replicates > 1).any():
        notes.append(f"Up to {replicates.max()} replicates are averaged for each sample and time.")
    if not measured.all():
        gaps = [f"{samples[sample]} at {times[time]}" for sample, time in np.argwhere(~measured)]
        notes.append(
            f"Counted as missing, with no column: {listed(gaps)} ({counted(len(gaps), 'gap')})."
        )
    return notes
