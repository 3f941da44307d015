"""The jobs of the GPU table, at full size and small. Each maps a back end to arrays on the host."""

from dataclasses import replace
from functools import partial

import numpy as np

import gpulag
from cluster_data import planted as planted_profiles
from gpulag.icore.tight.find import find_tight_clusters
from mine_speed import planted
from modules_accuracy import CASES as MODULES

LIMITS = {"min_genes": 20, "min_samples": 5, "epsilon": 0.05}


def whole_mine(cube, backend):
    found = gpulag.mine(cube, backend=backend, **LIMITS)
    return [found.clusters.to_numpy(), found.members.to_numpy()]


def module_labels(cube, backend):
    """Each gene's best module, or 0."""
    members = gpulag.find_modules(cube, backend=backend).members.drop_duplicates("row")
    labels = np.zeros(len(cube.genes), dtype=int)
    labels[members.row] = members.cluster
    return [labels, members.scale.to_numpy()]


def icore_labels(means, errors, backend, k=50):
    fitted = gpulag.ICORE(k, backend=backend).fit(means, errors=errors)
    return [fitted.labels_, fitted.cluster_centers_]


def tight_labels(means, backend):
    found = find_tight_clusters(backend, means)
    return [found.label, found.stability]


def gap_labels(means, errors, backend, **options):
    alone = {"keep_unchanged": True, "tight": False}
    found = gpulag.cluster(means, errors=errors, backend=backend, **alone, **options)
    return [found.genes.cluster.to_numpy(int), found.gap.to_numpy()]


def mine_cube(seed, small=False):
    sizes = planted(1000, 12, 12, 3, 40, 6) if small else planted(20_000, 48, 24, 20, 60, 6)
    return gpulag.simulate(**sizes, seed=seed).cube


def mine(seed, small=False):
    return partial(whole_mine, mine_cube(seed, small))


def modules(seed, small=False):
    few = {"genes": 500, "samples": 3, "cluster_samples": 3, "noise": 0.3, "pattern": "random"}
    sizes = few if small else MODULES["20,000 genes"]
    return partial(module_labels, gpulag.simulate(**sizes, seed=seed).cube)


def icore(seed, small=False):
    genes, conditions, k = (5000, 12, 6) if small else (1_000_000, 48, 50)
    means, errors, _ = planted_profiles(genes, conditions, k, 0.7, np.random.default_rng(seed))
    return partial(icore_labels, means, errors, k=k)


def tight(seed, small=False):
    genes, conditions, k = (1000, 12, 6) if small else (20_000, 48, 40)
    means, _, _ = planted_profiles(genes, conditions, k, 0.3, np.random.default_rng(seed))
    return partial(tight_labels, means)


def gap(seed, small=False):
    genes, k = (4000, 4) if small else (55_000, 9)
    options = {"max_k": 6, "references": 3} if small else {"references": 50}
    means, errors, _ = planted_profiles(genes, 4, k, 0.1, np.random.default_rng(seed))
    return partial(gap_labels, means, errors, **options)


def half_times(cube, backend):
    """Whether each gene is timed, and when."""
    found = gpulag.time_genes(cube, backend=backend).timing.half_time
    return [found.notna().to_numpy(int), found.fillna(0).to_numpy()]


def timing(seed, small=False):
    rng, genes, samples = np.random.default_rng(seed), 300 if small else 20_000, 2 if small else 12
    starts, time = rng.uniform(1, 22, (genes, samples, 1)), np.arange(12).repeat(3)
    columns = np.tanh(np.maximum(time - starts, 0)) + rng.normal(0, 0.2, (genes, samples, 36))
    columns[rng.random(columns.shape) < 0.01] = np.nan
    cube = gpulag.Cube.from_array(columns[:, :, ::3])
    cube = replace(cube, columns=columns.reshape(genes, -1), slots=cube.slots.repeat(3))
    return partial(half_times, cube)


JOBS = {each.__name__: each for each in (mine, modules, icore, tight, gap, timing)}
