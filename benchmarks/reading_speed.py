"""`read_cube` beside a bare `pandas.read_csv`, on wide and long tables of growing size."""

import gzip
import sys

import numpy as np
import pandas as pd
import xlsxwriter

import gpulag
from inputs import real
from measuring import medians, print_header, print_row, run_process, timed

READ = "import gpulag, sys; gpulag.read_cube(*sys.argv[2:], by=sys.argv[1])"
REFUSE = """import gpulag, sys
try: gpulag.read_cube(sys.argv[1])
except gpulag.TooLargeError: pass
else: sys.exit("it was read")"""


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
    ours, bare = medians(
        lambda: (
            timed(lambda: gpulag.read_cube(*files, by=by)),
            timed(lambda: pd.read_csv(files[0], **spelling)),
        ),
        repeat,
    )
    _, peak = run_process([sys.executable, "-c", READ, by, *files])
    print_row(name, ours, bare, ours / bare, round(peak))


def reading(run):
    print_header("file", "read_cube, s", "read_csv, s", "ratio", "peak MB")
    if run.data:
        maize = real(run.data, "maize")
        files = maize.data, maize.options["design"]
        measure("maize, gzipped", files, 3 * run.repeat, by="tissue", sep="\t")
    cases = {
        "30,000 × 100": (wide, 30_000, {}),
        "300,000 × 100": (wide, 300_000, {}),
        "30,000 × 100, decimal commas": (wide, 30_000, {"sep": ";", "decimal": ","}),
        "long, 1 million rows": (long, 10_000, {}),
        "long, 10 million rows": (long, 100_000, {}),
    }
    for name, (make, genes, spelling) in cases.items():
        make(genes).to_csv(path := run.scratch / "table.csv", **spelling)
        measure(name, [path], run.repeat, **spelling)
    refusals(run)


def refusals(run):
    """Small files that stand for huge ones, each in a new process."""
    print_header("refused", "s", "peak MB")
    with xlsxwriter.Workbook(stray := run.scratch / "stray.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["gene", "0h", "2h"])
        sheet.write("XFD1048576", 1)
    rows = gzip.compress(b"g,1,2\n" * 1_000_000)
    (packed := run.scratch / "rows.gz").write_bytes(gzip.compress(b"gene,0h,2h\n") + 50 * rows)
    for name, path in (("a cell at XFD1048576", stray), ("50 million rows, gzipped", packed)):
        seconds, peak = run_process([sys.executable, "-c", REFUSE, path])
        print_row(name, seconds, round(peak))
