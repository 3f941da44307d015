"""The accuracy of `modules`: real experiments, planted modules and curves, and noise."""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np

import gpulag
from measuring import print_header, print_row
from modules_claims import planted_claims, replicated_courses, walks
from modules_delays import planted_delays
from modules_real import real_sets

FIRST = {"genes": 4000, "samples": 10, "times": 14, "clusters": 8, "cluster_genes": 60}
FIRST |= {"pattern": "random"}
ONE_SAMPLE = {"genes": 2000, "samples": 1, "times": 24, "clusters": 4, "cluster_samples": 1}
LARGE = {"genes": 20_000, "samples": 12, "times": 24, "clusters": 12, "noise": 0.3}
LARGE |= {
    "cluster_genes": [20, 20, 20, 20, 30, 40, 60, 80, 120, 200, 350, 500],
    "cluster_samples": [4, 5, 6, 8, 3, 4, 7, 5, 9, 3, 6, 4],
    "cluster_times": [8, 5, 6, 5, 9, 5, 12, 7, 6, 7, 10, 6],
}
CASES = {
    "50% noise": FIRST | {"noise": 0.5},
    "75% noise": FIRST | {"noise": 0.75},
    "30% noise, 10% missing": FIRST | {"noise": 0.3, "missing": 0.1},
    "50% noise, smooth, in AR(0.9)": FIRST
    | {"noise": 0.5, "pattern": "smooth", "autocorrelation": 0.9},
    "one sample": FIRST | ONE_SAMPLE | {"cluster_times": 12, "noise": 0.2},
    "20,000 genes": FIRST | LARGE,
}


def background(rng, samples, times, autocorrelation=0, **more):
    sizes = {"genes": 1000, "samples": samples, "times": times, "clusters": 0}
    return gpulag.simulate(
        **sizes, autocorrelation=autocorrelation, seed=int(rng.integers(2**31)), **more
    ).cube.values


def mixed(rng, samples, times):
    return np.concatenate([background(rng, samples, times, phi)[:330] for phi in (0, 0.7, 1)])


def smooth(rng, samples, scale, noise):
    """Gaussian processes of 24 times. The `scale`, in steps, may be one for each gene."""
    steps = np.arange(24)
    kernels = np.exp(-(((steps - steps[:, None]) / np.reshape(scale, (-1, 1, 1))) ** 2) / 2)
    factors = np.linalg.cholesky(kernels + (noise**2 + 1e-8) * np.eye(24))
    return rng.normal(size=(1000, samples, 24)) @ factors.mT


def batch(rng, samples, times, size, share=1):
    """At a later time. At the first, it would be the very data of a step right after it."""
    shifts = rng.normal(size * (share < 1), size, (1000, 1, 1)) * (rng.random((1000, 1, 1)) < share)
    return background(rng, samples, times) + shifts * (np.arange(times) == rng.integers(1, times))


