"""Delays of `modules` on planted smooth curves, beside a fit that is given the true curves."""

import numpy as np
import pandas as pd

import gpulag
from gpulag.simulation.curves import plant_curves
from measuring import print_header, print_row

UNEVEN = [0, 0.5, 1, 2, 3, 4, 6, 8, 10, 12]


def even(samples, times):
    return np.tile(np.arange(times), (samples, 1))


def pulses(*peaks):
    return [lambda t, at=at: np.exp(-(((t - np.array(at)[:, None]) / 2.5) ** 2)) for at in peaks]


CASES = {
    "4 samples × 12 times": (even(4, 12), {}),
    "no delays": (even(4, 12), {"max_delay": 0}),
    "delays up to 2.5 steps": (even(3, 16), {"max_delay": 2.5}),
    "10% noise": (even(4, 12), {"noise": 0.1}),
    "70% noise": (even(4, 12), {"noise": 0.7}),
    "one sample × 24": (even(1, 24), {"max_delay": 2, "curves": 2}),
    "uneven, 2 samples × 3 replicates": ([UNEVEN] * 2, {"replicates": 3, "noise": 0.5}),
    "own times": (even(3, 12) * [[1], [1.3], [0.8]] + [[0], [0.4], [1]], {}),
    "400 genes in each, no delays": (
        even(2, 10),
        {"module_genes": 400, "genes": 2000, "max_delay": 0, "both_signs": False},
    ),
    "pulses": (even(2, 20), {"curves": pulses([6, 8], [13, 7]), "max_delay": 1.5}),
}


def given_the_curve(planted, number, rows, reach):
    times = planted.cube.time_labels
    times = np.broadcast_to(planted.cube.times if times is None else times, planted.cube.shape[1:])
    grid = np.linspace(-reach, reach, 1201)
    shown = planted.curves[number](times.astype(float) - grid[:, None, None])
    shown, values = (
        (each - each.mean(axis=2, keepdims=True)).reshape(len(each), -1)
        for each in (shown, planted.cube.values[rows])
    )
    return grid[np.abs(values @ shown.T / np.linalg.norm(shown, axis=1)).argmax(axis=1)]


def judge(planted, found, reach):
    """Each curve's gene F1; and its members' errors, those given the curve, and their coverage."""
    scores, members = [], []
    for number in range(len(planted.curves)):
        own = found.members[planted.module[found.members.row] == number]
        if own.empty:
            scores.append(0)
            continue
        own = own[own.cluster == own.cluster.mode()[0]]
        size = found.clusters.n_genes[own.cluster.iloc[0] - 1]
        scores.append(2 * len(own) / (size + np.sum(planted.module == number)))
        true = planted.delay[own.row]
        ours, given = own.delay - true, given_the_curve(planted, number, own.row, reach) - true
        true += ours.median()  # the clock of a module has no natural zero
        held = (own.delay_low <= true) & (true <= own.delay_high)
        members.append(
            pd.DataFrame(
                {"ours": ours - ours.median(), "given": given - np.median(given), "held": held}
            )
        )
    return scores, members


def planted_delays(seeds, cases=CASES):
    print_header("case", "modules", "gene F1", "error over the true curves'", "intervals hold")
    for name, (times, options) in cases.items():
        counts, scores, members = [], [], []
        for seed in seeds:
            planted = plant_curves(times, **options, seed=seed)
            found = gpulag.find_modules(planted.cube)
            own = judge(planted, found, options.get("max_delay", 1) + 1.5)
            counts, scores, members = (
                [*counts, len(found.clusters)],
                scores + own[0],
                members + own[1],
            )
        table = pd.concat(members)
        ratio = table.ours.abs().mean() / table.given.abs().mean()
        count = f"{np.mean(counts):.1f} of {len(planted.curves)}"
        print_row(name, count, f"{np.mean(scores):.3f}", f"{ratio:.2f}", f"{table.held.mean():.1%}")
