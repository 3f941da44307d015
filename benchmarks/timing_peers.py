"""`timing` beside limma-voom, DESeq2, ImpulseDE2 and MetaCycle, each run by a script in peers/."""

import re
import shutil
import subprocess
from contextlib import chdir
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

import gpulag
from cases import Case, time_command
from inputs import Input
from measuring import medians, print_header, print_row, run_process
from timing_data import EVEN, counts_of, sheet_of

DRIVERS = Path(__file__).resolve().with_name("peers")
FDR, PERIOD = 0.05, 24
# ImpulseDE2 takes minutes for these.
PLANTED_GENES = 1500


class Peer(NamedTuple):
    name: str
    packages: tuple[str, ...]
    """The R packages that must be installed. A peer that is not among them is read from source."""
    most_genes: int | None = None
    """Of real data, if all would take too long."""

    def sources(self, run):
        return (run.peers or Path()).resolve() / self.name

    def version(self, run):
        """Raises LookupError with what is missing."""
        if not shutil.which("Rscript"):
            raise LookupError("R is not installed")
        versions = {}
        for name in self.packages:
            command = ["Rscript", "-e", f"cat(format(packageVersion('{name}')))"]
            versions[name] = subprocess.run(command, capture_output=True, text=True).stdout
            if not versions[name]:
                raise LookupError(f"the R package {name} is not installed")
        if self.name in versions:
            return versions[self.name]
        description = self.sources(run) / "DESCRIPTION"
        if not (run.peers and description.exists()):
            raise LookupError(f"its sources must be in a folder {self.name} within --peers")
        return re.search(r"^Version: *(\S+)", description.read_text(), re.MULTILINE)[1]


RESPONSE_PEERS = (
    Peer("limma", ("limma", "edgeR")),
    Peer("DESeq2", ("DESeq2",)),
    Peer("ImpulseDE2", ("DESeq2",), most_genes=100),
)
RHYTHM_PEERS = (Peer("MetaCycle", ("gnm",), most_genes=1000),)


class Outcome(NamedTuple):
    calls: pd.DataFrame
    """By gene: `method`, `q`, and the half-time or phase as `time` if the method gives one."""
    seconds: float
    peak: float


def run_gpulag(case, files, run):
    """On the CPU, like the peers."""
    command = time_command(case, files, run, "numpy")
    table = gpulag.load_result(run.scratch / "out").timing.set_index("gene")
    q, time = ("q_rhythm", "phase") if "period" in case.options else ("q_change", "half_time")
    calls = pd.DataFrame({"method": "gpulag", "q": table[q], "time": table[time]})
    return Outcome(calls, command.seconds, command.peak)


def run_peer(peer, case, files, genes, run, repeat=1):
    listed, out = run.scratch / "genes.txt", run.scratch / "calls.tsv"
    listed.write_text("".join(f"{gene}\n" for gene in genes))
    paths = [each.resolve() for each in (files.data, files.options["design"], listed, out)]
    setting = case.options.get("period") or case.options.get("control", "none")
    command = ["Rscript", f"{peer.name}.R", *paths, peer.sources(run), str(setting)]
    with chdir(DRIVERS):
        figures = medians(lambda: run_process(command), repeat)
    return Outcome(pd.read_csv(out, sep="\t", index_col="gene"), *figures)


def print_real(case, peers, run, rng):
    if not (files := case.input(run)):
        print(f"\nSkipped {case.source}: it needs --data.")
        return
    ours = run_gpulag(case, files, run)
    genes, our_calls = ours.calls.index, ours.calls.q <= FDR
    names = "seconds", "over gpulag's", "peak MB", "genes tested", f"called at q ≤ {FDR}"
    print_header(case.source, *names, "of those, by gpulag too", "by gpulag alone")
    counts = f"{len(genes):,}", f"{our_calls.sum():,}"
    print_row("gpulag", ours.seconds, 1, ours.peak, *counts, "", "")
    for peer in peers:
        some = genes[np.sort(rng.permutation(len(genes))[: peer.most_genes])]
        calls, seconds, peak = run_peer(peer, case, files, some, run, run.repeat)
        costs = seconds, seconds / ours.seconds, round(peak)
        if len(some) < len(genes):
            # A line through two sizes, so that start-up is not multiplied.
            few = some[::10]
            extra = seconds - run_peer(peer, case, files, few, run, run.repeat).seconds
            seconds += extra * (len(genes) - len(some)) / (len(some) - len(few))
            ratio = seconds / ours.seconds
            costs = f"{seconds:,.0f} (estimate)", f"about {ratio:,.0f}", f"{peak:.0f} (sample)"
        for at, (method, table) in enumerate(calls.groupby("method", sort=False)):
            theirs, mine = table.q <= FDR, our_calls[table.index]
            counts = len(table), theirs.sum(), (theirs & mine).sum(), (mine & ~theirs).sum()
            print_row(method, *([""] * 3 if at else costs), *(f"{each:,}" for each in counts))


