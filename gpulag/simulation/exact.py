"""Cubes with time-lagged clusters that meet the exact rules of `mine`."""

import numpy as np

from gpulag import __version__
from gpulag.cube import Cube
from gpulag.errors import ParameterError
from gpulag.parameters import real_number, whole_number
from gpulag.result import Placement, Result, tabulate
from gpulag.simulation.files import Simulation
from gpulag_backends import Array

_TIME_COURSES_DRAWN = 100


def simulate(
    *,
    genes: int = 1000,
    samples: int = 8,
    times: int = 12,
    clusters: int = 3,
    cluster_genes: int = 40,
    cluster_samples: int = 5,
    cluster_times: int = 5,
    max_lag: int = 3,
    noise: float = 0.0,
    seed: int = 0,
) -> Simulation[Result]:
    """Plant clusters, on separate genes, in a background of independent normal values.

    Each member has its own lag, shift and scale, of either sign. Without noise, each cluster is
    valid at epsilon 0 and gamma 0.1. `noise` is the standard deviation of the noise that is added
    to members, over that of their pattern.
    """
    sizes = {"genes": genes, "samples": samples, "times": times, "cluster_genes": cluster_genes}
    sizes |= {"cluster_samples": cluster_samples, "cluster_times": cluster_times}
    others = {"clusters": clusters, "max_lag": max_lag, "seed": seed}
    parameters: dict[str, float] = {"noise": real_number("noise", noise)}
    parameters |= {name: whole_number(name, value, least=1) for name, value in sizes.items()}
    parameters |= {name: whole_number(name, value, least=0) for name, value in others.items()}
    for needed, need, axis in (
        (clusters * cluster_genes, "`clusters` times `cluster_genes`", "genes"),
        (cluster_samples, "`cluster_samples`", "samples"),
        (cluster_times + max_lag, "`cluster_times` plus `max_lag`", "times"),
    ):
        if clusters and needed > sizes[axis]:
            raise ParameterError(f"{need} is {needed}, which is more than `{axis}` ({sizes[axis]})")

    rng = np.random.default_rng(seed)
    values = rng.standard_normal((genes, samples, times))
    members = rng.permutation(genes)[: clusters * cluster_genes].reshape(clusters, cluster_genes)
    placements, scales, shifts = [], np.empty(members.shape), np.empty(members.shape)
    for number, rows in enumerate(np.sort(members)):
        pattern = _pattern(rng, cluster_samples, cluster_times)
        chosen = np.sort(rng.choice(samples, cluster_samples, replace=False))
        starts = rng.integers(max_lag + 1, size=cluster_genes)
        starts += rng.integers(times - cluster_times - max_lag + 1)
        spread = pattern.std() or 1
        gains = rng.uniform(0.5, 2, cluster_genes) * rng.choice([-1, 1], cluster_genes) / spread
        planted = gains[:, None, None] * (pattern + rng.uniform(-0.5, 0.5, (cluster_genes, 1, 1)))
        # As `mine` reports them: against a template of norm 1, centred in each sample.
        centred = pattern - pattern.mean(axis=1 if cluster_times > 1 else 0, keepdims=True)
        scales[number], shifts[number] = gains * np.linalg.norm(centred), planted.mean(axis=(1, 2))
        planted += gains[:, None, None] * rng.normal(0, noise * spread, planted.shape)
        cells = starts[:, None, None] + np.arange(cluster_times)
        values[rows[:, None, None], chosen[:, None], cells] = planted
        placements.append(Placement(rows, starts, tuple(chosen.tolist()), cluster_times))

    cube = Cube.from_array(
        values,
        genes=(f"g{row}" for row in range(genes)),
        samples=(f"s{at}" for at in range(samples)),
    )
    truth = tabulate(cube, placements, scales.ravel(), shifts.ravel())
    truth.run.update(version=__version__, command="simulate", parameters=parameters)
    return Simulation(cube, truth)


def _pattern(rng: np.random.Generator, n_samples: int, n_times: int) -> Array:
    """[sample, time]: one profile over the samples, scaled and shifted at each time."""
    steps = np.cumsum(rng.uniform(1, 1.3, n_samples))
    # Gaps widen away from zero, so that neighbours stay more than a tenth apart.
    levels = rng.permutation(7 * np.sinh((steps - steps.mean()) / 7))
    draws = (_TIME_COURSES_DRAWN, 1, n_times)
    patterns = levels[:, None] * rng.uniform(0.7, 1.4, draws) + rng.uniform(-1, 1, draws)
    # Take the one with the clearest time order, which a little noise will not upset.
    closest = np.diff(np.sort(patterns), axis=2).min(axis=(1, 2), initial=np.inf)
    return patterns[np.argmax(closest)]
