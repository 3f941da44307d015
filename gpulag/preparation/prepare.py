"""The one preparation: values, errors, the genes to analyse, and a reason for each other gene."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from gpulag.cube import Cube
from gpulag.preparation.choice import StepRequest, choose_steps
from gpulag.preparation.conditions import Conditions, summarise_conditions
from gpulag.preparation.genes import (
    NOT_LISTED,
    find_listed,
    reasons_to_set_aside,
    without_steady_samples,
)
from gpulag.preparation.steps import Steps, Transformed, apply_steps
from gpulag_backends import Array


class Needs(NamedTuple):
    """How the models differ in what they need."""

    logs: bool
    """Whether the model holds for logarithms."""
    over_time: bool
    """Whether a gene must change over time within a sample, and not just between conditions."""
    errors: bool = True
    changing_samples: bool = False
    """Whether a sample in which nothing changes over time is set aside."""


NEEDS = {
    "cluster": Needs(logs=True, over_time=False),
    "modules": Needs(logs=True, over_time=True, changing_samples=True),
    "mine": Needs(logs=False, over_time=True, errors=False),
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
    q_values: Mapping[str, Array] = field(default_factory=dict)
    """Of any tests that decided which genes are analysed, for each gene of the input."""

    @property
    def cube(self) -> Cube:
        """All genes, after the steps."""
        return self.transformed.cube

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
    factors: Sequence[str] = (),
    given_errors: Array | None = None,
) -> Prepared:
    """The whole table is normalised, also where `genes` lists those to analyse."""
    steps, notes = choose_steps(cube, request, wants_logs=needs.logs)
    transformed = apply_steps(cube, steps)
    if needs.changing_samples:
        transformed = without_steady_samples(transformed)
    notes = transformed.notes + notes
    reasons = reasons_to_set_aside(transformed, steps["min_expression"], over_time=needs.over_time)
    if genes is not None:
        is_listed, note = find_listed(cube, genes)
        reasons[~is_listed] = NOT_LISTED
        notes.append(note)
    rows = np.flatnonzero(reasons == "")
    conditions = summarise_conditions(
        transformed, rows, factors, given_errors, wants_errors=needs.errors
    )
    return Prepared(steps, transformed, reasons, conditions, notes + conditions.notes)
