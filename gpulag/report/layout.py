"""Where each condition lies on a figure: one line for each sample, along real time."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import cycle, product
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from gpulag.cube import Cube
from gpulag.errors import InputError, ParameterError
from gpulag.reading.times import RealTimes, real_times
from gpulag.wording import listed
from gpulag_backends import Array

# Okabe and Ito's colours, which stay distinct with any colour blindness.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999")
# ColorBrewer's blue to red, which does too.
HEAT_COLOURS = ("#2166AC", "#67A9CF", "#D1E5F0", "#FAFAFA", "#FDDBC7", "#EF8A62", "#B2182B")
FEW_SAMPLES = 4
_STEPS = "steps"
_DASHES = ("solid", "dash", "dot", "dashdot")
# On one axis, a sample that lasts under a fifth as long as another is too squeezed to read.
_MOST_SQUEEZE = 5


class Series(NamedTuple):
    """A sample's time course or, with no time, all the conditions."""

    name: str
    conditions: Array
    colour: str
    dash: str


@dataclass(frozen=True, eq=False)
class Layout:
    series: list[Series]
    x: Array
    """For each condition, as are the next three."""
    labels: list[str]
    samples: Array
    """Names."""
    steps: Array
    is_timed: bool
    is_numeric: bool
    """Whether `x` is real time. If not, it counts the labels."""
    title: str
    unit: str
    period: float | None

    @classmethod
    def of(cls, cube: Cube, run: Mapping[str, Any]) -> Self:
        sample, steps = np.divmod(cube.condition_slots, len(cube.times))
        names = np.array(cube.samples, dtype=object)[sample]
        if len(cube.times) == 1:
            x = np.arange(len(names))
            series = [Series("", x, COLOURS[0], _DASHES[0])]
            return cls(series, x * 1.0, list(names), names, steps, False, False, "", "", None)

        looks = cycle(product(_DASHES, COLOURS))
        series = [
            Series(cube.samples[at], np.flatnonzero(sample == at), colour, dash)
            for at, (dash, colour) in zip(np.unique(sample), looks, strict=False)
        ]
        options, labels = run["parameters"], [cube.times[at] for at in steps]
        heading = options.get("time") or "time"
        if cube.time_labels is not None:
            labels = list(cube.time_labels[sample, steps])
            heading = options.get("time_label") or "time"
        if np.shape(run.get("time_values", ())) == cube.shape[1:]:  # the axis that delays are on
            x, unit = np.array(run["time_values"], dtype=float)[sample, steps], run["time_unit"]
        elif times := _rising_times(labels, heading, series):
            x, unit = np.array(times.values), times.unit
        else:
            x, unit = steps * 1.0, _STEPS
        is_numeric = unit != _STEPS
        title = f"time ({unit})" if unit and is_numeric else heading
        period = options.get("period")
        return cls(series, x, labels, names, steps, True, is_numeric, title, unit, period)

    def conditions_of(self, samples: str | Iterable[str]) -> Array:
        """Flag the conditions of these samples."""
        if not self.is_timed:
            raise ParameterError("`samples` chooses among time courses, and this data has no time")
        names, known = {samples} if isinstance(samples, str) else set(samples), set(self.samples)
        if not names or not names <= known:
            choices = listed(dict.fromkeys(self.samples), most=20)
            raise ParameterError(f"`samples` must name some of {choices}")
        return np.array([each in names for each in self.samples])

    @property
    def needs_panels(self) -> bool:
        """Whether the samples' times differ too much to share an axis."""
        if len(self.series) == 1:
            return False
        if not self.is_numeric:
            return len(set(zip(self.steps, self.labels, strict=True))) > len(set(self.steps))
        spans = [np.ptp(self.x[each.conditions]) for each in self.series]
        return bool(max(spans) > _MOST_SQUEEZE * min(each or np.inf for each in spans))

    @property
    def usual_step(self) -> float:
        gaps = np.concatenate([np.diff(self.x[each.conditions]) for each in self.series])
        return float(np.median(gaps)) if len(gaps) else 1.0


def named_by(run: Mapping[str, Any], profiles: pd.DataFrame | None) -> Cube:
    """With no values: an empty cube of the conditions that the record or the profiles name."""
    named = [] if profiles is None else list(profiles.columns[1:])
    samples, times = tuple(run.get("samples", ())), tuple(run.get("times", "0"))
    slots = np.arange(len(samples) * len(times))
    cube = Cube(np.empty((0, len(slots))), slots, (), samples, times)
    if profiles is None and samples:
        return cube
    slots = slots[np.isin(np.array(cube.conditions, dtype=object), run.get("conditions", ()))]
    if named and len(slots) == len(named):
        return replace(cube, slots=slots)
    return Cube(np.empty((0, len(named))), np.arange(len(named)), (), tuple(named), ("0",))


def _rising_times(labels: list[str], heading: str, series: list[Series]) -> RealTimes | None:
    try:
        times = real_times(labels, heading)
    except InputError:  # labels that are only for show were never checked
        return None
    if times is None:
        return None
    x = np.array(times.values)
    return times if all((np.diff(x[each.conditions]) > 0).all() for each in series) else None
