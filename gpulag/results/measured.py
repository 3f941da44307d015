"""The values that an analysis saw, which figures need. They are not saved."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gpulag.cube import Cube
from gpulag.errors import InputError
from gpulag.preparation.conditions import summarise_conditions
from gpulag.preparation.transform import prepare
from gpulag_backends import Array


class Measured(NamedTuple):
    cube: Cube
    """For its labels."""
    values: Array
    """After any transform: `[gene, sample, time]`, or `[analysed gene, condition]`."""
    rows: Array
    """The genes that were analysed."""


def measure_again(
    cube: Cube, run: dict[str, Any], genes: pd.DataFrame, rows: Array | None
) -> Measured:
    """Repeat a run's preparation. `rows` are the clustered genes, or None for lagged clusters."""
    options = run["parameters"]
    if not isinstance(cube, Cube):
        raise InputError("with_data takes a Cube, from read_cube or Cube.from_array")
    if (
        (len(cube.genes), list(cube.times)) != (run["shape"][0], run["times"])
        or not set(run["samples"]) <= set(cube.samples)
        or [cube.genes[row] for row in genes.row] != genes.gene.tolist()
    ):
        raise InputError("this is not the data that the result was made from")
    transform = "auto" if options.get("median_centred") else options["transform"]
    prepared = prepare(
        cube, transform, options["min_expression"], log_scale=run["command"] != "mine"
    )
    if rows is None:
        return Measured(cube, prepared.values, np.flatnonzero(prepared.expressed))
    return Measured(
        cube, summarise_conditions(cube, prepared, rows, options["adjust"], None).means, rows
    )
