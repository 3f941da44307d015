"""Modules of smooth curves, whose members have delays in real time."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gpulag.cube import Cube
from gpulag_backends import Array

Curve = Callable[[Array], Array]
"""From times `[..., sample, time]` to values."""

_WAVES = 4


class PlantedCurves(NamedTuple):
    cube: Cube
    curves: list[Curve]
    module: Array
    """[gene]: its curve, or -1."""
    delay: Array
    """[gene], against its module's median member."""


def plant_curves(
    times: Array,
    *,
    curves: int | Sequence[Curve] = 3,
    genes: int = 1000,
    module_genes: int = 80,
    max_delay: float = 1.0,
    noise: float = 0.3,
    replicates: int = 1,
    both_signs: bool = True,
    seed: int = 0,
) -> PlantedCurves:
    """Plant modules that span `times[sample, time]`, among genes that are only noise.

    Args:
        curves: The curves, or how many to draw. A drawn one is a sum of slow waves in each sample.
        max_delay: Delays are uniform within this of 0, in the unit of the times.
        noise: Its standard deviation in one replicate, over that of a curve with scale 1.
    """
    rng, times = np.random.default_rng(seed), np.asarray(times, dtype=float)
    shapes = (
        [_waves(rng, times) for _ in range(curves)] if isinstance(curves, int) else list(curves)
    )
    module, delay, values = np.full(genes, -1), np.zeros(genes), np.zeros((genes, *times.shape))
    for number, curve in enumerate(shapes):
        rows = slice(number * module_genes, (number + 1) * module_genes)
        module[rows], delay[rows] = number, rng.uniform(-max_delay, max_delay, module_genes)
        scales = rng.uniform(0.7, 1.5, module_genes) * rng.choice(
            [1, 1 - 2 * both_signs], module_genes
        )
        size = np.sqrt(curve(times).var(axis=1).mean())
        values[rows] = scales[:, None, None] / size * curve(times - delay[rows, None, None])
        delay[rows] -= np.median(delay[rows])
    columns = values.reshape(genes, -1).repeat(replicates, axis=1)
    columns += rng.normal(0, noise, columns.shape) + rng.normal(8, 1, (genes, 1))
    labels = np.vectorize("{:.10g}".format, otypes=[object])(times)
    has_one_clock = bool((times == times[0]).all())
    cube = Cube.from_array(values, times=labels[0] if has_one_clock else None)
    cube = replace(
        cube,
        columns=columns,
        slots=cube.slots.repeat(replicates),
        time_labels=None if has_one_clock else labels,
    )
    return PlantedCurves(cube, shapes, module, delay)


def _waves(rng: np.random.Generator, times: Array) -> Curve:
    """From half a cycle to a cycle for every six times, but at most three."""
    shape = _WAVES, len(times), 1
    cycles = rng.uniform(0.5, np.clip(times.shape[1] / 6, 1, 3), shape)
    rates, phases = 2 * np.pi * cycles / np.ptp(times), rng.uniform(0, 2 * np.pi, shape)
    return lambda at: np.sin(rates * at[..., None, :, :] + phases).sum(axis=-3)
