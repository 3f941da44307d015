"""Cubes with planted time-lagged clusters."""

from collections.abc import Sequence

import numpy as np

from gpulag import __version__
from gpulag.cube import Cube
from gpulag.errors import ParameterError
from gpulag.limits import require_size
from gpulag.parameters import one_of, real_number, whole_number
from gpulag.results.lagged import Placement, Result, tabulate
from gpulag.simulation.files import Simulation
from gpulag.simulation.patterns import PATTERNS
from gpulag_backends import Array

Sizes = int | Sequence[int]


def simulate(
    *,
    genes: int = 1000,
    samples: int = 8,
    times: int = 12,
    clusters: int = 3,
    cluster_genes: Sizes = 40,
    cluster_samples: Sizes = 5,
    cluster_times: Sizes = 5,
    max_lag: int = 3,
    noise: float = 0.0,
    pattern: str = "exact",
    autocorrelation: float = 0.0,
    missing: float = 0.0,
    seed: int = 0,
) -> Simulation[Result]:
    """Plant clusters, on separate genes, in a background of independent genes.

    Each member has its own lag, shift and scale, of either sign.

    Args:
        cluster_genes, cluster_samples, cluster_times: One size, or one for each cluster.
        noise: The standard deviation of the noise added to members, over that of their pattern.
        pattern: "exact" is valid for `mine` at epsilon 0 and gamma 0.1. "random" has independent
            values, and "smooth" a wave in each sample; both have a shift for each sample.
        autocorrelation: Of the background, from one time to the next. 1 makes random walks.
        missing: The share of the values that are missing.
    """
    axes = {"genes": genes, "samples": samples, "times": times}
    others = {"clusters": clusters, "max_lag": max_lag, "seed": seed}
    shares = {"autocorrelation": autocorrelation, "missing": missing}
    parameters: dict[str, object] = {"noise": real_number("noise", noise)}
    parameters |= {name: whole_number(name, value, least=1) for name, value in axes.items()}
    parameters |= {name: whole_number(name, value, least=0) for name, value in others.items()}
    parameters |= {name: real_number(name, value, most=1) for name, value in shares.items()}
    parameters["pattern"] = one_of("pattern", pattern, tuple(PATTERNS))
    given = {
        "cluster_genes": cluster_genes,
        "cluster_samples": cluster_samples,
        "cluster_times": cluster_times,
    }
    sizes, widths, lengths = (_for_each(name, each, clusters) for name, each in given.items())
    parameters |= {name: np.asarray(each).tolist() for name, each in given.items()}
    for needed, need, axis in (
        (sum(sizes), "`cluster_genes` over all `clusters`", "genes"),
        (max(widths, default=0), "`cluster_samples`", "samples"),
        (max(lengths, default=-max_lag) + max_lag, "`cluster_times` plus `max_lag`", "times"),
    ):
        if needed > axes[axis]:
            raise ParameterError(f"{need} is {needed}, which is more than `{axis}` ({axes[axis]})")

    require_size("the simulation", genes, samples * times)
    rng = np.random.default_rng(seed)
    values = _background(rng, (genes, samples, times), autocorrelation)
    members = np.split(rng.permutation(genes), np.cumsum(sizes, dtype=int))[:-1]
    placements, scales, shifts = [], [np.empty(0)], [np.empty(0)]
    for rows, width, length in zip(map(np.sort, members), widths, lengths, strict=True):
        shape = PATTERNS[pattern](rng, width, length)
        chosen = np.sort(rng.choice(samples, width, replace=False))
        starts = rng.integers(max_lag + 1, size=len(rows))
        starts += rng.integers(times - length - max_lag + 1)
        spread = shape.std() or 1
        gains = rng.uniform(0.5, 2, len(rows)) * rng.choice([-1, 1], len(rows)) / spread
        levels = rng.uniform(-0.5, 0.5, (len(rows), 1 if pattern == "exact" else width, 1))
        planted = gains[:, None, None] * (shape + levels)
        # As they are reported: against a template of norm 1, centred in each sample.
        scales.append(
            gains * np.linalg.norm(shape - shape.mean(axis=int(length > 1), keepdims=True))
        )
        shifts.append(planted.mean(axis=(1, 2)))
        planted += gains[:, None, None] * rng.normal(0, noise * spread, planted.shape)
        cells = starts[:, None, None] + np.arange(length)
        values[rows[:, None, None], chosen[:, None], cells] = planted
        placements.append(Placement(rows, starts, tuple(chosen.tolist()), length))
    if missing:
        values[rng.random(values.shape) < missing] = np.nan

    cube = Cube.from_array(
        values,
        genes=(f"g{row}" for row in range(genes)),
        samples=(f"s{at}" for at in range(samples)),
    )
    truth = tabulate(cube, placements, np.concatenate(scales), np.concatenate(shifts))
    truth.run.update({"version": __version__, "command": "simulate", "parameters": parameters})
    return Simulation(cube, truth)


def _for_each(name: str, sizes: Sizes, clusters: int) -> list[int]:
    if np.ndim(sizes) == 0:
        return [whole_number(name, sizes, least=1)] * clusters
    if np.shape(sizes) != (clusters,):
        raise ParameterError(f"`{name}` must be one number, or one for each of the `clusters`")
    return [whole_number(name, each, least=1) for each in np.asarray(sizes)]


def _background(rng: np.random.Generator, shape: tuple[int, ...], autocorrelation: float) -> Array:
    values = rng.standard_normal(shape)
    step = np.sqrt(1 - autocorrelation**2) or 1
    for time in range(1, shape[2] if autocorrelation else 0):
        values[..., time] = autocorrelation * values[..., time - 1] + step * values[..., time]
    return values
