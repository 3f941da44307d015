"""From a cube's columns to each condition's mean and standard error."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from gpulag.cube import Cube
from gpulag.errors import InputError
from gpulag.nuisance import adjust
from gpulag.reading.delimited import find_column
from gpulag.reading.numbers import MISSING
from gpulag.replicates import standard_errors, without_unknown_errors
from gpulag.transform import Prepared
from gpulag.wording import counted, listed
from gpulag_backends import Array


class Conditions(NamedTuple):
    means: Array
    """[gene, condition]"""
    errors: Array | None
    """Likewise. None means equal weights."""
    notes: list[str]
    parameters: dict[str, Any]


def summarise_conditions(
    raw: Cube, prepared: Prepared, rows: Array, factors: Sequence[str], given: Array | None
) -> Conditions:
    """For the genes in `rows`. `given` errors are for conditions or replicates, as read."""
    cube, condition = prepared.cube, raw.condition_of_column
    columns = cube.columns[rows]
    if given is not None:
        return _with_given_errors(raw, prepared, rows, given[rows])
    if factors:
        means, errors = adjust(columns, condition, dict(_factor(cube, name) for name in factors))
        notes = [f"Removed the effects of {listed(factors)} from each gene, by least squares."]
        source = "that fit's residuals"
    else:
        means = _means(cube, columns)
        errors, notes, source = standard_errors(columns, condition, means), [], "the replicates"
    if errors is None:
        cause = "no replicates" if len(condition) == means.shape[1] else f"no spread in {source}"
        notes.append(f"There is nothing to estimate errors from ({cause}), so weights are equal.")
    else:
        notes.append(f"Errors come from {source}, moderated by empirical Bayes.")
    return Conditions(means, errors, notes, {"errors": "equal" if errors is None else "moderated"})


def _means(cube: Cube, columns: Array) -> Array:
    averaged = replace(cube, columns=columns, genes=("",) * len(columns)).values
    return averaged.reshape(len(columns), -1)[:, np.unique(cube.slots)]


def _with_given_errors(raw: Cube, prepared: Prepared, rows: Array, given: Array) -> Conditions:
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
    return Conditions(means, errors, notes, {"errors": "given"})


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
    if (at := find_column("the design sheet", header, name)) is None:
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
