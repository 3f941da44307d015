"""`gpulag.cluster`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from os import PathLike
from typing import Any, Unpack

import numpy as np
import pandas as pd

from gpulag.cube import Cube
from gpulag.errors import InputError, ParameterError
from gpulag.icore import tuning
from gpulag.icore.changing import with_q_values, without_unchanged
from gpulag.icore.choice import choose_k
from gpulag.icore.description import describe
from gpulag.icore.gap import GapCurve, gap_curve, gap_work
from gpulag.icore.matrices import as_matrix, errors_like
from gpulag.icore.misfit import estimate_misfit
from gpulag.icore.observations import Observations, require_conditions
from gpulag.icore.partition import Partition, partition, work_of
from gpulag.icore.search import FitSettings, require_genes
from gpulag.icore.tight.coherence import TightClusters
from gpulag.icore.tight.find import find_tight_clusters, tight_work
from gpulag.parameters import one_of, optional_count, whole_number
from gpulag.pipeline.analysis import Analysis, Cost, Run
from gpulag.pipeline.dask_cluster import Scheduler
from gpulag.pipeline.options import Options, SharedOptions
from gpulag.pipeline.run import run_analysis
from gpulag.preparation.prepare import Prepared
from gpulag.preparation.roles import RoleRequest
from gpulag.reading.anndata_input import is_anndata
from gpulag.reading.decoding import load_file
from gpulag.reading.files import as_cube
from gpulag.reading.given_errors import match_errors, read_errors
from gpulag.results.clustering import NOTHING_TO_CHOOSE, Clustering, ClusterRecord
from gpulag.stats.replicates import widen
from gpulag.wording import counted
from gpulag_backends import Array

_PILOT = FitSettings(n_init=3, max_iter=12, tol=1e-3)


def cluster(
    data: Cube | Array,
    k: int | None = None,
    *,
    method: str = "icore",
    errors: str | PathLike[str] | Array | None = None,
    control: str | None = None,
    subject: str | None = None,
    adjust: str | Sequence[str] = (),
    covariate: str | Sequence[str] = (),
    keep_unchanged: bool = False,
    tight: bool = True,
    max_k: int = 20,
    references: int = 10,
    init: str = FitSettings.init,
    n_init: int = FitSettings.n_init,
    scheduler: Scheduler = None,
    **options: Unpack[SharedOptions],
) -> Clustering:
    """Cluster genes by shape, weighing each value by its error (iCORE; An et al. 2006).

    Genes that show no change are set aside first. The others get broad clusters from iCORE, and
    tight clusters: the fine groups that recur over many clusterings.

    Args:
        data: From `read_cube`, where each sample and time is a condition; or an array
            `[gene, condition]`. A DataFrame is read as `read_cube` reads it, but with `errors` or
            unnamed columns each column is a condition. The data is not changed.
        k: The number of clusters. By default the gap statistic chooses it.
        method: "icore" keeps opposite profiles apart, and "core" joins them.
        errors: Your own standard errors, as a file or in the shape of the data. By default they
            are estimated from the replicates.
        control: A sample to subtract from each of the others, at the same time.
        subject: The sheet's column of individuals, or "none". By default, one headed subject,
            donor, patient, individual, animal or mouse.
        adjust: Columns of the sheet whose effects to remove. One headed batch is by default,
            unless this is "none".
        covariate: Columns of numbers whose linear effects to remove.
        keep_unchanged: Also cluster the genes that show no change.
        tight: Whether to find tight clusters.
        max_k, references: The largest k that the gap statistic tries, and its shuffled data sets.
        init: "k-means++", or "random" for the paper's random partition.
        n_init: The number of starts, of which the best is kept.
        scheduler: For the gap statistic: a Dask address, client or cluster, or an executor.
        options: Those of every analysis: `transform`, `zeros_missing`, `centre`, `log`,
            `min_expression`, `genes`, `gene_sets`, `seed`, `backend`, `threads` and `progress`.

    Returns:
        A `Clustering` with the tables `genes`, `profiles`, `tight_clusters` and, if k was chosen,
        `gap`; and the record `run`. If no genes change, it has no clusters.

    Raises:
        ParameterError: An option is out of range.
        InputError: There are fewer than three conditions or fewer genes than clusters, the errors
            do not match the data, or a factor is confounded with the conditions.
        BackendError: "cupy" was asked for and no GPU works.
        SchedulerError: The scheduler cannot be reached, or its workers cannot run the jobs.
    """
    roles = RoleRequest.of(control, subject, adjust, covariate)
    if errors is not None:
        if roles.names_columns or control is not None:
            raise ParameterError(
                "`adjust`, `control`, `subject` and `covariate` take the errors from their own "
                "fit: leave out `errors`"
            )
        roles = RoleRequest.recorded({})
    analysis = Cluster(
        optional_count("k", k),
        one_of("method", method, ("icore", "core")),
        whole_number("max_k", max_k, least=2),
        whole_number("references", references, least=2),
        FitSettings(init, whole_number("n_init", n_init, least=1)),
        data,
        errors,
        roles,
        bool(keep_unchanged),
        bool(tight),
    )
    shared = Options.of(options)
    return run_analysis(analysis, _as_cube(data, errors is not None), shared, scheduler)


@dataclass(frozen=True, eq=False)
class Cluster(Analysis[Clustering]):
    k: int | None
    method: str
    max_k: int
    references: int
    settings: FitSettings
    data: Any
    """As the user gave it, since its labels match the errors to it."""
    errors: Any
    roles: RoleRequest
    keep_unchanged: bool = False
    tight: bool = True

    command = "cluster"

    @property
    def positive(self) -> bool:
        return self.method == "icore"

    def cost(self, cube: Cube) -> Cost:
        shape = len(cube.genes), len(cube.conditions)
        require_conditions(shape[1])
        work = work_of(shape, self.k or self.max_k)
        if self.k is None:
            work += gap_work(shape, self.max_k, self.references)
        if self.tight:
            work += tight_work(shape)
        return Cost(
            shape[0]
            * (tuning.BYTES_PER_VALUE * len(cube.slots) + tuning.BYTES_PER_MEAN * shape[1]),
            work,
        )

    def given_errors(self, cube: Cube, inputs: list[dict[str, str]]) -> Array | None:
        """For the cube's columns or conditions."""
        data, errors = self.data, self.errors
        if errors is None:
            return None
        if isinstance(errors, str | PathLike):
            return read_errors(*load_file(errors, inputs), cube)
        if isinstance(errors, pd.DataFrame) and (cube.is_table or isinstance(data, Cube)):
            return match_errors(errors, cube)
        if getattr(errors, "ndim", 2) == 3:
            by_slot = errors_like(data, errors, cube.shape).reshape(len(cube.genes), -1)
            return by_slot[:, cube.condition_slots]
        return errors_like(data, errors, (len(cube.genes), len(cube.conditions)))

    def admit(self, prepared: Prepared) -> Prepared:
        n_genes = len(prepared.rows)
        require_genes(n_genes, self.k or 1)
        require_conditions(len(prepared.conditions.names))
        if self.k is None and n_genes < tuning.FEWEST_GENES_TO_CHOOSE_K:
            genes = counted(n_genes, "gene")
            raise InputError(f"{genes} cannot show how many clusters there are: give `k`")
        tested = with_q_values(prepared)
        if self.keep_unchanged:
            return tested
        return without_unchanged(tested, self.k or tuning.FEWEST_GENES_TO_CHOOSE_K)

    def search(self, run: Run) -> tuple[Clustering, dict[str, Any]]:
        prepared, max_k = run.prepared, self.max_k
        record = ClusterRecord(conditions=prepared.conditions.names)
        found, gap = None, None
        if len(prepared.rows):
            if self.k is None:
                max_k = min(max_k, len(prepared.rows) // tuning.FEWEST_GENES_PER_CLUSTER)
            found, gap = self._broad_clusters(run, max_k, record)
        elif self.k is None:
            record["choice_of_k"] = NOTHING_TO_CHOOSE.copy()
        tight = self._tight_clusters(run, found) if self.tight else None
        with run.timings.stage("describe"):
            result = replace(describe(prepared, found, tight), gap=gap)
        result.run.update(record)
        return result, {
            "k": (self.k or 0) if found is None else len(found.profiles),
            "method": self.method,
            "keep_unchanged": self.keep_unchanged,
            "tight": self.tight,
            "max_k": max_k,
            "references": self.references,
            "init": self.settings.init,
            "n_init": self.settings.n_init,
            "errors": prepared.conditions.kind,
        }

    def _tight_clusters(self, run: Run, found: Partition | None) -> TightClusters:
        """Of the genes that have a broad cluster."""
        means, replicated = run.prepared.conditions.means, run.prepared.conditions.kind != "equal"
        with run.timings.stage("tight"):
            placed = means if found is None else means[found.genes.label >= 0]
            return find_tight_clusters(run.backend, placed, run.seed, replicated=replicated)

    def _broad_clusters(
        self, run: Run, max_k: int, record: ClusterRecord
    ) -> tuple[Partition, pd.DataFrame | None]:
        gap, count, stage = None, self.k, run.timings.stage
        if count is None:
            with stage("gap"), run.backend.own_threads_only():
                curve = self._gap_curve(run, max_k)
            count, verdict, explanation = choose_k(curve.gap, curve.standard_error)
            record["choice_of_k"] = {
                "k": count,
                "verdict": verdict,
                "explanation": explanation,
                "references": curve.references,
            }
            gap = _gap_table(curve)
        run.notes.extend(run.workers.notes("fits for the gap statistic"))

        with stage("search"):
            observed, record["misfit"] = self._observe(run, count)
            found = partition(observed, count, self.settings, run.seed, positive=self.positive)
        if found.n_filled < count:
            run.notes.append(f"The genes' shapes fill only {counted(found.n_filled, 'cluster')}.")
        if not found.settled:
            run.notes.append(f"The total distance was still falling after {found.steps} steps.")
        record["total_distance"] = float(np.nansum(found.genes.distance))
        return found, gap

    def _gap_curve(self, run: Run, max_k: int) -> GapCurve:
        observed, _ = self._observe(run, max_k)
        return gap_curve(
            run.workers,
            observed,
            max_k,
            self.references,
            run.seed,
            positive=self.positive,
            progress=run.progress,
        )

    def _observe(self, run: Run, k: int) -> tuple[Observations, float]:
        """The data to fit, with estimated errors widened by the misfit of a first, rough fit."""
        means, errors = run.prepared.conditions.means, run.prepared.conditions.errors
        observed = Observations(run.backend, means, errors)
        if not run.prepared.conditions.are_estimated:
            return observed, 0.0
        pilot = partition(observed, k, _PILOT, run.seed, positive=self.positive)
        misfit = estimate_misfit(pilot.genes)
        return Observations(run.backend, means, widen(means, errors, misfit)), misfit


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
