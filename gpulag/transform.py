"""From values as read to values to analyse."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from gpulag.cube import Cube
from gpulag.errors import InputError, ParameterError
from gpulag.parameters import real_number
from gpulag.wording import counted
from gpulag_backends import Array

TRANSFORMS = ("auto", "none", "log2", "counts")

_FEWEST_GENES_TO_RECOGNISE = 200
_LARGEST_LOG_VALUE = 50
_LEAST_SHARE_WITHOUT_ZEROS = 0.05


class Prepared(NamedTuple):
    values: Array
    """[gene, sample, time]"""
    expressed: Array
    """For each gene."""
    parameters: dict[str, Any]
    notes: list[str]


def prepare(cube: Cube, transform: str, min_expression: float | None) -> Prepared:
    """Transform the columns, average the replicates, and flag the genes that are expressed."""
    if transform not in TRANSFORMS:
        raise ParameterError(
            f"`transform` must be one of {', '.join(TRANSFORMS)}, not {transform!r}"
        )
    kind = "counts" if transform == "counts" else _recognise(cube)
    if min_expression is not None:
        min_expression = real_number("min_expression", min_expression)
    elif kind != "other" and transform != "none":
        min_expression = 1.0
    if transform == "auto":
        transform = "counts" if kind == "counts" else "none"

    notes = ["Values are used as they are."]
    if transform == "counts":
        depths, method = size_factors(cube.columns)
        cube = replace(cube, columns=cube.columns / depths)
        notes = [f"Values are counts, normalised for sequencing depth by {method}."]

    expressed = np.ones(len(cube.genes), dtype=bool)
    if min_expression is not None:
        expressed = (cube.values >= min_expression).any(axis=(1, 2))
    if not expressed.all():
        low = counted(int((~expressed).sum()), "gene")
        notes.append(f"Set aside {low} below {min_expression:g} everywhere (`min_expression`).")

    if transform == "log2":
        floored = int((cube.columns < 0).sum())
        cube = replace(cube, columns=np.log2(np.maximum(cube.columns, 0) + 1))
        notes[0] = f"Values are log2(x + 1), with {counted(floored, 'negative value')} raised to 0."
    return Prepared(
        cube.values, expressed, {"transform": transform, "min_expression": min_expression}, notes
    )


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


def _recognise(cube: Cube) -> str:
    """Tell "counts" and "abundances" (such as FPKM) from "other" data. Only tables are judged."""
    columns = cube.columns
    if not cube.is_table or len(columns) < _FEWEST_GENES_TO_RECOGNISE or (columns < 0).any():
        return "other"
    if not (columns > np.floor(columns)).any():
        return "counts"
    return "abundances" if (columns > _LARGEST_LOG_VALUE).any() else "other"
