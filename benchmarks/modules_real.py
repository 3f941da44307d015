"""`modules` on real experiments, against what is known about them from elsewhere."""

import time
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.stats import hypergeom

import gpulag
from gpulag.stats.change import f_tests
from gpulag.stats.fdr import benjamini_hochberg
from gpulag.stats.linear_model import LinearModel
from gpulag.stats.weights import Weights
from gpulag_backends import NumpyBackend
from inputs import real
from known_sets import KnownSets, as_matrix, stability
from measuring import print_header, print_row

SETS = "ecoli", "fission", "dex_counts", "sporulation", "tcells", "dex", "lps", "diet"
SETS += "organs", "liver", "stress", "cell_cycle", "kelliher"
OPTIONS = {"tcells": {"control": "ctr"}}
# Hours after Arntl, by cosine fits to the organs.
CLOCK = {"Arntl": 0, "Nr1d1": 8.4, "Dbp": 11.4, "Per2": 16.1, "Cry1": 19.4}
REGULONS = "macisaac", "yeastract"
PEAKS = {"liver": ("liver_peaks.tsv", 24), "kelliher": ("yeast_peaks.tsv", 75)}


def gene_sets(found, *, by_sign=False):
    members = found.members
    groups = members.groupby(["cluster", by_sign & (members.scale > 0)])
    return as_matrix([each.gene for _, each in groups], found.measured.cube.genes)


def twofold_in_modules(found):
    cube, rows = found.measured.cube, np.flatnonzero(found.measured.reasons == "")
    design, equal = found.measured.roles.design(cube), Weights(np.ones(len(cube.slots)))
    tests = f_tests(LinearModel.of(NumpyBackend.open(), cube.columns[rows], design, equal))
    is_large = np.ptp(cube.values[rows], axis=2).max(axis=1) >= 1
    return np.isin(
        rows[is_large & (benjamini_hochberg(tests.change) < 0.01)], found.members.row
    ).mean()


def most_induced(found):
    """The share of the 200 genes that rise most that are in modules."""
    rises = found.timing.groupby("row").change.max().nlargest(200)
    return np.isin(rises.index, found.members.row).mean()


def closest_curves(found):
    """The highest correlation, of either sign, between two modules that span the experiment."""
    whole = found.clusters.cluster[found.clusters.length == len(found.run["times"])]
    curves = found.profiles.pivot_table("value", "cluster", ["sample", "step"], fill_value=0)
    return np.triu(np.abs(np.corrcoef(curves.loc[whole])), 1).max() if len(whole) > 1 else np.nan


