"""`gpulag.mine`."""

from dataclasses import asdict
from functools import partial
from math import prod
from typing import Any

import numpy as np

from gpulag.cube import Cube, changes_over_time
from gpulag.lagminer.description import describe
from gpulag.lagminer.diagnose.diagnosis import diagnose
from gpulag.lagminer.permutations import null_sizes, p_values
from gpulag.lagminer.rules.thresholds import MAX_CLUSTERS, Thresholds
from gpulag.lagminer.rules.windows import Windows
from gpulag.lagminer.search import Search, triplet_cells
from gpulag.lagminer.select.cluster import Cluster
from gpulag.lagminer.work_limits import WorkLimits
from gpulag.limits import require_at_most, require_memory
from gpulag.parameters import optional_count, whole_number
from gpulag.pipeline.dask_cluster import Scheduler
from gpulag.pipeline.enrichment import GeneSets
from gpulag.pipeline.run_record import RunRecord
from gpulag.pipeline.workers import Workers
from gpulag.preparation.transform import prepare
from gpulag.reading.files import as_cube
from gpulag.results.lagged import Placement, Result, tabulate
from gpulag.results.measured import Measured
from gpulag.wording import counted
from gpulag_backends import Array, Backend, choose_backend, within_memory

_MOST_SAMPLES = 300
_BYTES_PER_VALUE = 16


def mine(
    cube: Cube | Array,
    *,
    min_genes: int = Thresholds.min_genes,
    min_samples: int = Thresholds.min_samples,
    min_times: int = Thresholds.min_times,
    epsilon: float = Thresholds.epsilon,
    gamma: float = Thresholds.gamma,
    min_diff: float = Thresholds.min_diff,
    all: bool = False,
    max_clusters: int = MAX_CLUSTERS,
    permutations: int = 0,
    seed: int = 0,
    transform: str = "auto",
    min_expression: float | None = None,
    gene_sets: GeneSets | None = None,
    backend: str | Backend = "auto",
    threads: int | None = None,
    scheduler: Scheduler = None,
    progress: bool = False,
) -> Result:
    """Find exact time-lagged gene × sample × time clusters (LagMiner; Xu et al., ICDE 2009).

    Args:
        cube: From `read_cube`, or a NumPy or CuPy array `[gene, sample, time]`. It is not changed.
        min_genes, min_samples, min_times: The least size of a cluster. Each may be 1.
        epsilon: The largest S²Score, from 0 (perfect scaling and shifting) to 1.
        gamma: Any two samples must differ by this share of the smaller magnitude.
        min_diff: Any two samples must differ by this much. It suits log data.
        all: List every optimal cluster, near-copies included.
        max_clusters: With `all`, more clusters than this is an error.
        permutations: The number of shuffled cubes behind each cluster's family-wise `p_value`.
        seed: Seeds the permutations. The search itself draws no random numbers.
        transform: "auto", "none", "log2" or "counts". "auto" normalises a table of counts.
        min_expression: Set aside genes below this everywhere. By default 1 for counts and FPKM.
        gene_sets: A GMT file, or terms with their genes, to test each cluster for enrichment.
        backend: "auto", "numpy" or "cupy".
        threads: For NumPy. By default, one for each core.
        scheduler: For the permutations: a Dask address, client or cluster, or an executor.
        progress: Show progress bars on stderr.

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
    limits = Thresholds(min_genes, min_samples, min_times, epsilon, gamma, min_diff)
    max_clusters = whole_number("max_clusters", max_clusters, least=1)
    permutations = whole_number("permutations", permutations, least=0)
    seed = whole_number("seed", seed, least=0)
    threads = optional_count("threads", threads)
    cube = as_cube(cube)
    cube.require_room(limits.min_genes, limits.min_samples, limits.min_times)
    require_at_most("mine", cube.shape[1], _MOST_SAMPLES, "samples")
    require_memory(
        "mining this cube", _BYTES_PER_VALUE * prod(cube.shape), "genes, samples or times"
    )
    record = RunRecord("mine", cube)

    with record.stage("prepare"):
        # Permutations do not count: much of each is a search, which NumPy runs on all cores.
        chosen = choose_backend(backend, work=triplet_cells(cube.shape), threads=threads)
        prepared = prepare(cube, transform, min_expression)
        flat = prepared.expressed & ~changes_over_time(prepared.values)
        rows = np.flatnonzero(prepared.expressed & ~flat)
        by_sample = prepared.values[rows, np.arange(cube.shape[1])[:, None]]
    record.notes += prepared.notes
    if flat.any():
        record.notes.append(f"Set aside {counted(flat.sum(), 'gene')} with no change over time.")
    record.match_gene_sets(gene_sets, rows)

    def run(workers: Workers, device: Backend) -> Result:
        with record.stage("search"):
            work_limits = WorkLimits.for_all(max_clusters) if all else WorkLimits.for_default_list()
            search = Search(device, by_sample, limits, work_limits, progress=progress)
            found = search.all_optimal(max_clusters) if all else search.default_list()
        with record.stage("describe"):
            result = _tabulate(cube, rows, search.data, found)

        findings: dict[str, Any] = {
            "exhaustive": work_limits.exhaustive,
            "genes_searched": len(rows),
        }
        if permutations:
            with record.stage("permutations"):
                count = permutations if found else 0
                null = null_sizes(
                    workers, device, by_sample, limits, count, seed, progress=progress
                )
                result.clusters["p_value"] = p_values([each.size for each in found], null)
        record.notes += workers.notes("permutations")
        if not found:
            with record.stage("diagnosis"):
                findings["diagnosis"] = diagnose(search, n_set_aside=cube.shape[0] - len(rows))

        options = {"all": bool(all), "max_clusters": max_clusters, "permutations": permutations}
        parameters = asdict(limits) | options | {"seed": seed} | prepared.parameters
        measured = Measured(cube, prepared.values, rows)
        return record.finish(result, measured, parameters, findings, device)

    with Workers.open(scheduler, backend) as workers:
        return within_memory(chosen, partial(run, workers))


def _tabulate(cube: Cube, rows: Array, data: Windows, found: list[Cluster]) -> Result:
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
    result = tabulate(cube, placements, described.scale, described.shift)
    result.clusters["s2score"] = described.s2score
    return result
