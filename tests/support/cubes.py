"""Seeded cubes for the tests."""

import numpy as np

import gpulag

KINDS = ("planted", "ties", "gaps", "negative", "repeated", "monotone", "wide", "offset")


def small_case(seed):
    """A cube small enough for brute force, of the kind `KINDS[seed % 8]`, and thresholds."""
    rng = np.random.default_rng(seed)
    kind = KINDS[seed % len(KINDS)]
    n_genes, n_samples, n_times = rng.integers(3, 7), rng.integers(3, 6), rng.integers(3, 7)
    if kind == "wide":
        n_genes, n_samples, n_times = 4, rng.integers(6, 9), 4
    if kind == "monotone":
        n_times = 8

    levels = rng.permutation(n_samples) + rng.uniform(0, 0.5, n_samples)
    gain, drift = rng.uniform(0.5, 2, (2, 2 * n_times))
    if kind == "monotone":
        gain, drift = np.sort(gain), np.sort(drift)
    pattern = levels[:, None] * gain + drift
    lags = rng.integers(0, 3, n_genes)
    values = np.stack([pattern[:, lag : lag + n_times] for lag in lags])
    values += rng.normal(0, rng.choice([0, 0, 0.02, 0.08]), values.shape)
    values *= rng.choice([-2, -1, 1, 1, 3], (n_genes, 1, 1))
    if kind != "negative":
        values += 1 - values.min(axis=(1, 2), keepdims=True)
    spoiled = rng.random(values.shape) < rng.choice([0, 0.02, 0.08])
    values[spoiled] = rng.uniform(0, 10, spoiled.sum())

    if kind == "ties":
        values = np.round(values)
        values[-1] = values[-1, :, :1]
    elif kind == "gaps":
        gaps = rng.random(values.shape) < 0.06
        values[gaps] = rng.choice([np.nan, np.inf, -np.inf], gaps.sum())
    elif kind == "repeated":
        values[1] = values[0]
    elif kind == "offset":
        values = 1e6 + values / 100

    thresholds = {
        "min_genes": int(rng.integers(1, 4)),
        "min_samples": int(rng.choice([1, 2, 3, 3, 3, min(4, n_samples), min(5, n_samples)])),
        "min_times": int(rng.choice([1, 2, 2, 3, 3])),
        "epsilon": float(rng.choice([0, 0.02, 0.1, 0.25, 1])),
        "gamma": 0.0 if kind == "offset" else float(rng.choice([0, 0.05, 0.1])),
        "min_diff": 0.0 if kind == "offset" else float(rng.choice([0, 0, 1])),
    }
    return values, thresholds


def one_cluster(genes, samples, *, length=5, noise=0.0, seed=0, spare_samples=2):
    """One planted cluster among twice as many genes."""
    return gpulag.simulate(
        genes=2 * genes,
        samples=samples + spare_samples,
        times=length + 3,
        clusters=1,
        cluster_genes=genes,
        cluster_samples=samples,
        cluster_times=length,
        noise=noise,
        seed=seed,
    )
