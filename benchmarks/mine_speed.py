"""`mine` on varied inputs, and the LagMiner paper's Figure 9."""

from functools import cache
from itertools import product

from cases import Case, print_cases, time_command
from measuring import print_header, print_row, timed
from mine_peers import plain_scan, time_tricluster

NARROWER = "\nTRICLUSTER mines a narrower model: it has no lags."
PAPER = {"min_genes": 80, "min_samples": 5, "min_times": 4, "epsilon": 0.01, "gamma": 0.1}
SWEEP = {
    "min_genes": (20, 40, 60, 80, 100),
    "min_samples": (3, 4, 5, 6, 7),
    "min_times": (4, 5, 6, 7, 8),
    "epsilon": (0.005, 0.01, 0.02, 0.05, 0.1),
    "gamma": (0.0, 0.05, 0.1, 0.2, 0.4),
}


def planted(genes, samples, times, clusters, members, width, **more):
    sizes = {"genes": genes, "samples": samples, "times": times, "clusters": clusters}
    return sizes | {"cluster_genes": members, "cluster_samples": width} | more


def case(source, genes, samples, epsilon):
    return Case(
        "mine", source, PAPER | {"min_genes": genes, "min_samples": samples, "epsilon": epsilon}
    )


CASES = {
    "small": case(planted(1000, 8, 12, 3, 40, 5), 10, 3, 0.1),
    "cell-cycle": case("cell_cycle", 10, 3, 0.5),
    "loose": case("elutriation", 20, 5, 0.3),
    "defaults": case("elutriation", 10, 3, 0.1),
    "large": case(planted(20_000, 30, 24, 20, 60, 6), 20, 5, 0.05),
    "genome": case(planted(60_000, 12, 48, 40, 100, 6, noise=0.005), 20, 4, 0.1),
    "many samples": case(planted(1500, 80, 10, 4, 50, 7), 20, 5, 0.05),
    "wide": case(planted(2000, 20, 14, 1, 500, 18), 20, 5, 0.01),
    "wide-noisy": case(planted(2000, 20, 14, 1, 500, 18, noise=0.004), 20, 5, 0.1),
    "crowded": case(planted(4000, 10, 14, 1, 1000, 8, noise=0.02), 20, 5, 0.12),
}


def mine(run):
    def scan(case, cube, _):
        limits = case.options["min_times"], case.options["epsilon"]
        return timed(lambda: plain_scan(cube.values, *limits))

    peers = {"plain scan, s": scan}
    if run.tricluster:
        print(NARROWER)
        peers["TRICLUSTER, s"] = lambda case, cube, _: time_tricluster(
            cube.values, case.options, run
        )
    print_cases(CASES, run, peers)


def sweep(run):
    if not (files := Case("mine", "elutriation", {}).input(run)):
        print("\nSkipped: it needs --data.")
        return
    values = files.read().values

    @cache
    def peer(**limits):
        return time_tricluster(values, limits, run)

    if run.tricluster:
        print(NARROWER, "Nor has it a gamma.")
    names = "threshold", "value", "back end", "command, s", "search, s", "help, s", "peak MB"
    print_header(*names, *["TRICLUSTER, s"] * bool(run.tricluster))
    for name, settings in SWEEP.items():
        for value, backend in product(settings, run.backends):
            limits = PAPER | {name: value}
            command = time_command(Case("mine", "elutriation", limits), files, run, backend)
            search, advice = (
                command.record["timings"].get(each, "") for each in ("search", "diagnosis")
            )
            beside = [peer(**limits | {"gamma": None})] if run.tricluster else []
            print_row(
                name, str(value), backend, command.seconds, search, advice, command.peak, *beside
            )
