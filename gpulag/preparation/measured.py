"""The values that an analysis saw, which figures need. They are not saved."""

from typing import NamedTuple

from gpulag.cube import Cube
from gpulag_backends import Array


class Measured(NamedTuple):
    cube: Cube
    """For its labels."""
    values: Array
    """After preparation: `[gene, sample, time]`, or `[analysed gene, condition]`."""
    rows: Array
    """The genes that were analysed."""
    label: str
    """What the values are, for an axis."""
