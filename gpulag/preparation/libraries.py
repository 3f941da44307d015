"""What the values say about the libraries: their weights, and doubts about the design."""

import re
from typing import NamedTuple

import numpy as np

from gpulag.cube import Cube
from gpulag.preparation.roles import Roles, as_numbers, standardised
from gpulag.stats.design import Design, Terms, indicators
from gpulag.stats.least_squares import least_squares
from gpulag.stats.linear_model import LinearModel
from gpulag.stats.suspects import Suspect, enough_genes, weigh_libraries
from gpulag.stats.weights import Weights
from gpulag.wording import listed
from gpulag_backends import Array, NumpyBackend

_MUCH_OF_THE_SPREAD = 0.2
# A sample looks flat if its genes vary over time this share as much as those of another.
_NEARLY_FLAT = 0.25
_ABOVE_NOISE = 1.2
_CONTROL = re.compile(r"(control|ctr?l?|mock|sham|untreated|unstim\w*|vehicle|dmso|pbs)s?", re.I)
_MOST_CONTROLS, _MOST_SUSPECTS_LISTED = 2, 8


class Libraries(NamedTuple):
    weights: Weights
    remarks: list[str] | None = None
    """For each library: why it is suspect, or "". None if no replicates could show it."""


def judge_libraries(
    cube: Cube, is_analysed: Array, roles: Roles, design: Design, log_depths: Array
) -> tuple[Libraries, list[str]]:
    values = cube.columns[is_analysed]
    equal = Weights(np.ones(len(cube.slots)), log_depths)
    if not len(values) or not (design.has_replicates or log_depths.any()):
        return Libraries(equal), []
    some = enough_genes(values, design)
    if not design.has_replicates:
        return Libraries(equal.with_trend(some, design)), []
    weights, suspects = weigh_libraries(values, design, log_depths)
    model = LinearModel.of(NumpyBackend.open(1), some, design, weights)
    if not model.has_errors:
        return Libraries(weights), []
    remarks = {each.library: _remark(cube, each) for each in suspects}
    notes = [
        f"Warning: the library {cube.column_names[at]!r} {remark}, so it "
        + (
            f"has a weight of {weight:.2g}."
            if (weight := weights.libraries[at])
            else "is left out."
        )
        for at, remark in list(remarks.items())[:_MOST_SUSPECTS_LISTED]
    ]
    if len(remarks) > len(notes):
        notes.append(f"Warning: columns.tsv names {len(remarks) - len(notes)} more such libraries.")
    if len(lone := np.flatnonzero(np.bincount(design.condition, design.is_counted) == 1)):
        names = np.compress(np.isin(design.condition, lone) & design.is_counted, cube.column_names)
        notes.append(
            f"Warning: the libraries {listed(names)} have no replicate, so their quality cannot be "
            "checked. A change that shows only there may be a fault of the library."
        )
    notes += _on_other_columns(cube, roles, model)
    notes += _on_flat_samples(cube, model) if roles.control is None else []
    return Libraries(weights, [remarks.get(at, "") for at in design.original]), notes


def _remark(cube: Cube, suspect: Suspect) -> str:
    if suspect.resembles is None:
        return "is far from its replicates"
    other = cube.conditions[cube.condition_of_column[suspect.resembles]]
    return f"is far from its replicates, and resembles the condition {other}"


def _on_other_columns(cube: Cube, roles: Roles, model: LinearModel) -> list[str]:
    """The sheet's unused columns that explain much of the replicates' spread."""
    notes, fit, (groups, nuisance) = [], model.fit, model.terms
    scale = fit.df / np.where(fit.squares > 0, fit.squares, np.inf)
    for name, column in [] if cube.sheet is None else cube.sheet.items():
        if name in roles.labels:
            continue
        cells, numbers = column.tolist(), as_numbers(column.tolist())
        if 2 * len(set(cells)) <= len(cells):
            effects, options = indicators(cells)[:, 1:], "`adjust` or `subject`"
        elif np.isfinite(numbers).all():
            effects, options = standardised(numbers), "`covariate`"
        else:
            continue
        if not effects.size or np.array_equal(effects, effects[np.unique(groups, True)[1]][groups]):
            continue
        terms = Terms(groups, np.hstack([nuisance, effects]))
        wider = least_squares(model.backend, model.values, model.weights, terms)
        expected = wider.df @ (scale > 0)
        if expected and (share := 1 - wider.squares @ scale / expected) > _MUCH_OF_THE_SPREAD:
            notes.append(
                f"The sheet's column {name!r} explains {share:.0%} of the spread between "
                f"replicates. To allow for it, name it with {options}."
            )
    return notes


def _on_flat_samples(cube: Cube, model: LinearModel) -> list[str]:
    design, fit = model.design, model.fit
    changes = np.full(len(cube.samples), np.nan)
    for sample in np.unique(design.sample):
        if len(own := np.unique(design.condition[design.sample == sample])) > 2:
            whole = (fit.totals[:, own] > 0).all(axis=1)
            noise = model.prior.variance[whole] * (1 / fit.totals[whole][:, own]).mean(axis=1)
            spread = fit.means[whole][:, own].var(axis=1, ddof=1)
            changes[sample] = (
                np.sum(spread - noise) if spread.sum() > _ABOVE_NOISE * noise.sum() else 0
            )
    is_flat = changes < _NEARLY_FLAT * np.fmax.reduce(changes)
    is_named = np.array([bool(_CONTROL.fullmatch(each)) for each in cube.samples])
    if (is_named := is_named & (changes < np.fmax.reduce(changes))).any():
        is_flat = is_named
    if not 0 < is_flat.sum() <= _MOST_CONTROLS:
        return []
    return [
        f"Less changes over time in {listed(np.compress(is_flat, cube.samples))} than in "
        f"{cube.samples[np.nanargmax(changes)]!r}. If that is an untreated control, name it with "
        "`control`, so that its drift is not taken for a response."
    ]
