"""From values as read to values to analyse, by steps that are already settled."""

from dataclasses import replace
from typing import NamedTuple, TypedDict

import numpy as np

from gpulag.cube import Cube
from gpulag.errors import InputError
from gpulag.preparation.normalisation import column_offsets, size_factors
from gpulag.preparation.scale import Scale
from gpulag.wording import counted, listed
from gpulag_backends import Array


class Steps(TypedDict):
    """What is done to the values, in this order. The run's record holds it."""

    scale: str
    """Of the values as read: one of `Scale`."""
    zeros_missing: bool
    empty_libraries_missing: bool
    depth: bool
    centre: bool
    min_expression: float | None
    log: bool


class Transformed(NamedTuple):
    measured: Cube
    """As read, but with NaN for what was not measured."""
    cube: Cube
    expressed: Array
    """For each gene."""
    divisors: Array
    """For each column."""
    is_logged: bool
    notes: list[str]

    def take(self, columns: Array, slots: Array | None = None) -> "Transformed":
        measured, cube = (each.take(columns, slots) for each in (self.measured, self.cube))
        return self._replace(measured=measured, cube=cube, divisors=self.divisors[columns])

    def slopes(self, rows: Array) -> Array:
        """How much the steps stretch a small error of each value of these genes."""
        columns = self.measured.columns[rows]
        if self.is_logged:
            return 1 / (np.log(2) * (np.maximum(columns, 0) + self.divisors))
        return np.broadcast_to(1 / self.divisors, columns.shape)


def apply_steps(cube: Cube, steps: Steps) -> Transformed:
    columns = without_unmeasured(
        cube.columns, zeros=steps["zeros_missing"], empty_libraries=steps["empty_libraries_missing"]
    )
    measured, notes = cube, []
    if columns is not cube.columns:
        measured, notes = replace(cube, columns=columns), [_on_unmeasured(cube, columns, steps)]

    divisors = np.ones(columns.shape[1])
    if steps["depth"]:
        if (columns < 0).any() and steps["scale"] == Scale.COUNTS:
            raise InputError("`transform` is counts, but the data has negative values")
        divisors, method = size_factors(columns)
        columns = columns / divisors
        notes.append(f"Values are counts, normalised for sequencing depth by {method}.")
    elif steps["centre"]:
        if Scale(steps["scale"]).is_linear:
            divisors = size_factors(columns)[0]
            columns = columns / divisors
        else:
            columns = columns - column_offsets(columns)
        notes.append("All columns are moved to one level, that of the typical gene (`centre`).")
    normalised = measured if columns is measured.columns else replace(cube, columns=columns)

    expressed = np.ones(len(columns), dtype=bool)
    if steps["min_expression"] is not None:
        expressed = (normalised.values >= steps["min_expression"]).any(axis=(1, 2))

    if steps["log"]:
        floored = int(np.count_nonzero(columns < 0))
        normalised = replace(cube, columns=np.log2(np.maximum(columns, 0) + 1))
        raised = f", with {counted(floored, 'negative value')} raised to 0" if floored else ""
        notes.append(f"Values become log2(x + 1){raised}.")
    notes = notes or ["Values are used as they are."]
    return Transformed(measured, normalised, expressed, divisors, steps["log"], notes)


def value_label(steps: Steps) -> str:
    if steps["log"]:
        return "log2 expression"
    return "normalised count" if steps["depth"] else "expression"


def without_unmeasured(columns: Array, *, zeros: bool, empty_libraries: bool) -> Array:
    """`columns` itself if nothing is lost."""
    if zeros:
        # Where no value is near 0, a negative one is a code for the same thing.
        is_code = np.count_nonzero(columns < 0) and np.ptp(columns[columns < 0]) == 0
        lost = columns <= 0 if is_code else columns == 0
    elif empty_libraries:
        lost = ~(columns > 0).any(axis=0)
    else:
        return columns
    return np.where(lost, np.nan, columns) if lost.any() else columns


def _on_unmeasured(cube: Cube, columns: Array, steps: Steps) -> str:
    if steps["zeros_missing"]:
        count = int(np.count_nonzero(np.isnan(columns) & ~np.isnan(cube.columns)))
        return f"Counted {counted(count, 'zero')} as missing, not quantified (`zeros_missing`)."
    names = np.compress(np.isnan(columns).all(axis=0), cube.column_names)
    return f"Counted as missing, since they hold no reads at all: the columns {listed(names)}."
