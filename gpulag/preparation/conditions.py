"""From a cube's columns to each condition's mean and standard error."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gpulag.cube import Cube
from gpulag.errors import InputError
from gpulag.preparation.transform import Prepared
from gpulag.reading.grid import Finder
from gpulag.reading.numbers import MISSING
from gpulag.stats.nuisance import adjust
from gpulag.stats.replicates import standard_errors, without_unknown_errors
from gpulag.wording import counted, listed
from gpulag_backends import Array


class Conditions(NamedTuple):
    names: list[str]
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


def summarise_conditions(
    raw: Cube, prepared: Prepared, rows: Array, factors: Sequence[str], given: Array | None
) -> Conditions:
    """For the genes in `rows`. `given` errors are for conditions or replicates, as read."""
    if given is None:
        means, errors, notes = _with_estimated_errors(prepared.cube, rows, factors)
    else:
        means, errors, notes = _with_given_errors(raw, prepared, rows, given[rows])
    names, filled = np.array(raw.conditions, dtype=object), np.isfinite(means).any(axis=0)
    if not filled.all():
        notes.append(
            f"Left out the conditions {listed(names[~filled])}, as no gene has a value there."
        )
        means, errors = means[:, filled], None if errors is None else errors[:, filled]
    kind = "given" if given is not None else "equal" if errors is None else "moderated"
    return Conditions(list(names[filled]), means, errors, kind, notes)


def _with_estimated_errors(
    cube: Cube, rows: Array, factors: Sequence[str]
) -> tuple[Array, Array | None, list[str]]:
    columns, condition = cube.columns[rows], cube.condition_of_column
    means, notes = _means(cube, columns), []
    if factors:
        n_missing = np.isnan(means).sum()
        means, errors = adjust(columns, condition, dict(_factor(cube, name) for name in factors))
        notes.append(f"Removed the effects of {listed(factors)} from each gene, by least squares.")
        if cut_off := np.isnan(means).sum() - n_missing:
            notes.append(
                f"Counted as missing: {counted(cut_off, 'mean')} that gaps leave confounded."
            )
        source = "that fit's residuals"
    else:
        errors, source = standard_errors(columns, condition, means), "the replicates"
    if errors is None:
        cause = "no replicates" if len(condition) == means.shape[1] else f"no spread in {source}"
        notes.append(f"There is nothing to estimate errors from ({cause}), so weights are equal.")
    else:
        notes.append(f"Errors come from {source}, moderated by empirical Bayes.")
    return means, errors, notes


def _means(cube: Cube, columns: Array) -> Array:
    averaged = replace(cube, columns=columns, genes=("",) * len(columns)).values
    return averaged.reshape(len(columns), -1)[:, cube.condition_slots]


def _with_given_errors(
    raw: Cube, prepared: Prepared, rows: Array, given: Array
) -> tuple[Array, Array, list[str]]:
    columns, slopes = prepared.cube.columns[rows], prepared.slopes(raw.columns[rows])
    notes = ["Errors are the ones given, as standard errors of the values in the data."]
    if prepared.is_logged:
        notes.append("They are carried to the log scale by its slope at each value.")
    if given.shape[1] > len(raw.conditions):
        errors, n_unknown = without_unknown_errors(columns, given * slopes)
        means, errors = _pool(columns, errors, raw.condition_of_column)
    else:
        means = _means(raw, columns)
        errors, n_unknown = without_unknown_errors(means, given * _means(raw, slopes))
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
    if (at := Finder("the design sheet", header).find(name)) is None:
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
