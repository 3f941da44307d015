"""From a cube's columns to each condition's mean and standard error."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from gpulag.cube import Cube
from gpulag.errors import InputError
from gpulag.preparation.steps import Transformed
from gpulag.reading.grid import finder
from gpulag.reading.numbers import MISSING
from gpulag.stats.nuisance import adjust
from gpulag.stats.replicates import standard_errors, without_unknown_errors
from gpulag.wording import counted, listed
from gpulag_backends import Array


class Conditions(NamedTuple):
    names: list[str]
    slots: Array
    """For each condition, its slot in the cube."""
    means: Array
    """[gene, condition]"""
    errors: Array | None
    """Likewise. None means equal weights."""
    kind: str
    """Of the errors: "given", "moderated" or "equal"."""
    notes: list[str]

    @property
    def are_estimated(self) -> bool:
        return self.kind == "moderated"

    def take(self, genes: Array) -> Self:
        errors = None if self.errors is None else self.errors[genes]
        return self._replace(means=self.means[genes], errors=errors)

    def over_time(self, cube: Cube) -> tuple[Array, Array | None]:
        """The means and errors as `[gene, sample, time]`, with NaN where there is no condition."""

        def on_grid(values: Array) -> Array:
            grid = values
            if len(self.slots) < cube.shape[1] * cube.shape[2]:
                grid = np.full((len(values), cube.shape[1] * cube.shape[2]), np.nan)
                grid[:, self.slots] = values
            return grid.reshape(len(values), *cube.shape[1:])

        return on_grid(self.means), None if self.errors is None else on_grid(self.errors)


def summarise_conditions(
    data: Transformed,
    rows: Array,
    factors: Sequence[str],
    given: Array | None,
    *,
    wants_errors: bool = True,
) -> Conditions:
    """For the genes in `rows`. `given` errors are for conditions or replicates, as read."""
    cube, errors = data.cube, None
    notes: list[str] = []
    if not len(rows):
        means = np.empty((0, len(cube.conditions)))
    elif given is not None:
        means, errors, notes = _with_given_errors(data, rows, given[rows])
    elif wants_errors or factors:
        means, errors, notes = _with_estimated_errors(cube, rows, factors)
    else:
        means = _means(cube, rows)
    names, slots = np.array(cube.conditions, dtype=object), cube.condition_slots
    if len(rows) and not (filled := np.isfinite(means).any(axis=0)).all():
        notes.append(
            f"Left out the conditions {listed(names[~filled])}, as no gene has a value there."
        )
        names, slots = names[filled], slots[filled]
        means, errors = means[:, filled], None if errors is None else errors[:, filled]
    kind = "given" if given is not None else "equal" if errors is None else "moderated"
    return Conditions(list(names), slots, means, errors, kind, notes)


def nuisance_factors(cube: Cube, names: Sequence[str]) -> dict[str, list[str]]:
    """The level of each of the cube's columns in these columns of its sheet."""
    return dict(_factor(cube, name) for name in names)


def _with_estimated_errors(
    cube: Cube, rows: Array, factors: Sequence[str]
) -> tuple[Array, Array | None, list[str]]:
    condition, means, notes = cube.condition_of_column, _means(cube, rows), []
    has_replicates = len(condition) > means.shape[1]
    if factors:
        n_missing = np.isnan(means).sum()
        means, errors = adjust(cube.columns[rows], condition, nuisance_factors(cube, factors))
        notes.append(f"Removed the effects of {listed(factors)} from each gene, by least squares.")
        if cut_off := np.isnan(means).sum() - n_missing:
            notes.append(
                f"Counted as missing: {counted(cut_off, 'mean')} that gaps leave confounded."
            )
        source = "that fit's residuals"
    else:
        errors = standard_errors(cube.columns[rows], condition, means) if has_replicates else None
        source = "the replicates"
    if errors is None:
        cause = f"no spread in {source}" if has_replicates else "no replicates"
        notes.append(f"There is nothing to estimate errors from ({cause}), so weights are equal.")
    else:
        notes.append(f"Errors come from {source}, moderated by empirical Bayes.")
    return means, errors, notes


def _means(cube: Cube, rows: Array) -> Array:
    means = cube.values.reshape(len(cube.genes), -1)
    means = means if len(rows) == len(means) else means[rows]
    return means if len(cube.conditions) == means.shape[1] else means[:, cube.condition_slots]


def _with_given_errors(
    data: Transformed, rows: Array, given: Array
) -> tuple[Array, Array, list[str]]:
    cube, columns, slopes = data.cube, data.cube.columns[rows], data.slopes(rows)
    notes = ["Errors are the ones given, as standard errors of the values in the data."]
    if data.is_logged:
        notes.append("They are carried to the log scale by its slope at each value.")
    if given.shape[1] > len(cube.conditions):
        errors, n_unknown = without_unknown_errors(columns, given * slopes)
        means, errors = _pool(columns, errors, cube.condition_of_column)
    else:
        means = _means(cube, rows)
        stretch = _means(replace(cube, columns=slopes, genes=("",) * len(rows)), rows)
        errors, n_unknown = without_unknown_errors(means, given * stretch)
    if n_unknown:
        notes.append(
            f"For {counted(n_unknown, 'value')} the error is 0 or missing: "
            "0 becomes the gene's smallest error, and a missing one its largest."
        )
    return means, errors, notes


def _pool(columns: Array, errors: Array, condition: Array) -> tuple[Array, Array]:
    """Average replicates by their inverse variances."""
    weights = np.where(np.isnan(columns), 0, errors**-2.0)
    member = condition[:, None] == np.arange(condition.max() + 1)
    totals = weights @ member
    totals[totals == 0] = np.nan
    return (weights * np.nan_to_num(columns)) @ member / totals, np.nan_to_num(
        totals, nan=1
    ) ** -0.5


def _factor(cube: Cube, name: str) -> tuple[str, list[str]]:
    if cube.sheet is None:
        raise InputError("`adjust` names columns of a design sheet, but the data has none")
    header = list(cube.sheet.columns)
    if (at := finder("the design sheet", header)(name)) is None:
        raise InputError(
            f"the design sheet has no column {name!r}. It has {listed(header, most=12)}: "
            "choose with `adjust`."
        )
    labels = cube.sheet.iloc[:, at]
    if (empty := labels.isin(MISSING - {"none", "None", "NONE"})).any():
        raise InputError(
            f"the design sheet has no {header[at]!r} for {listed(labels.index[empty])}"
        )
    return header[at], labels.tolist()
