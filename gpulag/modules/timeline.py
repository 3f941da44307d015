"""The clock as the search uses it: its usual step, and the delays to try."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from gpulag.cube import Cube
from gpulag.modules import tuning
from gpulag.preparation.clock import read_clock, usual_step
from gpulag_backends import Array


@dataclass(frozen=True, eq=False)
class Timeline:
    times: Array
    """[sample, time], rising along each row."""
    unit: str = ""
    period: float | None = None

    @classmethod
    def of(cls, cube: Cube, period: float | None, notes: list[str]) -> Self:
        """A `period` of 0 means none, whatever the labels imply."""
        return cls(*read_clock(cube, period, notes))

    @property
    def n_times(self) -> int:
        return int(self.times.shape[1])

    @cached_property
    def step(self) -> float:
        """The usual gap between two times."""
        return usual_step(self.times)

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
