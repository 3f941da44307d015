"""`gpulag.cluster`."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from gpulag.cube import Cube
from gpulag.errors import InputError, ParameterError
from gpulag.icore.choice import choose_k
from gpulag.icore.description import describe, reasons_to_set_aside
from gpulag.icore.gap import GapCurve, gap_curve, gap_work
from gpulag.icore.matrices import as_matrix, errors_like
from gpulag.icore.misfit import estimate_misfit
from gpulag.icore.observations import Observations, require_conditions
from gpulag.icore.partition import partition, work_of
from gpulag.icore.search import FitSettings, require_genes, search_precisely
from gpulag.limits import require_memory
from gpulag.parameters import one_of, optional_count, whole_number
from gpulag.pipeline.dask_cluster import Scheduler
from gpulag.pipeline.enrichment import GeneSets
from gpulag.pipeline.run_record import RunRecord
from gpulag.pipeline.workers import Workers
from gpulag.preparation.conditions import Conditions, summarise_conditions
from gpulag.preparation.transform import prepare
from gpulag.reading.anndata_input import is_anndata
from gpulag.reading.files import as_cube
from gpulag.reading.given_errors import match_errors, read_errors
from gpulag.reading.loading import load_file
from gpulag.results.clustering import Clustering
from gpulag.results.measured import Measured
from gpulag.stats.replicates import widen
from gpulag.wording import counted
from gpulag_backends import Array, Backend, choose_backend, within_memory

_FEWEST_GENES_PER_CLUSTER = 3
_FEWEST_GENES_TO_CHOOSE_K = 9
_BYTES_PER_VALUE, _BYTES_PER_MEAN = 16, 40
_PILOT = FitSettings(n_init=3, max_iter=12, tol=1e-3)


def cluster(
    data: Cube | Array,
    k: int | None = None,
    *,
    method: str = "icore",
    errors: str | PathLike[str] | Array | None = None,
    adjust: str | Sequence[str] = (),
    max_k: int = 20,
    references: int = 10,
    init: str = FitSettings.init,
    n_init: int = FitSettings.n_init,
    seed: int = 0,
    transform: str = "auto",
    min_expression: float | None = None,
    gene_sets: GeneSets | None = None,
    backend: str | Backend = "auto",
    threads: int | None = None,
    scheduler: Scheduler = None,
    progress: bool = False,
) -> Clustering:
    """Cluster genes by shape, weighing each value by its error (iCORE; An et al. 2006).

    Args:
        data: From `read_cube`, where each sample and time is a condition; or an array
            `[gene, condition]`. A DataFrame is read as `read_cube` reads it, but with `errors` or
            unnamed columns each column is a condition. The data is not changed.
        k: The number of clusters. By default the gap statistic chooses it.
        method: "icore" keeps opposite profiles apart, and "core" joins them.
        errors: Your own standard errors, as a file or in the shape of the data. By default they
            are estimated from the replicates.
        adjust: Columns of the design sheet, such as array, dye or batch, whose effects to remove.
        max_k, references: The largest k that the gap statistic tries, and its shuffled data sets.
        init: "k-means++", or "random" for the paper's random partition.
        n_init: The number of starts, of which the best is kept.
        seed: Seeds the starts and the references.
        transform: "auto", "none", "log2" or "counts". "auto" puts a table on a log scale.
        min_expression: Set aside genes below this everywhere. By default 1 for counts and FPKM.
        gene_sets: A GMT file, or terms with their genes, to test each cluster for enrichment.
        backend: "auto", "numpy" or "cupy".
        threads: For NumPy. By default, one for each core.
        scheduler: For the gap statistic: a Dask address, client or cluster, or an executor.
        progress: Show a progress bar on stderr.

    Returns:
        A `Clustering` with the tables `genes`, `profiles` and, if k was chosen, `gap`; and the
        record `run`.

    Raises:
        ParameterError: An option is out of range.
        InputError: There are fewer than three conditions or fewer genes than clusters, the errors
            do not match the data, or a factor is confounded with the conditions.
        BackendError: "cupy" was asked for and no GPU works.
        SchedulerError: The scheduler cannot be reached, or its workers cannot run the jobs.
    """
    k = optional_count("k", k)
    positive = one_of("method", method, ("icore", "core")) == "icore"
    max_k = whole_number("max_k", max_k, least=2)
    references = whole_number("references", references, least=2)
    seed = whole_number("seed", seed, least=0)
    threads = optional_count("threads", threads)
    settings = FitSettings(init, whole_number("n_init", n_init, least=1))
    factors = list(dict.fromkeys([adjust] if isinstance(adjust, str) else adjust or ()))
    if factors and errors is not None:
        raise ParameterError("`adjust` takes the errors from its own fit: leave out `errors`")
    cube = _as_cube(data, errors is not None)
    require_conditions(len(cube.conditions))
    n_bytes = len(cube.genes) * (
        _BYTES_PER_VALUE * len(cube.slots) + _BYTES_PER_MEAN * len(cube.conditions)
    )
    require_memory("clustering this table", n_bytes, "genes or columns")
    record = RunRecord("cluster", cube)
    given = _given_errors(cube, data, errors, record.more_inputs)
    record.notes = [note for note in cube.notes if note not in cube.lag_notes]

    shape = len(cube.genes), len(cube.conditions)
    work = work_of(shape, k) if k else gap_work(shape, max_k, references) + work_of(shape, max_k)
    chosen = choose_backend(backend, work=work, threads=threads)
    with record.stage("prepare"), chosen.own_threads_only():
        prepared = prepare(cube, transform, min_expression, log_scale=True)
        reasons = reasons_to_set_aside(cube, prepared)
        rows = np.flatnonzero(reasons == "")
        require_genes(len(rows), k or 1)
        conditions = summarise_conditions(cube, prepared, rows, factors, given)
    require_conditions(len(conditions.names))
    record.notes += prepared.notes + conditions.notes

    if k is None:
        if len(rows) < _FEWEST_GENES_TO_CHOOSE_K:
            genes = counted(len(rows), "gene")
            raise InputError(f"{genes} cannot show how many clusters there are: give `k`")
        max_k = min(max_k, len(rows) // _FEWEST_GENES_PER_CLUSTER)
    parameters: dict[str, Any] = {
        "method": method,
        "adjust": factors,
        "max_k": max_k,
        "references": references,
    }
    parameters |= {"init": init, "n_init": settings.n_init, "seed": seed, "errors": conditions.kind}
    record.match_gene_sets(gene_sets, rows)

    def run(workers: Workers, device: Backend) -> Clustering:
        findings: dict[str, Any] = {"conditions": conditions.names}
        gap, count = None, k
        if count is None:
            with record.stage("gap"), device.own_threads_only():
                observed, _ = _observe(device, conditions, max_k, seed, positive)
                genes, _ = search_precisely(observed, max_k, _PILOT, seed, positive=positive)
                curve = gap_curve(
                    workers, genes, max_k, references, settings, seed, progress=progress
                )
            choice = choose_k(curve.gap, curve.standard_error)
            findings["choice_of_k"] = choice._asdict() | {"references": curve.references}
            gap, count = _gap_table(curve), choice.k
        record.notes += workers.notes("fits for the gap statistic")

        with record.stage("search"):
            observed, findings["misfit"] = _observe(device, conditions, count, seed, positive)
            found = partition(observed, count, settings, seed, positive=positive)
        if found.n_filled < count:
            record.notes.append(
                f"The genes' shapes fill only {counted(found.n_filled, 'cluster')}."
            )
        if not found.settled:
            record.notes.append(f"The total distance was still falling after {found.steps} steps.")
        with record.stage("describe"):
            result = replace(describe(cube, rows, reasons, found, conditions), gap=gap)
        findings["total_distance"] = float(np.nansum(found.genes.distance))
        measured = Measured(cube, conditions.means, rows)
        used = {"k": count} | parameters | prepared.parameters
        return record.finish(result, measured, used, findings, device)

    with Workers.open(scheduler, backend) as workers:
        return within_memory(chosen, partial(run, workers))


def _gap_table(curve: GapCurve) -> pd.DataFrame:
    columns = {name: getattr(curve, name) for name in ("gap", "standard_error", "log_distance")}
    return pd.DataFrame({"k": np.arange(1, len(curve.gap) + 1)} | columns)


def _as_cube(data: Any, has_errors: bool) -> Cube:
    """A matrix has a column for each condition. So has a DataFrame with errors or without names."""
    is_frame = isinstance(data, pd.DataFrame)
    if is_frame and (has_errors or isinstance(data.columns, pd.RangeIndex)):
        return Cube.from_array(as_matrix(data)[..., None], genes=data.index, samples=data.columns)
    if (
        is_frame
        or is_anndata(data)
        or isinstance(data, Cube | str | PathLike)
        or getattr(data, "ndim", 2) == 3
    ):
        return as_cube(data, aligned=False)
    return Cube.from_array(as_matrix(data)[..., None])


def _given_errors(
    cube: Cube, data: Cube | Array, errors: Any, inputs: list[dict[str, str]]
) -> Array | None:
    """The errors for the cube's columns or conditions. A file of them joins `inputs`."""
    if errors is None:
        return None
    if isinstance(errors, str | PathLike):
        return read_errors(*load_file(errors, inputs), cube)
    if isinstance(errors, pd.DataFrame) and (cube.is_table or isinstance(data, Cube)):
        return match_errors(errors, cube)
    if getattr(errors, "ndim", 2) == 3:
        by_slot = errors_like(data, errors, cube.shape).reshape(len(cube.genes), -1)
        return by_slot[:, cube.condition_slots]
    shape = len(cube.genes), len(cube.conditions)
    return errors_like(data, errors, shape)


def _observe(
    backend: Backend, conditions: Conditions, k: int, seed: int, positive: bool
) -> tuple[Observations, float]:
    """The data to fit, with estimated errors widened by the misfit of a first, rough fit."""
    means, errors = conditions.means, conditions.errors
    observed = Observations(backend, means, errors)
    if not conditions.are_estimated:
        return observed, 0.0
    misfit = estimate_misfit(partition(observed, k, _PILOT, seed, positive=positive).genes)
    return Observations(backend, means, widen(means, errors, misfit)), misfit
