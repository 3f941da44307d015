"""Whether `timing` is right: on planted responses, on null designs, and on real data."""

from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd

import gpulag
import inputs
from measuring import print_header, print_row
from timing_data import EVEN, LOG_SPACED, NULL_DESIGNS, SHAPES, null_design, planted

SIGMA_FACTORS = "SigF", "SigE", "SigG", "SigK"
HELD_OUT = "tcells", "jurkat", "sporulation", "dex", "dex_counts", "ecoli", "lps", "fission"
GENES_FOR_IMPULSES = 300


def planted_scores(shape, times, rng, **sizes):
    cube, truth = planted(shape, times, rng, **sizes)
    found = gpulag.time_genes(cube).timing.set_index("row").reindex(truth.index)
    timed = found.half_time.notna()
    found, truth = found[timed], truth[timed]

    def holds(name, values):
        return values.between(found[f"{name}_low"], found[f"{name}_high"]).mean()

    by_direction = (found.half_time - truth.half_time).groupby(truth.change > 0)
    return {
        "timed": timed.mean(),
        "half-time holds": holds("half_time", truth.half_time),
        "sampled half-time holds": holds("half_time", truth.sampled_half_time),
        "change holds": holds("change", truth.change),
        "r of half-time with fold": found.half_time.corr(np.log(truth.fold)),
        "r of its error with fold": max(by_direction.corr(np.log(truth.fold)), key=abs),
    }


def print_planted(rng):
    grids = {"even": EVEN, "log-spaced": LOG_SPACED}
    for at, (replicates, shape, grid) in enumerate(product((3, 1), SHAPES, grids)):
        scores = planted_scores(shape, grids[grid], rng, replicates=replicates)
        if not at:
            print_header("replicates", "shape", "times", *scores)
        print_row(replicates, shape, grid, *map(float, scores.values()))


def false_calls(design, rng):
    """In one run, for each list of genes: whether it has any. Then any that it has are false."""
    cube, options = null_design(design, rng)
    table = gpulag.time_genes(cube, **options, threads=1).timing
    table = table[table["sample"] == "b"].filter(like="q_")
    return (table <= 0.05).sum().tolist() + [np.nan] * (table.shape[1] == 1)


def print_nulls(rng, runs=100):
    print_header("design", "runs with a false change", "with a false difference", "most in a run")
    for design in NULL_DESIGNS:
        calls = np.array([false_calls(design, rng) for _ in range(runs)], dtype=float)
        shares = (f"{np.mean(each > 0):.0%}" if each[0] >= 0 else "" for each in calls.T)
        print_row(design, *shares, int(np.nanmax(calls)))


def sigma_order(data):
    """The share of pairs in order, among genes with one of the factors and a fourfold rise."""
    table = gpulag.time_genes(inputs.real(data, "sporulation").read()).timing
    edges = pd.read_csv(data / "truth" / "bsub_subtiwiki.tsv.gz", sep="\t")
    edges = edges.rename(columns={"target": "gene"})
    ranks = edges.regulator.map({name: at for at, name in enumerate(SIGMA_FACTORS)})
    edges = edges.assign(order=ranks).dropna(subset="order").drop_duplicates(["gene", "order"])
    genes = table[table.change >= 2].merge(edges.drop_duplicates("gene", keep=False), on="gene")
    order, times = genes.order.to_numpy(), genes.half_time.to_numpy()
    return np.mean((times[:, None] < times)[order[:, None] < order]), len(genes)


