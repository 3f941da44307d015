"""`modules` on varied inputs, beside a plain NumPy scan."""

import numpy as np

from cases import Case, print_cases
from measuring import timed
from modules_accuracy import CASES as PLANTED

CASES = {
    "small": Case("modules", PLANTED["50% noise"] | {"genes": 1000, "clusters": 3}, {}),
    **{
        name: Case("modules", PLANTED[name], {})
        for name in ("one sample", "50% noise", "20,000 genes")
    },
    "stress": Case("modules", "stress", {}),
    "cell_cycle": Case("modules", "cell_cycle", {"sign": "positive"}),
}
BASELINE_SEEDS = 100


def plain_scan(values, seeds_per_start):
    """Seconds to compare that many seeds with all windows in plain NumPy, scaled from a few."""
    windows = np.lib.stride_tricks.sliding_window_view(np.nan_to_num(values), 5, axis=2)
    windows = windows - windows.mean(axis=3, keepdims=True)
    windows /= np.linalg.norm(windows, axis=3, keepdims=True) + 1e-12
    rows = windows.transpose(1, 0, 2, 3).reshape(values.shape[1], -1, 5).astype(np.float32)

    def scan():
        total = 0
        for sample in rows:
            r = sample[:BASELINE_SEEDS] @ sample.T
            total = total + r * (r * r) ** 2
        np.argpartition(np.abs(total), -15, axis=1)

    return timed(scan) * min(seeds_per_start, len(values)) * windows.shape[2] / BASELINE_SEEDS


def modules(run):
    def scan(_, cube, result):
        return plain_scan(cube.values, result.run["parameters"]["seeds"])

    print_cases(CASES, run, {"plain scan, s": scan})
