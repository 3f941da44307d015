"""From values as read to values to analyse."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from gpulag.cube import Cube
from gpulag.parameters import one_of, real_number
from gpulag.preparation.kinds import Kind, is_from_arrays, recognise
from gpulag.preparation.normalisation import (
    median_offsets,
    replicates_differ_in_depth,
    size_factors,
)
from gpulag.wording import counted, listed
from gpulag_backends import Array

TRANSFORMS = ("auto", "none", "log2", "counts")

_FEWEST_GENES_IN_A_GENOME = 3000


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
    notes: list[str] = []
    if kind in (Kind.COUNTS, Kind.ABUNDANCES) and transform != "none":
        cube, notes = _without_empty_libraries(cube)
    centre = transform == "auto" and log_scale and is_from_arrays(cube, kind)
    if transform == "auto":
        if (
            log_scale
            and kind is Kind.ABUNDANCES
            and not centre
            and replicates_differ_in_depth(cube.columns, cube.condition_of_column)
        ):
            kind = Kind.COUNTS
        is_linear = log_scale and kind in (Kind.ABUNDANCES, Kind.OTHER_LINEAR)
        transform = "counts" if kind is Kind.COUNTS else "log2" if is_linear else "none"

    depths = np.ones(len(cube.slots))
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
        offsets, by_condition = median_offsets(cube.columns, cube.condition_of_column)
        cube = replace(cube, columns=cube.columns - offsets)
        moved = "all columns are moved to one median"
        if by_condition:
            moved = (
                "replicates are moved to one median. Conditions differ far more, and keep theirs"
            )
        notes.append(f"Values look like log intensities, so {moved}.")
    if (centre or transform == "counts") and len(cube.genes) < _FEWEST_GENES_IN_A_GENOME:
        notes.append(
            "Normalising assumes that most genes do not change. If these genes were selected, "
            "normalise the whole table first, and give `transform` log2 or none."
        )
    if transform == "none" and not centre:
        notes.append("Values are used as they are.")
    if not expressed.all():
        low = counted(int((~expressed).sum()), "gene")
        notes.append(f"Set aside {low} below {min_expression:g} everywhere (`min_expression`).")
    parameters = {"transform": transform, "min_expression": min_expression}
    if log_scale:
        parameters["median_centred"] = centre
    return Prepared(cube, expressed, parameters, notes, depths, is_logged)


def _without_empty_libraries(cube: Cube) -> tuple[Cube, list[str]]:
    empty = ~(cube.columns > 0).any(axis=0)
    if not empty.any():
        return cube, []
    names = np.flatnonzero(empty) if cube.sheet is None else cube.sheet.index[empty]
    note = f"Counted as missing, since they hold no reads at all: the columns {listed(names)}."
    return replace(cube, columns=np.where(empty, np.nan, cube.columns)), [note]
