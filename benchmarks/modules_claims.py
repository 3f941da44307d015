"""What `modules` claims, on simulations in which the truth is known: how many, who, and when."""

from dataclasses import replace

import numpy as np

import gpulag
from gpulag.simulation.curves import plant_curves
from measuring import print_header, print_row
from timing_data import LOG_SPACED, counts_of, cube_of, sheet_of

UNEVEN = np.array([0, 1, 2, 4, 6, 8, 12, 16, 24.0])


def walks(rng, genes, samples, times):
    return rng.normal(size=(genes, samples, times)).cumsum(axis=2)


def replicated_courses(courses, rng, noise=0.3, times=None):
    """Three replicates of `courses[gene, sample, time]`."""
    cube = gpulag.Cube.from_array(courses, times=times)
    columns = rng.normal(cube.columns.repeat(3, axis=1), noise)
    return replace(cube, columns=columns, slots=cube.slots.repeat(3))


def pulse(times, peak, width):
    return np.exp(-(((times - peak) / width) ** 2))


def recovery(found, size):
    """For a module in the first rows: the modules, and its shares found and of strangers."""
    rows = found.members.row
    return (
        len(found.clusters),
        (rows < size).sum() / size,
        (rows >= size).mean() if len(rows) else 0,
    )


def one_module(rng, size, samples, times, noise, replicates):
    options = {"module_genes": size, "genes": size + 1500, "noise": noise, "replicates": replicates}
    clock = np.tile(np.arange(times), (samples, 1))
    planted = plant_curves(clock, curves=1, **options, seed=int(rng.integers(2**31)))
    return recovery(gpulag.find_modules(planted.cube), size)


def among_responders(rng, size, samples, times, others=1500):
    """The members wander too, a third as much as the other genes."""
    courses = walks(rng, size + others, samples, times)
    peaks = times * rng.uniform(0.3, 0.6, (samples, 1)) + rng.uniform(-0.5, 0.5, (size, 1, 1))
    scales = rng.uniform(3, 6, (size, 1, 1)) * rng.choice([-1, 1], (size, 1, 1))
    courses[:size] = scales * pulse(np.arange(times), peaks, times / 4) + courses[:size] / 3
    return recovery(gpulag.find_modules(replicated_courses(courses, rng)), size)


def one_sample_of_three(rng, replicates):
    courses = np.zeros((1000, 3, 8))
    courses[:100, 1] = rng.uniform(1, 3, (100, 1)) * pulse(np.arange(8), 3, 2)
    cube = replicated_courses(courses, rng)
    found = gpulag.find_modules(cube.take(np.flatnonzero(np.arange(72) % 3 < replicates)))
    return recovery(found, 100) if (found.clusters.samples == "1").all() else (np.nan,) * 3


def weak_rhythm(rng):
    hours = np.arange(0, 48, 4.0)
    values = rng.normal(size=(5000, 1, 12)) * rng.uniform(0.1, 1, (5000, 1, 1))
    waves = np.cos(2 * np.pi * (hours / 24 + rng.random((300, 1, 1))))
    values[:300] = 0.2 * waves + rng.normal(0, 0.04, waves.shape)
    return recovery(
        gpulag.find_modules(gpulag.Cube.from_array(values, times=hours), period=24), 300
    )


def step_after_the_first_time(rng):
    values = rng.normal(0, 0.3, (3000, 1, 7))
    values[:200, :, 1:] += rng.uniform(2, 5, (200, 1, 1))
    return recovery(gpulag.find_modules(values), 200)


def replicated_step(rng):
    courses = np.zeros((2000, 1, 6))
    courses[:300, :, 1:] = rng.uniform(1.5, 4, (300, 1, 1)) * rng.choice([-1, 1], (300, 1, 1))
    return recovery(gpulag.find_modules(replicated_courses(courses, rng)), 300)


MEMBERS = {
    "one module of 80, 1 × 12": lambda rng: one_module(rng, 80, 1, 12, 0.5, 1),
    "one module of 700, 2 × 12": lambda rng: one_module(rng, 700, 2, 12, 0.7, 1),
    "one module of 2,000, 2 × 6 × 3 replicates": lambda rng: one_module(rng, 2000, 2, 6, 1, 3),
    "200 among independent responders, 2 × 8": lambda rng: among_responders(rng, 200, 2, 8),
    "300 among independent responders, 1 × 8": lambda rng: among_responders(rng, 300, 1, 8),
    "800 that wander, and no others, 2 × 8": lambda rng: among_responders(rng, 800, 2, 8, 0),
    "a response in one sample of three": lambda rng: one_sample_of_three(rng, 3),
    "the same, without replicates": lambda rng: one_sample_of_three(rng, 1),
    "300 weak rhythms among 5,000 genes": weak_rhythm,
    "a step after the first time, without replicates": step_after_the_first_time,
    "the same, up and down, with replicates": replicated_step,
}


def only_folds_differ(rng, times):
    """The shares of 300 members whose delay misses 0, and that are said to lead or follow."""
    sheet = sheet_of(times)
    heights = 1 / (1 + np.exp(-1.5 * (np.searchsorted(times, sheet.time) - 3)))
    logs, levels = np.zeros((2000, len(sheet))), rng.lognormal(5, 1, 2000)
    logs[:300] = np.log2(1 + (2 ** rng.uniform(1.5, 6, (300, 1)) - 1) * (heights - heights[0]))
    cube = cube_of(counts_of(logs, rng, levels), sheet)
    members = gpulag.find_modules(cube, transform="counts").members
    misses = (members.delay_low > 0) | (members.delay_high < 0)
    return members.cluster.nunique(), misses.mean(), (members.timing != "").mean()


def late_mutant(rng, hours):
    """The delay that is found for it on uneven times, with its interval."""
    courses = np.zeros((1000, 2, len(UNEVEN)))
    late = UNEVEN - np.array([[0], [hours]]) - rng.uniform(-0.5, 0.5, (150, 1, 1))
    courses[:150] = rng.uniform(1.5, 3, (150, 1, 1)) / (1 + np.exp(4 - late))
    row = gpulag.find_modules(replicated_courses(courses, rng, times=UNEVEN)).samples.iloc[1]
    return row.delay, row.delay_low, row.delay_high


def planted_claims(seeds):
    def runs(measure, *arguments):
        return np.array([measure(np.random.default_rng(seed), *arguments) for seed in seeds]).T

    print_header("case", "modules", "members found", "strangers")
    for name, measure in MEMBERS.items():
        counts, *shares = runs(measure)
        print_row(
            name,
            ", ".join(f"{each:g}" for each in counts),
            *(f"{each.mean():.1%}" for each in shares),
        )
    print_header(
        "genes that differ only in fold", "modules", "delays that miss 0", "lead or follow"
    )
    for name, times in {"even times": np.arange(8.0), "log-spaced times": LOG_SPACED}.items():
        counts, *shares = runs(only_folds_differ, times)
        print_row(name, f"{counts.mean():g}", *(f"{each.mean():.1%}" for each in shares))
    print_header("a mutant that is late by", "delay", "interval")
    for hours in (4, 5, 6):
        delay, low, high = runs(late_mutant, hours).mean(axis=1)
        print_row(f"{hours} h", f"{delay:.2f}", f"{low:.2f} to {high:.2f}")