def dealt_in_two(cube, rng):
    """The first sample's replicates, as two samples."""
    n_times, slots = len(cube.times), cube.slots.copy()
    for step in range(n_times):
        own = rng.permutation(np.flatnonzero(cube.slots == step))
        slots[own[len(own) // 2 :]] += n_times
    first = np.flatnonzero(cube.slots < n_times)
    return cube.take(first, slots[first])


def between_identical_strains(cube, deals):
    runs = [
        gpulag.find_modules(dealt_in_two(cube, np.random.default_rng(at))) for at in range(deals)
    ]
    rows = pd.concat(each.samples.iloc[1::2] for each in runs)
    delays, amplitudes = rows.dropna(subset="delay"), rows.dropna(subset="amplitude")
    late = (delays.delay_low > 0) | (delays.delay_high < 0)
    weak = (amplitudes.amplitude_low > 1) | (amplitudes.amplitude_high < 1)
    return (
        f"dealt in two {deals} times, {late.mean():.1%} of {len(late)} delays and "
        f"{weak.mean():.1%} of amplitudes miss, and {(rows.q_differs <= 0.05).mean():.1%} differ"
    )


def clock_error(found):
    """The largest, in hours. Infinite unless one module holds all five genes."""
    members = found.members[found.members.gene.isin(list(CLOCK))].set_index("gene")
    if len(members) != len(CLOCK) or members.cluster.nunique() > 1:
        return np.inf
    errors = members.delay - members.delay["Arntl"] - pd.Series(CLOCK)
    return ((errors + 12) % 24 - 12).abs().max()


def phase_errors(found, file, period):
    """As shares of a cycle: ours and a cosine fit's, in the modules rich in known genes."""
    peaks = pd.read_csv(file, sep="\t").drop_duplicates("gene").set_index("gene").peak
    cube, angles = found.measured.cube, 2 * np.pi * np.array(found.run["time_values"][0]) / period
    analysed = pd.Index(cube.genes)[found.measured.reasons == ""]
    design, errors = np.c_[np.cos(angles), np.sin(angles), np.ones(len(angles))], []
    for _, members in found.members.groupby("cluster"):
        known = members[members.gene.isin(peaks.index)]
        n_known = analysed.isin(peaks.index).sum()
        if (
            len(known) < 5
            or hypergeom.sf(len(known) - 1, len(analysed), n_known, len(members)) > 1e-3
        ):
            continue
        cosine, sine, _ = np.linalg.lstsq(design, cube.values[known.row, 0].T)[0]
        phases = (
            known.delay / period + (known.scale < 0) / 2,
            np.arctan2(sine, cosine) / (2 * np.pi),
        )
        off = np.exp(2j * np.pi * (np.array(phases) - peaks[known.gene].to_numpy()))
        errors.append(np.abs(np.angle(off / off.mean(axis=1, keepdims=True))) / (2 * np.pi))
    return np.hstack(errors).mean(axis=1)


def with_times_shuffled(cube, seed):
    rng, slots = np.random.default_rng(seed), cube.slots.copy()
    for sample in range(len(cube.samples)):
        own = cube.slots // len(cube.times) == sample
        slots[own] = rng.permutation(slots[own])
    return replace(cube, slots=slots)


def against_the_truth(folder, name, cube, runs):
    def mean(score):
        return np.mean([score(each) for each in runs], axis=0)

    truth, said = folder / "truth", []
    if name == "ecoli":
        genes = (truth / "ecoli_rpos_genes.txt").read_text().split()
        share = mean(lambda each: np.isin(genes, each.members.gene).mean())
        said.append(f"{share:.0%} of the authors' genes")
        said.append(between_identical_strains(cube, 5 * len(runs)))
    if name == "fission":
        said.append(f"{mean(twofold_in_modules):.0%} of the genes that change twofold")
    if name in ("ecoli", "fission", "sporulation", "dex", "lps"):
        lone = gpulag.find_modules(cube.take(np.unique(cube.slots, return_index=True)[1]))
        said.append(f"with one replicate, {most_induced(lone):.0%} of the most induced")
    if name == "organs":
        said.append(f"clock genes within {max(map(clock_error, runs)):.1f} h")
    if name in ("organs", "liver", "kelliher"):
        shuffled = (with_times_shuffled(cube, at) for at in range(2 * len(runs)))
        count = sum(len(gpulag.find_modules(each).clusters) for each in shuffled)
        said.append(f"{count} modules in {2 * len(runs)} shuffles of the times")
    if name in ("stress", "cell_cycle", "kelliher"):
        known = [KnownSets(truth / f"yeast_{each}.gmt", cube.genes) for each in REGULONS]
        found = [gene_sets(each, by_sign=True) for each in runs]
        score = np.mean([each.regulon_score(sets) for each in known for sets in found])
        said.append(f"regulon score {score:.2f}")
    if name in PEAKS:
        file, period = PEAKS[name]
        ours, cosine = mean(lambda each: phase_errors(each, truth / file, period))
        said.append(f"error of phase {ours:.1%}, {ours / cosine:.2f} of a cosine fit's")
    return "; ".join(said)


def real_sets(seeds, folder, names=SETS):
    figures = "most induced", "closest curves", "stability", "reproducibility", "CPU s"
    print_header("data", "modules", "genes in them", *figures, "against the truth")
    for name in names:
        cube, started, options = (
            real(folder, name).read(),
            time.process_time(),
            OPTIONS.get(name, {}),
        )
        runs = [gpulag.find_modules(cube, seed=seed, threads=1, **options) for seed in seeds]
        seconds = (time.process_time() - started) / len(runs)
        counts = sorted({len(each.clusters) for each in runs})
        repeated = pd.concat(each.clusters.reproducibility for each in runs).dropna()
        print_row(
            name,
            " to ".join(map(str, sorted({counts[0], counts[-1]}))),
            f"{np.mean([each.members.row.nunique() for each in runs]):,.0f}",
            ""
            if runs[0].run["parameters"]["period"]
            else f"{np.mean(list(map(most_induced, runs))):.0%}",
            f"{np.fmax.reduce(list(map(closest_curves, runs))):.2f}".replace("nan", ""),
            f"{stability(list(map(gene_sets, runs))):.2f}",
            f"{repeated.mean():.2f}" if len(repeated) else "",
            f"{seconds:.1f}",
            against_the_truth(folder, name, cube, runs),
        )