def dealt_in_two(cube, sample, rng):
    """One sample's replicates, dealt at each time into two that are then the same."""
    columns = np.flatnonzero(cube.slots // len(cube.times) == cube.samples.index(sample))
    time = cube.slots[columns] % len(cube.times)
    halves = np.empty(len(columns), dtype=int)
    for each in np.unique(time):
        halves[time == each] = rng.permutation(np.count_nonzero(time == each)) % 2
    slots = halves * len(cube.times) + time
    return replace(
        cube, columns=cube.columns[:, columns], slots=slots, samples=("x", "y"), sheet=None
    )


def split_scores(cube, sample, rng):
    """The share of the delays whose interval misses 0, and the number of genes that differ."""
    table = gpulag.time_genes(dealt_in_two(cube, sample, rng)).timing
    delays = table.dropna(subset="delay")
    return ((delays.delay_low > 0) | (delays.delay_high < 0)).mean(), (
        table.q_differs <= 0.05
    ).sum()


def impulse(times, first, peak, last, onset, offset, rate):
    """Chechik and Koller's (2009), as a sum so that log values may have either sign."""
    up, down = (0.5 + 0.5 * np.tanh(rate * (times - each)) for each in (onset, offset))
    return first + (peak - first) * up + (last - peak) * down


def impulse_fit(times, means):
    from scipy.optimize import least_squares

    times = (times - times[0]) / np.ptp(times)
    peak = np.abs(means - means[0]).argmax()
    starts = (
        [means[0], means[peak], means[-1], times[peak] / 2, (1 + times[peak]) / 2, rate]
        for rate in (5, 30)
    )
    fits = (
        least_squares(lambda p: impulse(times, *p) - means, each, max_nfev=60) for each in starts
    )
    return means + min(fits, key=lambda each: each.cost).fun


def held_out_errors(cube, rng):
    """Squared errors over that of plain means: of our curves, and of impulses."""
    whole = gpulag.time_genes(cube, subject="none").measured
    two = dealt_in_two(replace(whole.cube, is_table=False), cube.samples[-1], rng)
    two = replace(two, columns=two.columns[whole.reasons == ""])
    two = replace(two, genes=tuple(map(str, range(len(two.columns)))))
    found = gpulag.time_genes(two.take(np.flatnonzero(two.slots < len(two.times)))).changes
    curves = found.pivot(index="row", columns="time", values="change")
    plain, held = two.values[curves.index].transpose(1, 0, 2)
    some = rng.permutation(len(plain))[:GENES_FOR_IMPULSES]
    impulses = np.array([impulse_fit(curves.columns.to_numpy(), each) for each in plain[some]])

    def error(fitted, genes):
        return np.var(fitted - held[genes], axis=1).sum()

    ours, every = curves.to_numpy(), slice(None)
    on_some = (error(each, some) / error(plain[some], some) for each in (ours[some], impulses))
    return error(ours, every) / error(plain, every), *on_some


def clock_shift(data):
    cube = inputs.real(data, "diet").read()
    return gpulag.time_genes(cube, reference="NC").timing.delay.median()


def print_real(data, rng, deals=30):
    print_header("check", "result")
    jurkat = gpulag.time_genes(inputs.real(data, "jurkat").read()).timing.set_index("gene")
    for genes in (["EGR1", "JUND", "CD69"], ["CDC2", "PCNA", "MPO"]):
        hours = ", ".join(f"{each:.1f}" for each in jurkat.half_time[genes])
        print_row(f"jurkat: half-times of {', '.join(genes)}", f"{hours} h")
    print_row("sporulation: pairs in order", "{:.1%}, of {} genes".format(*sigma_order(data)))
    ecoli = inputs.real(data, "ecoli").read()
    missed, differ = np.array([split_scores(ecoli, "wt", rng) for _ in range(deals)]).T
    print_row(f"ecoli, dealt {deals} times: delays that miss 0", f"{missed.mean():.1%}")
    print_row("genes that differ", f"median {np.median(differ):.0f}, most {differ.max():.0f}")
    print_row("diet: median shift of the rhythms", f"{clock_shift(data):.2f} h")
    print_header(
        "held-out error, over that of plain means", "all genes", "a sample", "its impulses"
    )
    for name in HELD_OUT:
        print_row(name, *held_out_errors(inputs.real(data, name).read(), rng))


def timing_accuracy(run):
    rng = np.random.default_rng(run.seed)
    print_planted(rng)
    print_nulls(rng)
    if run.data:
        print_real(run.data, rng)
