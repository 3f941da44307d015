"""Which genes and samples an analysis takes, and why it sets each of the others aside."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from gpulag.cube import Cube
from gpulag.errors import InputError
from gpulag.preparation.steps import Transformed
from gpulag.stats.fit import FEWEST_CONDITIONS
from gpulag.wording import counted, listed
from gpulag_backends import Array

TOO_FEW = "fewer than three observed conditions"
CONSTANT = "constant"
STEADY = "no change over time"
NOT_LISTED = "not in the list of genes"


def reasons_to_set_aside(
    data: Transformed, min_expression: float | None, *, over_time: bool
) -> Array:
    """For each gene, or "". Change is judged as read too, since normalising bends a constant."""
    as_read, prepared = data.measured.values, data.cube.values
    if not over_time:
        as_read, prepared = (each.reshape(len(each), 1, -1) for each in (as_read, prepared))
    changes = changes_over_time(as_read)
    if data.cube is not data.measured:
        changes &= changes_over_time(prepared)

    reasons = np.full(len(changes), "", dtype=object)
    reasons[~changes] = STEADY if over_time else CONSTANT
    if not data.expressed.all():
        low = f"below the minimum expression ({min_expression:g}) everywhere"
        reasons[~data.expressed] = low
        if not over_time:
            reasons[~data.expressed & ~changes] = f"{CONSTANT}, and {low}"
    if not over_time:
        reasons[np.count_nonzero(~np.isnan(as_read), axis=(1, 2)) < FEWEST_CONDITIONS] = TOO_FEW
    return reasons


def describe_reasons(reasons: Array) -> list[str]:
    counts = Counter(reasons[reasons != ""].tolist())
    return [f"Set aside {counted(count, 'gene')}: {why}." for why, count in counts.most_common()]


def changes_over_time(values: Array) -> Array:
    """Flag the genes of `values[gene, sample, time]` that change in some sample."""
    if values.shape[2] == 1:
        return np.ones(len(values), dtype=bool)
    # One step settles nearly every gene.
    changes = (values[:, 0, 0] < values[:, 0, 1]) | (values[:, 0, 0] > values[:, 0, 1])
    rest = values[~changes]
    changes[~changes] = (np.fmax.reduce(rest, axis=2) > np.fmin.reduce(rest, axis=2)).any(axis=1)
    return changes


def find_listed(cube: Cube, wanted: Sequence[str]) -> tuple[Array, str]:
    """Flag the genes that a list names."""
    matches, where = match_names(cube, wanted)
    if not matches:
        raise InputError(
            f"`genes` names no gene of the data. It has {listed(wanted[:3]) or 'no names'}, and "
            f"the data {listed(cube.genes[:3])}: use the same kind of ID."
        )
    flags = np.zeros(len(cube.genes), dtype=bool)
    flags[[row for rows in matches.values() for row in rows]] = True
    note = f"The list of genes names {counted(int(flags.sum()), 'row')} of the data{where}."
    if absent := [name for name in dict.fromkeys(wanted) if name not in matches]:
        note += f" The data lacks {len(absent):,} of its names: {listed(absent)}."
    return flags, note


def match_names(cube: Cube, wanted: Sequence[str]) -> tuple[dict[str, list[int]], str]:
    """The rows of each name that the data has: among its genes, or in a column such as symbols."""
    found = {"": _rows_by_name(wanted, cube.genes)}
    if cube.annotations is not None:
        for heading, cells in cube.annotations.items():
            found[f", in the column {heading!r}"] = _rows_by_name(
                wanted, cells.astype(str).tolist()
            )
    where = max(found, key=lambda each: len(found[each]))
    return found[where], where


def _rows_by_name(wanted: Sequence[str], names: Sequence[str]) -> dict[str, list[int]]:
    """Case is ignored only where nothing matches exactly, since it can tell fly genes apart."""
    folded: dict[str, list[int]] = {name.casefold(): [] for name in wanted if name}
    for row, name in enumerate(names):
        folded.get(name.casefold(), []).append(row)
    alike = ((name, folded.get(name.casefold())) for name in wanted)
    return {
        name: [row for row in rows if names[row] == name] or rows for name, rows in alike if rows
    }


def without_steady_samples(data: Transformed) -> Transformed:
    """Leave out the samples in which no gene changes over time, unless that is all of them."""
    changes = changes_over_time(data.measured.values.transpose(1, 0, 2))
    if changes.all() or not changes.any():
        return data
    steady = listed(np.compress(~changes, data.cube.samples))
    note = f"Set aside the samples {steady}, in which no gene changes over time."
    kept = np.flatnonzero(changes[data.cube.slots // len(data.cube.times)])
    return data.take(kept)._replace(notes=[note, *data.notes])
