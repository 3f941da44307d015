"""The one preparation: values, errors, the genes to analyse, and a reason for each other gene."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from gpulag.cube import Cube
from gpulag.preparation.choice import StepRequest, choose_steps
from gpulag.preparation.conditions import NO_ERRORS, Conditions, summarise_conditions
from gpulag.preparation.control import lone_start, matched_to_control
from gpulag.preparation.genes import (
    NOT_LISTED,
    find_listed,
    reasons_to_set_aside,
    without_steady_samples,
)
from gpulag.preparation.libraries import Libraries, judge_libraries
from gpulag.preparation.measured import Measured
from gpulag.preparation.roles import RoleRequest, Roles, resolve_roles
from gpulag.preparation.steps import Steps, Transformed, apply_steps, value_label
from gpulag.stats.design import Design
from gpulag.stats.linear_model import LinearModel
from gpulag.stats.weights import Weights
from gpulag_backends import Array, Backend, NumpyBackend


class Needs(NamedTuple):
    """How the models differ in what they need."""

    logs: bool
    """Whether the model holds for logarithms."""
    over_time: bool
    """Whether a gene must change over time within a sample, and not just between conditions."""
    design: bool = True
    """Whether it allows for a control, subjects, batches and the libraries' weights."""
    errors: bool = True
    """Whether it takes each condition's mean and error from the linear model."""
    start: bool = False
    """Whether a sample that alone has the first time, and no other, is where all others start."""
    changing_samples: bool = False
    """Whether a sample in which nothing changes over time is set aside."""


NEEDS = {
    "cluster": Needs(logs=True, over_time=False),
    "modules": Needs(logs=True, over_time=True, changing_samples=True),
    "timing": Needs(logs=True, over_time=True, errors=False, start=True),
    "mine": Needs(logs=False, over_time=True, design=False, errors=False),
}
"""By command. They are here so that `inspect` and `apply` can prepare data as an analysis would."""


@dataclass(frozen=True, eq=False)
class Prepared:
    steps: Steps
    transformed: Transformed
    reasons: Array
    """For each gene of the input: why it is set aside, or ""."""
    conditions: Conditions
    """The means and errors of the genes that are analysed."""
    notes: list[str]
    measured: Measured
    design: Design
    """Of all the libraries, the control's too. So are the weights and the model."""
    weights: Weights
    model: LinearModel | None
    """Of the genes that were left at first, if there are replicates and the analysis needs it."""
    q_values: Mapping[str, Array] = field(default_factory=dict)
    """Of any tests that decided which genes are analysed, for each gene of the input."""

    @property
    def cube(self) -> Cube:
        """All genes, after the steps, and less any control."""
        return self.measured.against_control().cube

    @cached_property
    def rows(self) -> Array:
        """The genes that are analysed."""
        return np.flatnonzero(self.reasons == "")

    def without(self, flags: Array, reason: str) -> Self:
        """Set aside more genes, flagged among `rows`. The others keep their means and errors."""
        reasons = self.reasons.copy()
        reasons[self.rows[flags]] = reason
        return replace(self, reasons=reasons, conditions=self.conditions.take(~flags))


def prepare(
    cube: Cube,
    request: StepRequest,
    needs: Needs,
    *,
    genes: Sequence[str] | None = None,
    roles: RoleRequest | None = None,
    given_errors: Array | None = None,
    host: Backend | None = None,
) -> Prepared:
    """The whole table is normalised, also where `genes` lists those to analyse."""
    steps, notes = choose_steps(cube, request, wants_logs=needs.logs)
    transformed, asked = apply_steps(cube, steps), roles or RoleRequest()
    if asked.control is None and needs.start:
        asked = replace(asked, control=lone_start(cube))
    named = asked.control
    if asked.control is not None:
        transformed, control = matched_to_control(transformed, asked.control)
        asked = replace(asked, control=control)
    elif needs.changing_samples:
        transformed = without_steady_samples(transformed)
    notes, cube = transformed.notes + notes, transformed.cube
    reasons = reasons_to_set_aside(transformed, steps["min_expression"], over_time=needs.over_time)
    used, remarks = resolve_roles(cube, asked) if needs.design else (Roles(), [])
    used = replace(used, start=named if used.control is None else None)
    design, libraries = used.design(cube), Libraries(Weights(np.ones(len(cube.slots))))
    notes += remarks
    if needs.design:
        log_depths = np.log2(transformed.divisors) * steps["log"]
        libraries, remarks = judge_libraries(cube, reasons == "", used, design, log_depths)
        notes += remarks
    if genes is not None:
        is_listed, note = find_listed(cube, genes)
        reasons[~is_listed] = NOT_LISTED
        notes.append(note)

    rows, model = np.flatnonzero(reasons == ""), None
    if needs.errors and design.has_replicates and len(rows):
        model = LinearModel.of(
            host or NumpyBackend.open(1), cube.columns[rows], design, libraries.weights
        )
    elif needs.errors and given_errors is None:
        notes.append(NO_ERRORS.format("no replicates"))
    conditions = summarise_conditions(transformed, rows, model, given_errors, libraries.weights)
    weights = None if libraries.remarks is None else libraries.weights.libraries
    measured = Measured(cube, reasons, value_label(steps), used, weights, libraries.remarks)
    if used.control is not None and needs.errors:
        conditions = conditions.less_control(cube, used.control, measured.against_control().cube)
    notes += conditions.notes
    return Prepared(
        steps, transformed, reasons, conditions, notes, measured, design, libraries.weights, model
    )
