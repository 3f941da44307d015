"""From values as read to values to analyse."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from gpulag.cube import Cube
from gpulag.errors import InputError
from gpulag.kinds import Kind, is_from_arrays, recognise
from gpulag.parameters import one_of, real_number
from gpulag.wording import counted
from gpulag_backends import Array

TRANSFORMS = ("auto", "none", "log2", "counts")

_LEAST_SHARE_WITHOUT_ZEROS = 0.05


class Prepared(NamedTuple):
    cube: Cube
    expressed: Array
    """For each gene."""
    parameters: dict[str, Any]
    notes: list[str]
    depths: Array
    is_logged: bool

    @property
    def values(self) -> Array:
        return self.cube.values

    def slopes(self, columns: Array) -> Array:
        """How much the transform stretches a small error of each of the original `columns`."""
        if self.is_logged:
            return 1 / (np.log(2) * (np.maximum(columns, 0) + self.depths))
        return np.broadcast_to(1 / self.depths, columns.shape)


def prepare(
    cube: Cube, transform: str, min_expression: float | None, *, log_scale: bool = False
) -> Prepared:
    """Transform the columns, and flag the genes that are expressed.

    `log_scale` is for the analyses whose model holds for logarithms.
    """
    one_of("transform", transform, TRANSFORMS)
    kind = Kind.COUNTS if transform == "counts" else recognise(cube)
    if min_expression is not None:
        min_expression = real_number("min_expression", min_expression)
    elif kind in (Kind.COUNTS, Kind.ABUNDANCES) and transform != "none":
        min_expression = 1.0
    centre = transform == "auto" and log_scale and is_from_arrays(cube, kind)
    if transform == "auto":
        is_linear = log_scale and kind in (Kind.ABUNDANCES, Kind.OTHER_LINEAR)
        transform = "counts" if kind is Kind.COUNTS else "log2" if is_linear else "none"

    notes, depths = [], np.ones(len(cube.slots))
    if transform == "counts":
        depths, method = size_factors(cube.columns)
        cube = replace(cube, columns=cube.columns / depths)
        notes.append(f"Values are counts, normalised for sequencing depth by {method}.")

    expressed = np.ones(len(cube.genes), dtype=bool)
    if min_expression is not None:
        expressed = (cube.values >= min_expression).any(axis=(1, 2))

    is_logged = transform == "log2" or (log_scale and transform == "counts")
    if is_logged:
        floored = int((cube.columns < 0).sum())
        cube = replace(cube, columns=np.log2(np.maximum(cube.columns, 0) + 1))
        raised = f", with {counted(floored, 'negative value')} raised to 0" if floored else ""
        notes.append(f"Values become log2(x + 1){raised}.")
    if centre:
        cube = replace(cube, columns=cube.columns - _median_offsets(cube.columns))
        notes.append("Values look like log intensities, so all columns are moved to one median.")
    notes = notes or ["Values are used as they are."]
    if not expressed.all():
        low = counted(int((~expressed).sum()), "gene")
        notes.append(f"Set aside {low} below {min_expression:g} everywhere (`min_expression`).")
    parameters = {"transform": transform, "min_expression": min_expression}
    if log_scale:
        parameters["median_centred"] = centre
    return Prepared(cube, expressed, parameters, notes, depths, is_logged)


def size_factors(counts: Array) -> tuple[Array, str]:
    """Each column's sequencing depth, and the name of the method that was used."""
    if (counts < 0).any():
        raise InputError("`transform` is counts, but the data has negative values")
    counted_at_all = (counts > 0).any(axis=0)
    usable = counts[:, counted_at_all]
    logs, method = np.log(usable[(usable > 0).all(axis=1)]), "the median of ratios"
    # One failed library leaves few genes without a zero, and their median means nothing.
    if len(logs) <= _LEAST_SHARE_WITHOUT_ZEROS * (usable > 0).any(axis=1).sum():
        logs = np.log(np.nansum(usable, axis=0, keepdims=True))
        method = "column totals, since nearly every gene has a zero (is a library almost empty?)"
    factors = np.ones(counts.shape[1])
    if logs.size:
        factors[counted_at_all] = np.exp(np.median(logs - logs.mean(axis=1, keepdims=True), axis=0))
    return factors, method


def _median_offsets(columns: Array) -> Array:
    filled = ~np.isnan(columns).all(axis=0)
    medians = np.nanmedian(columns[:, filled], axis=0)
    offsets = np.zeros(columns.shape[1])
    offsets[filled] = medians - np.median(medians)
    return offsets
