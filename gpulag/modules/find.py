"""`gpulag.find_modules`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import prod
from typing import Any, Unpack

import numpy as np

from gpulag.cube import Cube
from gpulag.errors import InputError, ParameterError
from gpulag.limits import require_at_most
from gpulag.modules.description.measured import Table
from gpulag.modules.description.tables import tables_of
from gpulag.modules.model.module import Rules
from gpulag.modules.search import Search
from gpulag.parameters import one_of, optional_count, rate, real_number, whole_number
from gpulag.pipeline.analysis import Analysis, Cost, Run, Timings
from gpulag.pipeline.options import Options, SharedOptions
from gpulag.pipeline.run import run_analysis
from gpulag.preparation.clock import read_clock
from gpulag.preparation.prepare import Prepared
from gpulag.preparation.roles import RoleRequest
from gpulag.reading.files import as_cube
from gpulag.results.modules import Modules, ModulesRecord
from gpulag.results.timing import Timing
from gpulag.stats.fdr import benjamini_hochberg
from gpulag.timing.time_genes import MOST_TIMES, TimeGenes
from gpulag.wording import counted, listed
from gpulag_backends import Array

SEEDS = 750, 1500
"""At each start, in a table of 13,000 genes or more, and in one of half as many or fewer."""


def find_modules(
    cube: Cube | Array,
    *,
    fdr: float = 0.05,
    modules: int | None = None,
    min_genes: int = 10,
    min_samples: int | None = None,
    min_times: int = 4,
    sign: str = "both",
    seeds: int | None = None,
    period: float | None = None,
    reference: str | None = None,
    control: str | None = None,
    subject: str | None = None,
    adjust: str | Sequence[str] = (),
    covariate: str | Sequence[str] = (),
    **options: Unpack[SharedOptions],
) -> Modules:
    """Find genes that follow one pattern in some samples, each with its own delay, scale and sign.

    Args:
        cube: From `read_cube`, or a NumPy or CuPy array `[gene, sample, time]`. It is not changed.
        fdr: The false discovery rate among each module's members.
        modules: Cut the hierarchy at so many modules. By default the data decides.
        min_genes, min_samples, min_times: The least size of a module. By default one sample is
            enough.
        sign: "both", or "positive" to keep genes with opposite courses in separate modules.
        seeds: How many windows to try at each start, by default 1,500, and fewer in a large
            table. More find smaller and noisier modules.
        period: Time is a circle of this length, in the unit of the times, and delays are phases.
            Times labelled ZT or CT imply 24 if they cover most of a day, and the days agree.
            0 means no period.
        reference: The sample that the others are compared with, by default the first.
        control: A sample to subtract from each of the others, at the same time.
        subject: The sheet's column of individuals, or "none". By default, one headed subject,
            donor, patient, individual, animal or mouse.
        adjust: Columns of the sheet whose effects to remove. One headed batch is by default,
            unless this is "none".
        covariate: Columns of numbers whose linear effects to remove.
        options: Those of every analysis: `transform`, `zeros_missing`, `centre`, `log`,
            `min_expression`, `genes`, `gene_sets`, `seed`, `backend`, `threads` and `progress`.

    Returns:
        A `Result` with the tables `clusters`, `members`, `profiles` (the templates) and `samples`
        (each module's delay and amplitude in each sample), those of `time_genes`, and the record
        `run`.

    Raises:
        ParameterError: An option is out of range.
        InputError: The data is not a cube of numbers, or is smaller than a minimum.
        BackendError: "cupy" was asked for and no GPU works.
    """
    analysis = FindModules(
        rate("fdr", fdr),
        optional_count("modules", modules),
        whole_number("min_genes", min_genes, least=3),
        optional_count("min_samples", min_samples),
        whole_number("min_times", min_times, least=3),
        one_of("sign", sign, ("both", "positive")),
        optional_count("seeds", seeds),
        None if period is None else real_number("period", period),
        None if reference is None else str(reference),
        RoleRequest.of(control, subject, adjust, covariate),
    )
    shared = Options.of(options)
    return run_analysis(analysis, as_cube(cube), shared)


@dataclass(frozen=True)
class FindModules(Analysis[Modules]):
    fdr: float
    modules: int | None
    min_genes: int
    min_samples: int | None
    min_times: int
    sign: str
    seeds: int | None
    period: float | None
    reference: str | None
    roles: RoleRequest

    command = "modules"

    def cost(self, cube: Cube) -> Cost:
        cube.require_room(self.min_genes, self.min_samples or 1, self.min_times)
        require_at_most("modules", cube.shape[2], MOST_TIMES, "time points")
        if (self.modules or 0) > 100:
            raise ParameterError("`modules` can be at most 100. For finer groups, use `cluster`.")
        self._reference(cube)
        n_values, seeds = prod(cube.shape), min(self._n_seeds(cube), cube.shape[0])
        return Cost(170 * n_values, 4 * seeds * n_values)

    def admit(self, prepared: Prepared) -> Prepared:
        prepared.cube.require_room(self.min_genes, self.min_samples or 1, self.min_times)
        if len(prepared.rows) < self.min_genes:
            raise InputError(
                f"`min_genes` is {self.min_genes}, but the data has only "
                f"{counted(len(prepared.rows), 'gene')} that are expressed and change over time"
            )
        return prepared

    def search(self, run: Run) -> tuple[Modules, dict[str, Any]]:
        cube, reference = run.prepared.cube, self._reference(run.prepared.cube)
        table = Table.of(run.prepared, read_clock(cube, self.period, []))
        with run.timings.stage("timing"):
            analysis = TimeGenes(self.fdr, self.period, self.reference, self.roles)
            timed, _ = analysis.search(replace(run, timings=Timings()))
        # On a circle, a gene that does the opposite is half a period late.
        positive = self.sign == "positive" or bool(table.clock.period)
        rules = Rules(
            self.fdr,
            self.min_genes,
            self.min_samples or 1,
            self.min_times,
            positive,
            table.has_replicates,
        )
        genes = _changing(table, timed, self.fdr)
        with run.timings.stage("search"), run.backend.own_threads_only():
            search = Search(run, table, genes, rules, self._n_seeds(cube), self.modules)
            findings, is_continuum = search.findings()
        with run.timings.stage("describe"), run.backend.own_threads_only():
            result = tables_of(run.backend, findings, timed, cube, reference)
        if repeats := len(genes) - len(
            {cube.genes[row] or row for row in run.prepared.rows[genes]}
        ):
            run.notes.append(
                f"{counted(repeats, 'row')} with a repeated name can join a module, "
                "but each name counts once as evidence for it."
            )
        if self.modules and len(findings) < self.modules:
            run.notes.append(
                f"Warning: `modules` is {self.modules}, but only {len(findings)} of them have "
                "enough genes, and are more than the noise of libraries."
            )
        result.run.update(
            ModulesRecord(
                genes_searched=len(table.means),
                is_continuum=is_continuum and len(findings) > 1,
                noise=timed.run["noise"],
                time_unit=table.clock.unit,
                time_values=table.clock.times.tolist(),
            )
        )
        if table.has_replicates:
            held = int(np.isin(run.prepared.rows[genes], result.members.row).sum())
            result.run.update(
                ModulesRecord(genes_changing=len(genes), genes_changing_in_modules=held)
            )
        return result, {
            "fdr": self.fdr,
            "modules": self.modules,
            "min_genes": self.min_genes,
            "min_samples": rules.min_samples,
            "min_times": self.min_times,
            "sign": "positive" if positive else "both",
            "seeds": self._n_seeds(cube),
            "period": table.clock.period,
            "reference": cube.samples[reference],
        }

    def _reference(self, cube: Cube) -> int:
        if self.reference is not None and self.reference not in cube.samples:
            raise ParameterError(
                f"`reference` is {self.reference!r}, but the samples that change over time are "
                f"{listed(cube.samples, most=12)}"
            )
        return 0 if self.reference is None else cube.samples.index(self.reference)

    def _n_seeds(self, cube: Cube) -> int:
        return self.seeds or int(np.clip(1e7 // len(cube.genes), *SEEDS))


def _changing(table: Table, timed: Timing, fdr: float) -> Array:
    """The genes to search. With replicates, they must change over time or have a rhythm."""
    prepared = table.prepared
    if not table.has_replicates or prepared.model is None:
        return np.arange(len(table.means))
    p_values = prepared.model.test_against(prepared.design.without("change"))
    changes = benjamini_hochberg(p_values) <= fdr
    if table.clock.period:
        changes |= np.isin(prepared.rows, timed.timing.row[timed.timing.q_rhythm <= fdr])
    return np.flatnonzero(changes)
