"""The values that an analysis saw, which a result keeps so that it can be drawn."""

from collections.abc import Sequence
from typing import NamedTuple, Self

from gpulag.cube import Cube
from gpulag.preparation.conditions import nuisance_factors
from gpulag.preparation.steps import Steps, value_label
from gpulag.stats.nuisance import without_effects
from gpulag_backends import Array


class Measured(NamedTuple):
    cube: Cube
    """All genes, normalised, with the factors' effects still in."""
    reasons: Array
    """For each gene: why it was set aside, or ""."""
    label: str
    """What the values are, for an axis."""
    factors: dict[str, list[str]]
    """For each factor that the analysis removed, the level of each column."""

    @classmethod
    def of(cls, cube: Cube, steps: Steps, reasons: Array, factors: Sequence[str]) -> Self:
        return cls(cube, reasons, value_label(steps), nuisance_factors(cube, factors))

    def adjusted_columns(self) -> Array:
        """[gene, column], with the factors' effects removed."""
        if not self.factors:
            return self.cube.columns
        return without_effects(self.cube.columns, self.cube.condition_of_column, self.factors)