def probes(rng):
    values = background(rng, 4, 10)[:100].repeat(12, axis=0)
    values += rng.normal(0, 0.2, values.shape)
    return gpulag.Cube.from_array(values, genes=np.arange(1200) // 12)


def replicated(rng, libraries):
    """2 samples × 6 times × 3 replicates, in which each library has its own mix of 3 effects."""
    columns = rng.normal(size=(1000, 36))
    columns += libraries * rng.normal(size=(1000, 3)) @ rng.normal(size=(3, 36))
    cube = gpulag.Cube.from_array(np.zeros((1000, 2, 6)))
    return replace(cube, columns=columns, slots=cube.slots.repeat(3))


NULLS = {
    "white noise": lambda rng: background(rng, 6, 10),
    "AR(0.9), 8 times": lambda rng: background(rng, 6, 8, 0.9),
    "random walks": lambda rng: background(rng, 6, 12, 1),
    "per-sample baselines": lambda rng: background(rng, 6, 10) + rng.normal(0, 5, (1000, 6, 1)),
    "one sample, white": lambda rng: background(rng, 1, 24),
    "one sample, AR(0.9)": lambda rng: background(rng, 1, 24, 0.9),
    "one sample, AR(0.9), 8 times": lambda rng: background(rng, 1, 8, 0.9),
    "one sample, random walks, gaps": lambda rng: background(rng, 1, 16, 1, missing=0.1),
    "one sample, mixed": lambda rng: mixed(rng, 1, 24),
    "one sample, heavy tails": lambda rng: rng.standard_t(2, (1000, 1, 16)),
    "one sample, a noisy library": lambda rng: background(rng, 1, 12) * (1 + 2 * np.eye(12)[5]),
    "one sample, uneven steps": lambda rng: (
        background(rng, 1, 8) * np.sqrt([1, 1, 1, 2, 4, 8, 8, 24])
    ).cumsum(axis=2),
    "counts that are mostly 0": lambda rng: rng.poisson(0.3, (1000, 4, 12)),
    "two samples, mixed": lambda rng: mixed(rng, 2, 12),
    "uneven columns, heavy tails": lambda rng: (
        rng.standard_t(3, (1000, 5, 10)) * rng.lognormal(0, 0.7, (5, 10))
    ),
    "samples that are replicates": lambda rng: (
        background(rng, 1, 10, 0.5) + 0.3 * background(rng, 4, 10)
    ),
    "one sample, smooth over 2 steps": lambda rng: smooth(rng, 1, 2, 0.1),
    "one sample, smooth over 4 steps, no noise": lambda rng: smooth(rng, 1, 4, 0),
    "one sample, smooth over 10 steps": lambda rng: smooth(rng, 1, 10, 0.2),
    "one sample, mixed smoothness": lambda rng: smooth(rng, 1, rng.uniform(0.5, 8, 1000), 0.1),
    "two samples, smooth over 3 steps": lambda rng: smooth(rng, 2, 3, 0.1),
    "a batch at one time, one sample": lambda rng: batch(rng, 1, 12, 4),
    "a batch at one time, four samples": lambda rng: batch(rng, 4, 10, 2),
    "a batch that moves a fifth of the genes": lambda rng: batch(rng, 3, 8, 3, 0.2),
    "a weak batch, 24 times": lambda rng: batch(rng, 4, 24, 1.5, 0.3),
    "12 probes for each gene": probes,
    "replicated walks": lambda rng: replicated_courses(walks(rng, 1000, 2, 8), rng),
    "replicated walks, alike in both samples": lambda rng: replicated_courses(
        walks(rng, 3000, 1, 6).repeat(2, axis=1), rng
    ),
    "replicated walks that fade": lambda rng: replicated_courses(
        (rng.normal(size=(3000, 1, 8)) * [0, 3, 2, 2, 1, 1, 0.5, 0.5]).cumsum(axis=2), rng
    ),
    "replicated walks, beside a flat sample": lambda rng: replicated_courses(
        walks(rng, 1000, 2, 6) * [[0], [1]], rng
    ),
    "replicated smooth curves": lambda rng: replicated_courses(smooth(rng, 1, 6, 0)[..., ::3], rng),
    "replicates, only noise": lambda rng: replicated(rng, 0),
    "replicates, effects of libraries": lambda rng: replicated(rng, 1),
}


def judge(found, truth):
    """F1 both ways; the shares of right lags, of right extents and of false members."""
    scores = gpulag.compare(found, truth)
    pairs = truth.members.merge(found.members, on="row")
    lags, extents, false = [], [], []
    for number, group in pairs.groupby("cluster_x"):
        best = group.cluster_y.mode()[0]
        true, ours = truth.clusters.iloc[number - 1], found.clusters.iloc[best - 1]
        offsets = (group.start_x - group.start_y)[group.cluster_y == best]
        if len(offsets) > ours.n_genes / 2:
            lags.append((offsets == offsets.mode()[0]).mean())
            extents.append(true.samples == ours.samples and true.length == ours.length)
            false.append(1 - len(offsets) / ours.n_genes)
    shares = (
        np.mean(lags or [np.nan]),
        sum(extents) / len(truth.clusters),
        np.mean(false or [np.nan]),
    )
    return scores.gene_recovery, scores.gene_relevance, *shares


def given_the_truth(planted):
    """Gene F1 of a search that knows each pattern, its starts, and the best cut-off."""
    values, scores = planted.cube.values, []
    for cluster in planted.truth.clusters.itertuples():
        members = planted.truth.members.query("cluster == @cluster.cluster")
        samples = [planted.cube.samples.index(name) for name in cluster.samples.split(";")]
        windows = np.lib.stride_tricks.sliding_window_view(values[:, samples], cluster.length, 2)
        windows = (windows - windows.mean(axis=3, keepdims=True)).transpose(0, 2, 1, 3)
        windows = windows.reshape(*windows.shape[:2], -1)
        windows /= np.linalg.norm(windows, axis=2, keepdims=True)
        pattern = np.sign(members.scale) @ windows[members.row, members.start]
        fit = np.abs(windows[:, members.start.unique()] @ pattern).max(axis=1)
        hits = np.cumsum(np.isin(np.argsort(-fit), members.row))
        scores.append(np.max(2 * hits / (np.arange(1, len(fit) + 1) + len(members))))
    return np.mean(scores)


def planted_cases(seeds):
    print_header("case", "recovery", "relevance", "lags right", "extent right", "false members")
    for name, sizes in CASES.items():
        plants = (gpulag.simulate(**sizes, seed=seed) for seed in seeds)
        scores = np.array([judge(gpulag.find_modules(each.cube), each.truth) for each in plants])
        f1 = (f"{each.mean():.3f} ({each.min():.3f})" for each in scores.T[:2])
        print_row(name, *f1, *(f"{each:.1%}" for each in np.nanmean(scores[:, 2:], axis=0)))


def noise_curve(seeds):
    print_header("noise", "`mine`", "`modules`", "`modules`, any shape", "given the truth")
    for noise in (0, 0.05, 0.1, 0.2, 0.5, 0.75, 0.9, 1):
        rows = []
        for seed in seeds:
            exact, free = (
                gpulag.simulate(**FIRST | {"pattern": pattern}, noise=noise, seed=seed)
                for pattern in ("exact", "random")
            )
            mined = (
                gpulag.mine(exact.cube, min_samples=4, epsilon=each) for each in (0.1, 0.3, 0.6)
            )
            row = [max(gpulag.compare(each, exact.truth).gene_recovery for each in mined)]
            row += [
                gpulag.compare(gpulag.find_modules(each.cube), each.truth).gene_recovery
                for each in (exact, free)
            ]
            rows.append([*row, given_the_truth(free)])
        print_row(f"{noise:.0%}", *(f"{each:.2f}" for each in np.mean(rows, axis=0)))


def independent_genes(seeds):
    print_header("independent genes", f"runs with a module, of {len(seeds)}")
    for name, make in NULLS.items():
        runs = (gpulag.find_modules(make(np.random.default_rng(seed))) for seed in seeds)
        print_row(name, sum(len(each.clusters) > 0 for each in runs))


def main():
    parts = {
        "real": (lambda seeds: options.data and real_sets(seeds, options.data), 3),
        "claims": (planted_claims, 3),
        "delays": (planted_delays, 5),
        "planted": (planted_cases, 10),
        "curve": (noise_curve, 3),
        "null": (independent_genes, 100),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts), help=", ".join(parts))
    parser.add_argument("--seed", type=int, default=0, help="the first")
    parser.add_argument("--runs", type=int, help="of each case")
    parser.add_argument("--data", type=Path, help="the folder of real sets; real needs it")
    options = parser.parse_args()
    for task, runs in map(parts.get, options.parts):
        task(range(options.seed, options.seed + (options.runs or runs)))


if __name__ == "__main__":
    main()