def planted_responses(n, rng):
    """A sheet, and the log2 changes and half-times of steps, pulses and rises, up or down."""
    sheet, fine = sheet_of(EVEN), np.linspace(0, EVEN[-1], 1401)
    middle, width = rng.uniform(2.5, 10, (n, 1)), rng.uniform(1, 3, (n, 1))
    shapes = [
        1 / (1 + np.exp(-3 * (fine - middle) / width)),
        np.exp(-(((fine - middle - 2) / width) ** 2) / 2),
        1 - np.exp(-fine / middle),
    ]
    heights = np.choose(np.arange(n)[:, None] % 3, shapes)
    heights = (heights - heights[:, :1]).clip(min=0)
    heights /= heights.max(axis=1, keepdims=True)
    folds = _folds(n, rng) ** rng.choice([1, -1], (n, 1))
    logs = np.log2(1 + (folds - 1) * heights[:, np.searchsorted(fine, sheet.time)])
    return sheet, logs, fine[(heights >= 0.5).argmax(axis=1)]


def planted_rhythms(n, rng):
    """Likewise with phases, every 2 h for two days. Half are no cosines, which gpulag fits."""
    sheet = sheet_of(np.arange(0, 2 * PERIOD, 2), replicates=1)
    phases = rng.uniform(0, PERIOD, n)
    waves = (1 + np.cos(2 * np.pi * (sheet.time.to_numpy() - phases[:, None]) / PERIOD)) / 2
    waves[::2] **= 3
    return sheet, np.log2(_folds(n, rng)) * waves, phases


def _folds(n, rng):
    return np.exp(rng.uniform(np.log(1.5), np.log(8), (n, 1)))


def write_input(values, sheet, path):
    sheet.drop(columns="replicate").to_csv(path.with_name("design.tsv"), sep="\t", index=False)
    genes = pd.Index([f"g{at}" for at in range(len(values))], name="gene")
    pd.DataFrame(values, genes, sheet["column"]).to_csv(path, sep="\t")
    return Input(path, {"design": path.with_name("design.tsv")})


def print_planted(peers, run, rng, period=None):
    n_planted = PLANTED_GENES // 10
    sheet, logs, times = (planted_rhythms if period else planted_responses)(n_planted, rng)
    counts = counts_of(np.pad(logs, [(0, PLANTED_GENES - n_planted), (0, 0)]), rng).astype(int)
    truth = pd.Series(times, [f"g{at}" for at in range(n_planted)])
    case = Case(
        "timing", "planted", {"transform": "counts"} | ({"period": period} if period else {})
    )
    files = write_input(counts, sheet, run.scratch / "counts.tsv")
    tables = [ours := run_gpulag(case, files, run).calls]
    if period:  # MetaCycle takes normalised logs
        logs = np.log2(counts + 1)
        ratios = (logs - logs.mean(axis=1, keepdims=True))[counts.all(axis=1)]
        logs = np.log2(counts / 2 ** np.median(ratios, axis=0) + 1)
        files = write_input(logs, sheet, run.scratch / "logs.tsv")
    tables += [run_peer(peer, case, files, ours.index, run).calls for peer in peers]

    title = f"{n_planted} {'rhythms' if period else 'responses'} among {PLANTED_GENES:,} genes"
    error = f"{'phase' if period else 'half-time'}: median error, h"
    print_header(title, "called", "power", "false discoveries", error, "gpulag's on those genes")
    for method, table in pd.concat(tables).groupby("method", sort=False):
        called = table[table.q <= FDR]
        is_true = called.index.isin(truth.index)
        # On the genes that both time, since a bolder method also times the harder ones.
        errors = pd.concat([called.time - truth, ours.time - truth], axis=1).dropna()
        errors = (errors + period / 2) % period - period / 2 if period else errors
        shares = is_true.sum() / n_planted, (~is_true).sum() / max(len(called), 1)
        typical = errors.abs().median() if len(errors) else ["", ""]
        print_row(method, len(called), *(f"{each:.1%}" for each in shares), *typical)


def present(peers, run):
    for peer in peers:
        try:
            print(f"- {peer.name} {peer.version(run)}")
        except LookupError as error:
            print(f"- Skipped {peer.name}: {error}.")
        else:
            yield peer


def timing_peers(run):
    print()
    responses, rhythms = list(present(RESPONSE_PEERS, run)), list(present(RHYTHM_PEERS, run))
    print(
        "\nTimes are of the whole process, on all cores where a tool can use them, and memory is "
        "that of its largest process. An estimate is extrapolated from a random sample of the "
        "genes, and a tenth of that."
    )
    real, of_responses, of_rhythms = np.random.default_rng(run.seed).spawn(3)
    print_real(Case("timing", "tcells", {"control": "ctr"}), responses, run, real)
    print_real(Case("timing", "liver", {"period": PERIOD}), rhythms, run, real)
    print_planted(responses, run, of_responses)
    print_planted(rhythms, run, of_rhythms, PERIOD)
