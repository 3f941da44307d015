"""`gpulag.mine`."""

from dataclasses import asdict, dataclass, replace
from math import log2, prod
from typing import Any, Unpack

import numpy as np

from gpulag.cube import Cube
from gpulag.lagminer import tuning
from gpulag.lagminer.description import describe
from gpulag.lagminer.diagnose.diagnosis import diagnose
from gpulag.lagminer.permutations import null_sizes, p_values
from gpulag.lagminer.rules.thresholds import MAX_CLUSTERS, Thresholds
from gpulag.lagminer.rules.windows import Windows
from gpulag.lagminer.search import Search, triplet_cells
from gpulag.lagminer.select.cluster import Cluster
from gpulag.lagminer.work_limits import WorkLimits
from gpulag.limits import require_at_most
from gpulag.parameters import whole_number
from gpulag.pipeline.analysis import Analysis, Cost, Run
from gpulag.pipeline.dask_cluster import Scheduler
from gpulag.pipeline.options import Options, SharedOptions
from gpulag.pipeline.run import run_analysis
from gpulag.preparation.prepare import Prepared
from gpulag.preparation.scale import Scale, evenly_spaced_genes
from gpulag.reading.files import as_cube
from gpulag.results.exact import ExactClusters
from gpulag.results.lagged import Placement, tabulate
from gpulag_backends import Array, NumpyBackend


def mine(
    cube: Cube | Array,
    *,
    min_genes: int = Thresholds.min_genes,
    min_samples: int = Thresholds.min_samples,
    min_times: int = Thresholds.min_times,
    epsilon: float = Thresholds.epsilon,
    gamma: float | None = None,
    min_diff: float | None = None,
    all: bool = False,
    max_clusters: int = MAX_CLUSTERS,
    permutations: int = 0,
    scheduler: Scheduler = None,
    **options: Unpack[SharedOptions],
) -> ExactClusters:
    """Find exact time-lagged gene × sample × time clusters (LagMiner; Xu et al., ICDE 2009).

    Args:
        cube: From `read_cube`, or a NumPy or CuPy array `[gene, sample, time]`. It is not changed.
        min_genes, min_samples, min_times: The least size of a cluster. Each may be 1.
        epsilon: The largest S²Score, from 0 (perfect scaling and shifting) to 1.
        gamma: Any two samples must differ by this share of the smaller magnitude.
        min_diff: Any two samples must differ by this much. By default they must differ by a
            tenth: `gamma` is 0.1 or, on a log scale, `min_diff` is log2(1.1).
        all: List every optimal cluster, near-copies included.
        max_clusters: With `all`, more clusters than this is an error.
        permutations: The number of shuffled cubes behind each cluster's family-wise `p_value`.
        scheduler: For the permutations: a Dask address, client or cluster, or an executor.
        options: Those of every analysis: `transform`, `zeros_missing`, `centre`, `log`,
            `min_expression`, `genes`, `gene_sets`, `seed`, `backend`, `threads` and `progress`.

    Returns:
        A `Result` with the tables `clusters` and `members`, and the record `run`. With no clusters,
        `run["diagnosis"]` says why, and which settings find some.

    Raises:
        ParameterError: An option is out of range.
        InputError: The data is not a cube of numbers, or is smaller than a minimum.
        SearchLimitError: With `all`, there are too many clusters or too much work.
        BackendError: "cupy" was asked for and no GPU works.
        SchedulerError: The scheduler cannot be reached, or its workers cannot run the jobs.
    """
    given = {"gamma": gamma, "min_diff": min_diff}
    gaps = {name: value for name, value in given.items() if value is not None}
    analysis = Mine(
        Thresholds(min_genes, min_samples, min_times, epsilon, **gaps),
        frozenset(gaps),
        bool(all),
        whole_number("max_clusters", max_clusters, least=1),
        whole_number("permutations", permutations, least=0),
    )
    shared = Options.of(options)
    return run_analysis(analysis, as_cube(cube), shared, scheduler)


@dataclass(frozen=True)
class Mine(Analysis[ExactClusters]):
    limits: Thresholds
    given_gaps: frozenset[str]
    """Which of `gamma` and `min_diff` the user set."""
    all: bool
    max_clusters: int
    permutations: int

    command = "mine"

    def cost(self, cube: Cube) -> Cost:
        cube.require_room(self.limits.min_genes, self.limits.min_samples, self.limits.min_times)
        require_at_most("mine", cube.shape[1], tuning.MOST_SAMPLES, "samples")
        # Permutations do not count: much of each is a search, which NumPy runs on all cores.
        return Cost(tuning.BYTES_PER_VALUE * prod(cube.shape), triplet_cells(cube.shape))

    def search(self, run: Run) -> tuple[ExactClusters, dict[str, Any]]:
        cube, rows, stage = run.prepared.cube, run.prepared.rows, run.timings.stage
        limits = self._for_the_scale(run.prepared, run.notes)
        host = NumpyBackend.open(threads=1)  # much of the search is on the host, on any back end
        with stage("search"), host.own_threads_only():
            values = cube.values if len(rows) == len(cube.values) else cube.values[rows]
            most = self.max_clusters
            work = WorkLimits.for_all(most) if self.all else WorkLimits.for_default_list()
            search = Search(run.backend, values, limits, work, progress=run.progress)
            found = search.all_optimal(most) if self.all else search.default_list()
        with stage("describe"):
            result = _tabulate(cube, rows, search.data, found)
        result.run.update({"exhaustive": work.exhaustive, "genes_searched": len(rows)})

        if self.permutations:
            with stage("permutations"):
                count = self.permutations if found else 0
                null = null_sizes(
                    run.workers,
                    run.backend,
                    values,
                    limits,
                    count,
                    run.seed,
                    progress=run.progress,
                )
                result.clusters["p_value"] = p_values([each.size for each in found], null)
        run.notes.extend(run.workers.notes("permutations"))
        if not found:
            with stage("diagnosis"), host.own_threads_only():
                result.run["diagnosis"] = diagnose(search, n_set_aside=cube.shape[0] - len(rows))
        own = {"all": self.all, "max_clusters": most, "permutations": self.permutations}
        return result, asdict(limits) | own

    def _for_the_scale(self, prepared: Prepared, notes: list[str]) -> Thresholds:
        """A tenth of a logarithm such as 10 is a twofold change, and would remove every window.

        Near 0, as in log ratios, a tenth of the value is the milder test, and stays.
        """
        is_log = prepared.steps["log"] or Scale(prepared.steps["scale"]).is_log
        if "gamma" in self.given_gaps or not is_log:
            return self.limits
        sizes = np.abs(evenly_spaced_genes(prepared.conditions.means))
        sizes, tenth = sizes[sizes > 0], round(log2(1 + self.limits.gamma), 4)
        if not len(sizes) or self.limits.gamma * np.median(sizes) <= tenth:
            return self.limits
        least = self.limits.min_diff if "min_diff" in self.given_gaps else tenth
        notes.append(f"The values are logarithms, so `gamma` is 0 and `min_diff` is {least:g}.")
        return replace(self.limits, gamma=0, min_diff=least)


def _tabulate(cube: Cube, rows: Array, data: Windows, found: list[Cluster]) -> ExactClusters:
    placements = [
        Placement(
            rows[each.windows // data.n_times],
            each.windows % data.n_times,
            each.samples,
            each.length,
        )
        for each in found
    ]
    described = describe(data, found)
    tables = tabulate(cube, placements, described.scale, described.shift)
    return ExactClusters(tables.clusters.assign(s2score=described.s2score), tables.members)
