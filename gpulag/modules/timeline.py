"""Time as numbers: when each sample was measured, in which unit, and whether time is a circle."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from gpulag.cube import Cube
from gpulag.errors import ParameterError
from gpulag.modules import tuning
from gpulag.reading.times import RealTimes, real_times
from gpulag_backends import Array

_HOURS_IN_DAY = 24.0


@dataclass(frozen=True, eq=False)
class Timeline:
    times: Array
    """[sample, time], rising along each row."""
    unit: str = ""
    period: float | None = None

    @classmethod
    def of(cls, cube: Cube, period: float | None, notes: list[str]) -> Self:
        """A `period` of 0 means none, whatever the labels imply."""
        options = cube.source.get("options", {})
        times, read = _own_clocks(cube, options.get("time_label") or "")
        if read is None:
            read = real_times(list(cube.times), options.get("time") or "")
            if read is None or (np.diff(read.values) <= 0).any():
                read = RealTimes(list(range(len(cube.times))), "steps", False)
                notes.append("The times are not rising numbers, so delays count steps.")
            times = np.tile(np.array(read.values, dtype=float), (len(cube.samples), 1))
        sees_days = tuning.FEWEST_STEPS_IN_PERIOD * cls(times).step <= _HOURS_IN_DAY
        if period is None and read.is_circadian and sees_days:
            period = _HOURS_IN_DAY
            notes.append(
                "Times labelled ZT or CT are taken as a circle of 24 h, so delays are phases. "
                "For a response that does not repeat daily, set `period` to 0."
            )
        timeline = cls(times, read.unit or "h" * read.is_circadian, period or None)
        if period and period < tuning.FEWEST_STEPS_IN_PERIOD * np.diff(times).min():
            raise ParameterError(
                f"`period` is {period:g}, too short for times that are {timeline.step:g} apart. "
                "Give it in the unit of the times."
            )
        return timeline

    @property
    def n_times(self) -> int:
        return int(self.times.shape[1])

    @cached_property
    def step(self) -> float:
        """The usual gap between two times."""
        return float(np.quantile(np.diff(self.times), 0.5, method="lower"))

    @cached_property
    def reach(self) -> float:
        """The longest delay, either way, that a module may span."""
        if self.period:
            return self.period / 2
        return tuning.REACH * self.step * (self.n_times - 1)

    @property
    def is_even(self) -> bool:
        return bool(np.ptp(np.diff(self.times)) < 0.1 * self.step)

    def clocks(self, samples: Array) -> Array:
        """The times of these samples: one row, if they all share it."""
        times = self.times[samples]
        return times[:1] if (times == times[0]).all() else times

    def grid(self, centre: float, reach: float, count: int) -> Array:
        """At most about `count` delays within `reach` of `centre`, or all round the period.

        They include the whole steps, which are the only lags at which a jagged pattern fits.
        """
        if self.period:
            return self.wrapped(centre + self.period * (np.arange(count) / count - 0.5), centre)
        ticks_in_step = self.step * count / (2 * reach)
        tick = self.step / np.floor(ticks_in_step) if ticks_in_step >= 1 else None
        tick = tick or self.step * np.ceil(1 / ticks_in_step)
        return tick * np.arange(round((centre - reach) / tick), round((centre + reach) / tick) + 1)

    def wrapped(self, delays: Array, centre: float = 0.0) -> Array:
        """With a period, the same delays within half a period of `centre`."""
        if not self.period:
            return delays
        return delays - self.period * np.floor((delays - centre) / self.period + 0.5 + 1e-9)


def _own_clocks(cube: Cube, heading: str) -> tuple[Array, RealTimes | None]:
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
