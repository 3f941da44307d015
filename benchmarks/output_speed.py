"""Writing, the report and loading, and the commands that are not analyses."""

import shutil
import sys
from functools import partial
from time import perf_counter

import gpulag
from cases import Case
from measuring import GPULAG, median_time, medians, print_header, print_row, run_process

CASES = {
    "`mine`, small": Case("mine", {"genes": 1000}, {}),
    "`mine`, elutriation": Case("mine", "elutriation", {}),
    "`modules`, cell_cycle": Case("modules", "cell_cycle", {"sign": "positive"}),
    "`cluster`, maize": Case("cluster", "maize", {"k": 24}),
    "`cluster`, maize, 1,000 clusters": Case("cluster", "maize", {"k": 1000, "n_init": 1}),
    "`cluster`, 300,000 genes": Case("cluster", {"genes": 300_000, "clusters": 8}, {"k": 8}),
}
TERMS, GENES_IN_TERM = 2000, 100


def time_opening(report, repeat):
    """Seconds in Chromium until the page shows its cards and tables, and until it has drawn all."""
    if (program := shutil.which("chromium") or shutil.which("chromium-browser")) is None:
        return "", ""
    from playwright.sync_api import sync_playwright

    def once():
        page, start = browser.new_page(), perf_counter()
        page.goto(report.as_uri())
        page.wait_for_selector("body[data-ready]")
        shown = perf_counter() - start
        page.wait_for_selector("figure:not([data-drawn])", state="detached")
        drawn = perf_counter() - start
        page.close()
        return shown, drawn

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=program, args=["--disable-background-networking"]
        )
        return medians(once, repeat)


def measure(name, case, files, run):
    out, cube = run.scratch / "out", files.read()
    result = case.call(cube)
    terms = {
        f"term{at}": [cube.genes[row * at % len(cube.genes)] for row in range(GENES_IN_TERM)]
        for at in range(1, TERMS + 1)
    }
    enriching = case.call(cube, gene_sets=terms).run["timings"]["enrichment"]
    writing, with_report, loading, comparing = (
        median_time(task, run.repeat)
        for task in (
            lambda: result.save(out, force=True, report=False),
            lambda: result.save(out, force=True),
            lambda: gpulag.load_result(out),
            lambda: gpulag.compare(result, result),
        )
    )
    plain, whole = medians(
        lambda: [
            run_process(case.command(files, out, **more))[0] for more in ({"no_report": True}, {})
        ],
        run.repeat,
    )
    size = (out / "report.html").stat().st_size / 1e6
    compared, _ = medians(lambda: run_process([GPULAG, "compare", out, out]), run.repeat)
    reporting = whole - plain, with_report - writing, f"{size:.1f}"
    reporting += tuple(time_opening(out / "report.html", run.repeat))
    print_row(
        name,
        f"{len(result.clusters):,}",
        writing,
        loading,
        enriching,
        *reporting,
        compared,
        comparing,
    )


def output(run):
    report = "report: command, s", "Python, s", "MB", "opens, s", "all drawn, s"
    compare = "compare: command, s", "Python, s"
    print_header("result", "clusters", "save, s", "load, s", "enrichment, s", *report, *compare)
    for name, case in CASES.items():
        if files := case.input(run):
            measure(name, case, files, run)


def commands(run):
    print_header("command", "s", "peak MB")
    out = "--out", run.scratch / "made", "--force"
    for name, words in {
        "`python -c pass`": [sys.executable, "-c", "pass"],
        "`python -c 'import pandas'`": [sys.executable, "-c", "import pandas"],
        "`gpulag --help`": [GPULAG, "--help"],
        "`gpulag backends`": [GPULAG, "backends"],
        "`gpulag backends --check`": [GPULAG, "backends", "--check"],
        "`gpulag simulate`": [GPULAG, "simulate", *out],
        "`gpulag simulate --genes 60000`": [GPULAG, "simulate", "--genes=60000", *out],
        "`gpulag demo`": [GPULAG, "demo", "--out", run.scratch / "demo", "--force"],
    }.items():
        seconds, peak = medians(partial(run_process, words), run.repeat)
        print_row(name, seconds, round(peak))
