"""Time as numbers: when each sample was measured, in which unit, and whether time is a circle."""

from typing import NamedTuple

import numpy as np

from gpulag.cube import Cube
from gpulag.errors import ParameterError
from gpulag.reading.times import RealTimes, real_times
from gpulag_backends import Array

_DAY = 24.0
_MOST_OF_A_DAY = 0.75
_STEPS = "steps"
# At two steps in a cycle, a phase cannot be told from an amplitude.
_FEWEST_STEPS_IN_PERIOD = 2.5
# Days disagree if a day changes the genes this much more than one step does, in squares...
_MORE_THAN_A_STEP = 1.5
# ...and this share as much as any two times differ.
_SHARE_OF_ANY_TWO = 0.7
# Only those that vary most are compared.
_ONE_GENE_IN, _FEWEST = 10, 50


class Clock(NamedTuple):
    times: Array
    """[sample, time], rising along each row."""
    unit: str
    period: float | None


def sample_times(cube: Cube) -> tuple[Array, RealTimes]:
    """[sample, time] as numbers, which count steps if the labels are no rising numbers."""
    options = cube.source.get("options", {})
    times, read = _own_clocks(cube, options.get("time_label") or "")
    if times is None or read is None:
        read = real_times(list(cube.times), options.get("time") or "")
        if read is None or (np.diff(read.values) <= 0).any():
            read = RealTimes(list(range(len(cube.times))), _STEPS, False)
        times = np.tile(np.array(read.values, dtype=float), (len(cube.samples), 1))
    return times, read


def read_clock(cube: Cube, period: float | None, notes: list[str]) -> Clock:
    """A `period` of 0 means none, whatever the labels imply."""
    times, read = sample_times(cube)
    if read.unit == _STEPS:
        notes.append(
            "Warning: the times are not rising numbers, so they are counted in steps. For "
            "real times, give each a number, such as 0 for a baseline."
        )
    if period is None and read.is_circadian:
        period = _daily_period(cube, times, notes)
    if period and period < _FEWEST_STEPS_IN_PERIOD * np.diff(times).min():
        raise ParameterError(
            f"`period` is {period:g}, too short for times that are {usual_step(times):g} apart. "
            "Give it in the unit of the times."
        )
    return Clock(times, read.unit or "h" * read.is_circadian, period or None)


def usual_step(times: Array) -> float:
    return float(np.quantile(np.diff(times), 0.5, method="lower"))


def covers_day(times: Array, day: float, fewest: int) -> bool:
    """Whether at least so many times of day spread over most of it."""
    hours = np.unique(times % day)
    covered = day - np.diff(hours, append=hours[0] + day).max() + usual_step(times)
    return len(hours) >= fewest and bool(covered >= _MOST_OF_A_DAY * day)


def _daily_period(cube: Cube, times: Array, notes: list[str]) -> float | None:
    if _FEWEST_STEPS_IN_PERIOD * usual_step(times) > _DAY:
        doubt = "they are too far apart to show a rhythm"
    elif not covers_day(times, _DAY, 3):
        doubt = "they cover too little of a day"
    elif _days_disagree(cube.values, times[0]):
        doubt = "one day does not repeat another"
    else:
        notes.append(
            "Times labelled ZT or CT are taken as a circle of 24 h, so genes have phases. "
            "For a response that does not repeat daily, set `period` to 0."
        )
        return _DAY
    notes.append(
        f"The times are labelled ZT or CT, but {doubt}, so time is taken as a line. "
        "For a circle, set `period` to 24."
    )
    return None


def _days_disagree(values: Array, times: Array) -> bool:
    later, earlier = np.nonzero(np.abs(times[:, None] - times - _DAY) <= usual_step(times) / 2)
    if not len(later):
        return False
    series = values.reshape(-1, len(times))
    series = series[np.isfinite(series).all(axis=1)]
    if not len(series := series[series.var(axis=1) > 0]):
        return False
    series = series[np.argsort(-series.var(axis=1))[: max(len(series) // _ONE_GENE_IN, _FEWEST)]]
    series = series / series.std(axis=1, ddof=1, keepdims=True)
    in_a_day = np.mean((series[:, later] - series[:, earlier]) ** 2, axis=0).max()
    in_a_step = np.mean(np.diff(series) ** 2)
    return bool(in_a_day > max(_MORE_THAN_A_STEP * in_a_step, 2 * _SHARE_OF_ANY_TWO))


def _own_clocks(cube: Cube, heading: str) -> tuple[Array | None, RealTimes | None]:
    """Each sample's real times, if the cube has them. Those it lacks are filled in evenly."""
    if cube.time_labels is None:
        return None, None
    known = cube.time_labels != ""
    if (read := real_times(cube.time_labels[known].tolist(), heading)) is None:
        return None, None
    times, steps = np.zeros(known.shape), np.arange(known.shape[1])
    times[known] = read.values
    for row, at in zip(times, map(np.flatnonzero, known), strict=True):
        if len(at) < 2 or (np.diff(row[at]) <= 0).any():
            return None, None
        beyond = (steps - np.clip(steps, at[0], at[-1])) * np.median(np.diff(row[at]))
        row[:] = np.interp(steps, at, row[at]) + beyond
    return times, read
