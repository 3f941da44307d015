"""The values that an analysis saw, which a result keeps so that it can be drawn."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from gpulag.cube import Cube
from gpulag.preparation.control import less_control
from gpulag.preparation.roles import Roles
from gpulag.stats.least_squares import comparable_means, least_squares
from gpulag_backends import Array, NumpyBackend


@dataclass(frozen=True, eq=False)
class Measured:
    cube: Cube
    """All genes and libraries, normalised, with the effects of batches and subjects still in."""
    reasons: Array
    """For each gene: why it was set aside, or ""."""
    label: str
    """What the values are, for an axis."""
    roles: Roles = field(default_factory=Roles)
    weights: Array | None = None
    """For each column, if they were estimated."""
    notes: Sequence[str] | None = None
    """Likewise: why it is suspect, or ""."""

    def adjusted_columns(self) -> Array:
        """[gene, column], with the effects of batches, covariates and subjects removed."""
        return self._fitted[1] if self.roles.labels else self.cube.columns

    def against_control(self) -> "Measured":
        """The other samples' adjusted libraries, less the control's mean at their time."""
        return self if self.roles.control is None else self._less_control

    @cached_property
    def _less_control(self) -> "Measured":
        control, adjusted = str(self.roles.control), self.adjusted_columns()
        cube = less_control(replace(self.cube, columns=adjusted), self._fitted[0], control)
        return Measured(cube, self.reasons, f"{self.label}, less {control}")

    @cached_property
    def _fitted(self) -> tuple[Array, Array]:
        """For each column, its condition's mean and its adjusted value."""
        design, columns = self.roles.design(self.cube), self.cube.columns
        weights = ~np.isnan(columns) * design.is_counted * 1.0
        weights *= 1 if self.weights is None else self.weights
        fit = least_squares(NumpyBackend.open(1), columns, weights, design.full)
        means = comparable_means(fit)[0][:, design.condition]
        return means, np.where(np.isnan(means), np.nan, fit.adjusted(columns, design.full))
