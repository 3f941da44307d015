"""Each gene's fitted curve and its libraries' values, as the page and the figures draw them."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
import pandas as pd

from gpulag.cube import Cube
from gpulag.errors import ParameterError
from gpulag.preparation.control import paired_with_control
from gpulag.preparation.genes import match_names
from gpulag.preparation.measured import Measured
from gpulag.report.layout import Layout, Series, named_by
from gpulag.report.names import GeneNames
from gpulag.report.responses.responders import Calls
from gpulag.wording import listed
from gpulag_backends import Array

CONTROL, _NOT_TIMED = -1, -2
CONTROL_COLOUR = "#777777"
_ERRORS_IN_BAND = NormalDist().inv_cdf(0.975)
_POINTS_PER_PERIOD, _MOST_POINTS = 48, 2000


class Libraries(NamedTuple):
    values: Array
    """[gene, library], for the genes that were analysed. The other arrays are by library."""
    times: Array
    series: Array
    """The position of its sample in the layout, or `CONTROL`."""
    conditions: Array
    """Likewise, of its sample and time."""
    weights: Array
    is_suspect: Array
    names: list[str]
    label: str


class Interpolation(NamedTuple):
    """From a sample's times to the points of a line."""

    times: Array
    of_changes: Array
    """[point, time], as is the next."""
    of_variances: Array


