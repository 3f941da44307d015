"""Time `read_cube` beside a bare `pandas.read_csv`, on wide and long tables of growing size."""

import argparse
import sys
import tempfile
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd

import gpulag
from measuring import print_header, print_row, run_process, timed

READ = "import gpulag, sys; gpulag.read_cube(*sys.argv[2:], by=sys.argv[1])"


def wide(genes):
    names = [f"s{s}_{t}h_rep{r}" for s in range(5) for t in range(10) for r in (1, 2)]
    values = np.random.default_rng(0).lognormal(2, 2, (genes, len(names))).round(3)
    return pd.DataFrame(
        values, pd.Index([f"G{row:09}" for row in range(genes)], name="gene"), names
    )


def long(genes):
    table = wide(genes)
    parts = [name.split("_") for name in table]
    table.columns = pd.MultiIndex.from_tuples(parts, names=["sample", "time", "replicate"])
    return table.melt(ignore_index=False)


def measure(name, files, repeat, by="condition", **spelling):
    times = [
        (
            timed(lambda: gpulag.read_cube(*files, by=by)),
            timed(lambda: pd.read_csv(files[0], **spelling)),
        )
        for _ in range(repeat)
    ]
    ours, bare = map(median, zip(*times, strict=True))
    _, peak = run_process([sys.executable, "-c", READ, by, *files])
    print_row(name, f"{ours:.2f}", f"{bare:.2f}", f"{ours / bare:.2f}", f"{peak:.0f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="a folder with the real data sets")
    parser.add_argument("--repeat", type=int, default=3)
    options = parser.parse_args()
    print_header("file", "read_cube, s", "read_csv, s", "ratio", "peak MB")
    if options.data:
        files = [options.data / "maize" / name for name in ("fpkm.tsv.gz", "design.tsv")]
        measure("maize, gzipped", files, 3 * options.repeat, by="tissue", sep="\t")
    cases = {
        "30,000 × 100": (wide, 30_000, {}),
        "300,000 × 100": (wide, 300_000, {}),
        "30,000 × 100, decimal commas": (wide, 30_000, {"sep": ";", "decimal": ","}),
        "long, 1 million rows": (long, 10_000, {}),
        "long, 10 million rows": (long, 100_000, {}),
    }
    with tempfile.TemporaryDirectory() as scratch:
        for name, (make, genes, spelling) in cases.items():
            make(genes).to_csv(path := Path(scratch) / "table.csv", **spelling)
            measure(name, [path], options.repeat, **spelling)


if __name__ == "__main__":
    main()
