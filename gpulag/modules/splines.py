"""Curves in real time, as cubic B-splines with a knot at each sampled time."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from gpulag.modules import tuning
from gpulag.modules.timeline import Timeline
from gpulag_backends import Array

_DEGREE = 3


@dataclass(frozen=True, eq=False)
class Spline:
    knots: Array
    """[clock, knot], with `_DEGREE` more at each end than the curve spans."""
    period: float | None = None

    @classmethod
    def over(cls, timeline: Timeline, clocks: Array) -> Self:
        """For the times `clocks[clock, time]`, and as far beyond them as a delay can look."""
        if period := timeline.period:
            count = int(
                np.clip(round(period / timeline.step), _DEGREE + 1, tuning.MOST_KNOTS_IN_PERIOD)
            )
            turns = np.arange(-_DEGREE, count + _DEGREE + 1) / count
            return cls(clocks[:, :1] + period * turns, period)
        n_times = clocks.shape[1]
        inner = clocks[
            :, np.linspace(0, n_times - 1, min(n_times, tuning.MOST_KNOTS)).round().astype(np.int64)
        ]
        reach = 2 * tuning.REACH * timeline.step * (n_times - 1)
        sides = []
        for gap in inner[:, 1:2] - inner[:, :1], inner[:, -1:] - inner[:, -2:-1]:
            # Few members see far beyond the ends, so the knots thin out there.
            widths = gap * np.maximum(1, 2.0 ** (np.arange(30) - tuning.EVEN_KNOTS_BEYOND + 1))
            ends = widths.cumsum(axis=1)
            count = np.searchsorted(ends.min(axis=0), reach) + 1
            spare = (
                ends[:, count - 1 : count] + widths[:, count - 1 : count] * np.r_[1 : _DEGREE + 1]
            )
            sides.append(np.hstack([ends[:, :count], spare]))
        return cls(np.hstack([inner[:, :1] - sides[0][:, ::-1], inner, inner[:, -1:] + sides[1]]))

    @property
    def size(self) -> int:
        """The number of coefficients."""
        return int(self.knots.shape[1]) - _DEGREE - 1 - (_DEGREE if self.period else 0)

    def basis(self, times: Array) -> Array:
        """[clock, ..., coefficient]: what each adds at `times[clock, ...]`."""
        columns, shares = self._local(times)
        dense = np.zeros((*times.shape, self.size))
        np.put_along_axis(dense, np.stack(columns, axis=-1), np.stack(shares, axis=-1), axis=-1)
        return dense

    def evaluate(self, coefficients: Array, times: Array) -> Array:
        """[sample, ...], for `coefficients[sample, coefficient]` and `times[clock, ...]`."""
        sample = np.arange(len(coefficients)).reshape(-1, *[1] * (times.ndim - 1))
        return sum(
            coefficients[sample, at] * share for at, share in zip(*self._local(times), strict=True)
        )

    @cached_property
    def roughness(self) -> Array:
        """[clock, coefficient, coefficient]: squared second differences, 0 for a straight line."""
        places = np.lib.stride_tricks.sliding_window_view(self.knots[:, 1:-1], _DEGREE, axis=1)
        widths = np.diff(places.mean(axis=2))[..., None]
        own = np.eye(self.size)[np.arange(places.shape[1]) % self.size]
        bends = np.diff(np.diff(own, axis=0) / widths, axis=1)
        bends *= np.sqrt(widths[:, 1:] * widths[:, :-1])
        bends = bends[:, : self.size]
        return bends.mT @ bends

    def _local(self, times: Array) -> tuple[list[Array], list[Array]]:
        """The four coefficients that count at each time, and their shares (de Boor)."""
        knots, flat = self.knots, times.reshape(len(times), -1)
        first, last = knots[:, _DEGREE, None], knots[:, -_DEGREE - 1, None]
        flat = first + (flat - first) % self.period if self.period else np.clip(flat, first, last)
        left = np.stack([np.searchsorted(*each, "right") for each in zip(knots, flat, strict=True)])
        left = np.clip(left - 1, _DEGREE, knots.shape[1] - _DEGREE - 2)
        at = left + knots.shape[1] * np.arange(len(knots))[:, None]
        apart = {
            shift: knots.ravel()[at + shift] - flat for shift in range(1 - _DEGREE, _DEGREE + 1)
        }
        shares = [np.ones_like(flat)]
        for degree in range(1, _DEGREE + 1):
            carried, raised = 0, []
            for order, share in enumerate(shares):
                after, before = apart[order + 1], apart[order + 1 - degree]
                part = share / (after - before)
                raised.append(carried + after * part)
                carried = -before * part
            shares = [*raised, carried]
        columns = [(left - _DEGREE + order) % self.size for order in range(_DEGREE + 1)]
        return [each.reshape(times.shape) for each in columns], [
            each.reshape(times.shape) for each in shares
        ]
