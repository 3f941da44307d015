"""From a cube's columns to each condition's mean and standard error."""

from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from gpulag.cube import Cube
from gpulag.preparation.control import paired_with_control
from gpulag.preparation.steps import Transformed
from gpulag.stats.least_squares import comparable_means
from gpulag.stats.linear_model import LinearModel
from gpulag.stats.replicates import standard_errors, without_unknown_errors
from gpulag.stats.weights import Weights
from gpulag.wording import counted, listed
from gpulag_backends import Array

NO_ERRORS = "There is nothing to estimate errors from ({}), so weights are equal."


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

    def less_control(self, cube: Cube, control: str, remaining: Cube) -> Self:
        """`remaining` has the other samples of `cube`."""
        treated, paired = paired_with_control(cube, self.slots, control)
        slots = self.slots[treated]
        slots = slots - len(cube.times) * (slots // len(cube.times) > cube.samples.index(control))
        errors = self.errors
        return self._replace(
            names=[
                remaining.conditions[at] for at in remaining.condition_slots.searchsorted(slots)
            ],
            slots=slots,
            means=self.means[:, treated] - self.means[:, paired],
            errors=None if errors is None else np.hypot(errors[:, treated], errors[:, paired]),
        )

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
    data: Transformed, rows: Array, model: LinearModel | None, given: Array | None, weights: Weights
) -> Conditions:
    """For the genes in `rows`. `given` errors are for conditions or replicates, as read."""
    cube, errors = data.cube, None
    notes: list[str] = []
    if not len(rows):
        means = np.empty((0, len(cube.conditions)))
    elif given is not None:
        means, errors, notes = _with_given_errors(data, rows, given[rows], weights.libraries > 0)
    elif model is not None:
        means, errors, notes = _with_estimated_errors(cube, model)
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


def _with_estimated_errors(cube: Cube, model: LinearModel) -> tuple[Array, Array | None, list[str]]:
    group = model.design.condition[np.unique(cube.slots, return_index=True)[1]]
    (means, variances), notes = comparable_means(model.fit), []
    if cut_off := int(np.count_nonzero(np.isnan(means) & (model.fit.totals > 0))):
        notes.append(f"Counted as missing: {counted(cut_off, 'mean')} that gaps leave confounded.")
    if not model.has_errors:
        notes.append(NO_ERRORS.format("no spread in the replicates"))
        return means[:, group], None, notes
    notes.append("Errors come from the replicates, moderated by empirical Bayes.")
    return means[:, group], standard_errors(model, variances)[:, group], notes


def _means(cube: Cube, rows: Array) -> Array:
    means = cube.values.reshape(len(cube.genes), -1)
    means = means if len(rows) == len(means) else means[rows]
    return means if len(cube.conditions) == means.shape[1] else means[:, cube.condition_slots]


def _with_given_errors(
    data: Transformed, rows: Array, given: Array, is_kept: Array
) -> tuple[Array, Array, list[str]]:
    cube, columns = data.cube, np.where(is_kept, data.cube.columns[rows], np.nan)
    slopes = data.slopes(rows)
    notes = ["Errors are the ones given, as standard errors of the values in the data."]
    if data.is_logged:
        notes.append("They are carried to the log scale by its slope at each value.")
    if given.shape[1] > len(cube.conditions):
        errors, n_unknown = without_unknown_errors(columns, given * slopes)
        means, errors = _pool(columns, errors, cube.condition_of_column)
    else:
        means, stretch = (
            _means(replace(cube, columns=each, genes=("",) * len(rows)), rows)
            for each in (columns, slopes)
        )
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
