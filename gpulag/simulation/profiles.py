"""Replicated data in which every gene follows one of a few profiles, as `cluster` assumes."""

import numpy as np
import pandas as pd

from gpulag import __version__
from gpulag.cube import Cube
from gpulag.errors import ParameterError
from gpulag.icore.shapes import standardise
from gpulag.limits import require_size
from gpulag.parameters import real_number, whole_number
from gpulag.results.clustering import Clustering, tabulate_partition
from gpulag.simulation.files import Simulation
from gpulag.stats.fit import FEWEST_CONDITIONS
from gpulag_backends import Array, NumpyBackend

_PROFILES_DRAWN = 10


def simulate_profiles(
    *,
    genes: int = 1000,
    samples: int = 8,
    clusters: int = 3,
    replicates: int = 3,
    noise: float = 0.5,
    unevenness: float = 0.5,
    seed: int = 0,
) -> Simulation[Clustering]:
    """Give each gene one of `clusters` profiles over `samples` conditions, scaled and shifted.

    `noise` is the median standard deviation of a replicate, over that of the median gene's
    pattern. It varies between cells by a log-normal factor, whose log has the standard deviation
    `unevenness`.
    """
    parameters = {
        "genes": whole_number("genes", genes, least=1),
        "samples": whole_number("samples", samples, least=FEWEST_CONDITIONS),
        "clusters": whole_number("clusters", clusters, least=1),
        "replicates": whole_number("replicates", replicates, least=1),
        "noise": real_number("noise", noise),
        "unevenness": real_number("unevenness", unevenness, most=10),
        "seed": whole_number("seed", seed, least=0),
    }
    if clusters > genes:
        raise ParameterError(f"`clusters` is {clusters}, which is more than `genes` ({genes})")
    require_size("the simulation", genes, samples * replicates)
    rng = np.random.default_rng(seed)
    profiles = distinct_profiles(rng, clusters, samples)
    labels = rng.permutation(np.arange(genes) % clusters)
    scales, shifts = np.sqrt(samples) * 2 ** rng.uniform(-1, 1, genes), rng.normal(size=genes)
    slots = np.repeat(np.arange(samples), replicates)
    columns = (scales[:, None] * profiles[labels] + shifts[:, None])[:, slots]
    deviations = noise * rng.lognormal(0, unevenness, (genes, samples))
    columns += deviations[:, slots] * rng.standard_normal(columns.shape)

    names = tuple(f"g{row}" for row in range(genes))
    cube = Cube(columns, slots, names, tuple(f"s{at}" for at in range(samples)), ("0",))
    fit = {"scale": scales, "shift": shifts, "note": pd.Series([""] * genes, dtype=str)}
    truth = tabulate_partition(names, cube.conditions, labels, profiles, fit)
    truth.run.update({"version": __version__, "command": "simulate", "parameters": parameters})
    return Simulation(cube, truth)


def distinct_profiles(rng: np.random.Generator, count: int, n_conditions: int) -> Array:
    """Each is, of a few random ones, the least like those before it."""
    profiles = np.empty((0, n_conditions))
    for _ in range(count):
        drawn = standardise(
            NumpyBackend.open(), rng.standard_normal((_PROFILES_DRAWN, n_conditions))
        )
        likeness = (drawn @ profiles.T).max(axis=1, initial=-1)
        profiles = np.vstack([profiles, drawn[np.argmin(likeness)]])
    return profiles
