"""All that the page and the figures draw, worked out once for both."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from gpulag.preparation.measured import Measured
from gpulag.report.groups import Family, Group
from gpulag.report.layout import FEW_SAMPLES, Layout, named_by
from gpulag.report.names import GeneNames
from gpulag.report.shapes import Shapes, mean_and_spread
from gpulag.report.timing import described_members
from gpulag.stats.means import mean_of_present
from gpulag_backends import Array

STANDARDISED = "standardised expression"
HEAT_LIMIT, MOST_NAMED_ROWS = 2.5, 60
_FEWEST_TYPICAL = 5


@dataclass(frozen=True, eq=False)
class Scene:
    layout: Layout
    shapes: Shapes | None
    """None for a result without its values."""
    label: str
    """What the values are."""
    genes: GeneNames
    members: pd.DataFrame
    """The result's gene table, with what `described_members` adds."""

    @classmethod
    def of(cls, run: Mapping[str, Any], measured: Measured | None, family: Family) -> Self:
        texts = list(run.get("annotations", ()))
        if measured is None:
            layout, shapes, label = Layout.of(named_by(run, family.profiles), run), None, ""
        else:
            measured = measured.against_control()
            cube, label = measured.cube, measured.label
            layout = Layout.of(cube, run)
            lagged_rows = np.unique(family.members.row) if family.is_lagged else np.arange(0)
            shapes = Shapes.of(measured, layout, lagged_rows)
        own = family.members.drop(columns=texts)
        members = described_members(replace(family, members=own), layout.period)
        return cls(layout, shapes, label, GeneNames.of(measured, family.members, texts), members)

    def standardised(self, group: Group, some: Array) -> Array:
        """[member, condition], for these positions among the group's members."""
        assert self.shapes is not None
        return self.shapes.means[group.rows[some]] * group.gains[some, None]

    def window_gains(self, group: Group) -> Array | None:
        """For the members drawn as curves: like `gains`, but such that their windows coincide."""
        if self.shapes is None or not group.family.is_lagged or "delay" in self.members:
            return None
        some, own = group.as_curves, group.own(self.layout.series)
        scales = self._column("scale")[group.members[some]]
        size = len(own) * (group.window or len(own[0].conditions))
        heights = self.shapes.heights[group.rows[some]]
        return heights / np.where(scales != 0, scales, np.inf) * np.sqrt(size)

    def timing_of(self, group: Group) -> str | None:
        """The column that orders the members: delays or, failing those, lags that differ."""
        if "delay" in self.members:
            return "delay"
        return "lag" if len(group.members) and np.ptp(self._offsets[group.members]) else None

    def groups(self, family: Family, numbers: Sequence[int]) -> list[Group]:
        numbered = self.members[family.key].fillna(0).to_numpy(int)
        # A gene's correlation is with its broad cluster, and says nothing of a tight one.
        measure = "correlation" if family.key == "cluster" else "stability"
        strength = np.abs(np.asarray(self.members.get(measure, self.members.scale), dtype=float))
        order = np.lexsort((-np.nan_to_num(strength), self._offsets, numbered))
        firsts, ends = (np.searchsorted(numbered[order], numbers, side) for side in _SIDES)
        position = {number: at for at, number in enumerate(family.numbers)}
        lengths = np.asarray(family.clusters.get("length", np.full(len(position), np.inf)))
        return [
            self._group(family, position[number], order[first:end], lengths[position[number]])
            for number, first, end in zip(numbers, firsts, ends, strict=True)
        ]

    def _group(self, family: Family, at: int, members: Array, length: float) -> Group:
        layout, shapes, rows = self.layout, self.shapes, self._column("row")[members]
        inside = np.ones(len(layout.x), dtype=bool)
        if family.samples is not None:
            own = set(family.samples[at])
            inside = np.array([name in own for name in layout.samples], dtype=bool)
        shown = inside | (layout.is_timed and len(layout.series) <= FEW_SAMPLES)
        window = int(length) if length <= layout.steps.max(initial=0) else None
        typical = self._typical(members)
        gains, curve, spread = np.ones(len(rows)), np.full(len(inside), np.nan), None
        if shapes is not None:
            means = shapes.means[rows][:, inside]
            means -= mean_of_present(means, axis=1, keepdims=True)
            sizes = np.sqrt(mean_of_present(means**2, axis=1))
            gains = 1 / np.where(sizes > 0, sizes, np.inf)
            if family.is_signed:
                gains[self._column("scale")[members] < 0] *= -1
            scores = shapes.columns[rows[typical]] * gains[typical, None]
            mean = mean_of_present(scores, axis=0, keepdims=True)
            (curve,), spreads = mean_and_spread(mean, shapes.condition_of_column)
            spread = None if spreads is None else spreads[0]
        elif family.profiles is not None:
            curve = family.profiles.iloc[at, 1:].to_numpy(float) * np.sqrt(len(curve))
        if window is not None:
            start = _commonest(self._column("start")[members[typical]])
            curve[(layout.steps < start) | (layout.steps >= start + window)] = np.nan
        number = family.numbers[at]
        return Group(
            family, number, members, rows, gains, curve, spread, len(typical), inside, shown, window
        )

    def _typical(self, members: Array) -> Array:
        """Those of about one timing, since a mean over all delays would blur a peak or a rhythm."""
        offsets = self._offsets[members]
        if "delay" not in self.members:
            return np.flatnonzero(offsets == _commonest(offsets))
        distances = np.abs(offsets)
        count = np.count_nonzero(distances <= self.layout.usual_step / 2)
        return np.argsort(distances, kind="stable")[: max(count, _FEWEST_TYPICAL)]

    @cached_property
    def _offsets(self) -> Array:
        name = next((each for each in ("delay", "lag") if each in self.members), None)
        return np.zeros(len(self.members)) if name is None else self._column(name)

    def _column(self, name: str) -> Array:
        if name not in self._arrays:
            self._arrays[name] = self.members[name].to_numpy()
        return self._arrays[name]

    @cached_property
    def _arrays(self) -> dict[str, Array]:
        return {}


_SIDES: tuple[Any, ...] = "left", "right"


def _commonest(values: Array) -> Array:
    distinct, counts = np.unique(values, return_counts=True)
    return distinct[counts.argmax()] if len(values) else 0