@dataclass(frozen=True, eq=False)
class Courses:
    calls: Calls
    changes: pd.DataFrame
    measured: Measured | None

    @cached_property
    def names(self) -> GeneNames:
        annotations = list(self.calls.run.get("annotations", ()))
        return GeneNames.of(self.measured, self.calls.timing, annotations)

    @cached_property
    def rows(self) -> Array:
        """The input's row of each analysed gene. Arrays by gene are in this order."""
        return np.unique(self.calls.timing.row)

    @cached_property
    def layout(self) -> Layout:
        cube = replace(named_by(self.calls.run, None), slots=self._slots)
        return Layout.of(cube, self.calls.run)

    @property
    def when_label(self) -> str:
        return self.calls.when_name + f" ({self.layout.unit})" * bool(self.layout.unit)

    @property
    def is_adjusted(self) -> bool:
        """Whether the effects of batches, subjects or covariates are taken out of the libraries."""
        options = self.calls.run["parameters"]
        return any(map(options.get, ("adjust", "subject", "covariate")))

    def by_condition(self, column: str) -> Array:
        """[gene, condition], from a column of the table of changes."""
        grid = np.full((len(self.rows), len(self._slots)), np.nan)
        genes = np.searchsorted(self.rows, self.changes.row)
        grid[genes, np.searchsorted(self._slots, self._slot_of_change)] = self.changes[column]
        return grid

    @cached_property
    def libraries(self) -> Libraries:
        """What the curves were fitted to: without batch or subject effects, less any control."""
        assert self.measured is not None
        measured, cube = self.measured.against_control(), self.measured.cube
        if (control := self.calls.control) is None:
            return self._libraries(measured, np.arange(len(cube.slots)))
        return self._libraries(measured, paired_with_control(cube, cube.slots, control)[0])

    @cached_property
    def with_control(self) -> Libraries | None:
        """The libraries before the control was subtracted, if there is one."""
        assert self.measured is not None
        if self.calls.control is None:
            return None
        return self._libraries(self.measured, np.arange(len(self.measured.cube.slots)))

    @cached_property
    def fitted(self) -> Array:
        """[gene, condition]: each curve of changes, raised to the level of its libraries."""
        curves, libraries = self.by_condition("change"), self.libraries
        for at, series in enumerate(self.layout.series):
            own = (libraries.series == at) & (libraries.conditions >= 0)
            gaps = libraries.values[:, own] - curves[:, libraries.conditions[own]]
            weights = np.where(np.isnan(gaps), 0, libraries.weights[own])
            totals = weights.sum(axis=1)
            levels = (np.nan_to_num(gaps) * weights).sum(axis=1) / np.where(totals, totals, np.nan)
            curves[:, series.conditions] += levels[:, None]
        return curves

    @cached_property
    def margins(self) -> Array:
        """[gene, condition]: half the width of the change's 95% interval."""
        return _ERRORS_IN_BAND * self.by_condition("standard_error")

    def interpolation(self, series: Series) -> Interpolation | None:
        """A cosine is known between the times too. Other curves are joined by straight lines."""
        if not (period := self.calls.period):
            return None
        times = self.layout.x[series.conditions]
        span = max(np.ptp(times), period)
        count = min(int(_POINTS_PER_PERIOD * span / period), _MOST_POINTS)
        points = times[0] + np.linspace(0, span, count + 1)

        def terms(at: Array) -> tuple[Array, Array]:
            """A change is linear in two waves, so its variance is quadratic in them."""
            angles = 2 * np.pi * (at - times[0]) / period
            cosine, sine = np.cos(angles) - 1, np.sin(angles)
            return np.c_[np.ones(len(at)), cosine, sine], np.c_[cosine**2, cosine * sine, sine**2]

        pairs = zip(terms(points), terms(times), strict=True)
        return Interpolation(points, *(new @ np.linalg.pinv(old, 1e-9) for new, old in pairs))

    def rows_named(self, genes: str | Iterable[str]) -> list[int]:
        """By ID or symbol. A name that several analysed rows share gives them all."""
        assert self.measured is not None
        wanted = [genes] if isinstance(genes, str) else list(map(str, genes))
        if not wanted:
            raise ParameterError("`genes` must name at least one gene")
        found = {name: _rows_of(self.measured.cube, name) for name in wanted}
        if absent := [name for name, rows in found.items() if not rows]:
            raise ParameterError(f"the data has no gene named {listed(absent)}")
        for name, rows in found.items():
            if not np.isin(rows, self.rows).any():
                why = self.measured.reasons[rows[0]]
                raise ParameterError(f"{name!r} has no curve. It was set aside: {why}.")
        every = dict.fromkeys(row for rows in found.values() for row in rows)
        return [row for row in every if row in self.rows]

    @cached_property
    def _clock(self) -> Array:
        """[sample, step]: the real times."""
        return np.array(self.calls.run["time_values"], dtype=float)

    @cached_property
    def _slot_of_change(self) -> Array:
        samples = pd.Index(self.calls.run["samples"]).get_indexer(pd.Index(self.changes["sample"]))
        slots, times = np.zeros(len(samples), dtype=int), self.changes.time.to_numpy(float)
        for at, clock in enumerate(self._clock):
            codes, distinct = pd.factorize(times[samples == at])
            steps = np.nanargmin(np.abs(distinct[:, None] - clock), axis=1)
            slots[samples == at] = at * len(clock) + steps[codes]
        return slots

    @cached_property
    def _slots(self) -> Array:
        """Those at which some gene has a curve."""
        return np.flatnonzero(np.bincount(self._slot_of_change))

    def _libraries(self, measured: Measured, columns: Array) -> Libraries:
        """`columns` are the places of these libraries among all of the result's."""
        assert self.measured is not None
        weights, notes = self.measured.weights, self.measured.notes
        cube, n_steps = measured.cube, self._clock.shape[1]
        sample, steps = np.divmod(cube.slots, n_steps)
        names = pd.Index(cube.samples)[sample]
        recorded = pd.Index(self.calls.run["samples"]).get_indexer(names)
        series = pd.Index([each.name for each in self.layout.series]).get_indexer(names)
        return Libraries(
            measured.adjusted_columns()[self.rows],
            self._clock[np.maximum(recorded, 0), steps],
            np.select([series >= 0, recorded < 0], [series, CONTROL], _NOT_TIMED),
            pd.Index(self._slots).get_indexer(pd.Index(recorded * n_steps + steps)),
            np.ones(len(steps)) if weights is None else weights[columns],
            np.array([bool(notes and notes[at]) for at in columns]),
            cube.column_names,
            measured.label,
        )


def _rows_of(cube: Cube, name: str) -> list[int]:
    """One name at a time, since a list may mix IDs and symbols."""
    return match_names(cube, [name])[0].get(name, [])
