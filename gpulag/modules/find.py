"""`gpulag.find_modules`."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod
from typing import Any, Unpack

import numpy as np

from gpulag.cube import Cube
from gpulag.errors import InputError, ParameterError
from gpulag.limits import require_at_most
from gpulag.modules import tuning
from gpulag.modules.competition import Module
from gpulag.modules.description import describe
from gpulag.modules.discovery import Discovery
from gpulag.modules.measurements import Measurements
from gpulag.modules.membership import Rules
from gpulag.modules.replicates import Replicates
from gpulag.modules.surrogates import FEWEST_SAMPLES_TO_SHUFFLE
from gpulag.modules.timeline import Timeline
from gpulag.parameters import one_of, optional_count, rate, real_number, whole_number
from gpulag.pipeline.analysis import Analysis, Cost, Run
from gpulag.pipeline.options import Options, SharedOptions
from gpulag.pipeline.run import run_analysis
from gpulag.preparation.prepare import Prepared
from gpulag.preparation.roles import RoleRequest
from gpulag.reading.files import as_cube
from gpulag.results.modules import Modules, ModulesRecord
from gpulag.wording import counted, listed
from gpulag_backends import Array

_STEPS_PER_COMPARISON = 4
_MOST_TIMES = 500
_BYTES_PER_VALUE = 170
# The surrogates of a small cube take as much room as this many genes.
_GENES_OF_SURROGATES = 3000


def find_modules(
    cube: Cube | Array,
    *,
    fdr: float = 0.05,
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
        min_genes, min_samples, min_times: The least size of a module. By default it has two
            samples, or one if the data has fewer than three.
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
        (each module's delay and amplitude in each sample), and the record `run`.

    Raises:
        ParameterError: An option is out of range.
        InputError: The data is not a cube of numbers, or is smaller than a minimum.
        BackendError: "cupy" was asked for and no GPU works.
    """
    analysis = FindModules(
        rate("fdr", fdr),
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
        require_at_most("modules", cube.shape[2], _MOST_TIMES, "time points")
        self._reference(cube)
        n_bytes = _BYTES_PER_VALUE * max(cube.shape[0], _GENES_OF_SURROGATES) * prod(cube.shape[1:])
        return Cost(
            n_bytes,
            _STEPS_PER_COMPARISON * min(self._n_seeds(cube), cube.shape[0]) * prod(cube.shape),
        )

    def admit(self, prepared: Prepared) -> Prepared:
        prepared.cube.require_room(self.min_genes, self.min_samples or 1, self.min_times)
        if len(prepared.rows) < self.min_genes:
            raise InputError(
                f"`min_genes` is {self.min_genes}, but the data has only "
                f"{counted(len(prepared.rows), 'gene')} that are expressed and change over time"
            )
        return prepared

    def search(self, run: Run) -> tuple[Modules, dict[str, Any]]:
        prepared, cube, seeds = run.prepared, run.prepared.cube, self._n_seeds(run.prepared.cube)
        timeline, reference = Timeline.of(cube, self.period, run.notes), self._reference(cube)
        is_shuffled = cube.shape[1] >= FEWEST_SAMPLES_TO_SHUFFLE
        # On a circle, a gene that does the opposite is half a period late.
        sign = "positive" if timeline.period else self.sign
        rules = Rules(
            self.fdr,
            self.min_genes,
            self.min_samples or 1 + is_shuffled,
            self.min_times,
            sign == "positive",
        )
        with run.timings.stage("search"), run.backend.own_threads_only():
            data = Measurements.of(prepared, timeline, np.random.default_rng([run.seed, 0]))
            replicates = Replicates.of(prepared, data)
            modules = Discovery(run.backend, data, replicates, rules, run.seed).run(
                seeds, progress=run.progress
            )
        with run.timings.stage("describe"), run.backend.own_threads_only():
            result = describe(
                modules,
                prepared,
                data,
                reference,
                has_replicates=bool(replicates),
            )
        if repeats := len(data.rows) - data.n_counted:
            run.notes.append(
                f"{counted(repeats, 'row')} with a repeated name can join a module, "
                "but each name counts once as evidence for it."
            )
        result.run.update(
            ModulesRecord(
                genes_searched=len(data.rows),
                surrogates="shuffled" if is_shuffled else "smooth",
                time_unit=timeline.unit,
                time_values=timeline.times.tolist(),
            )
        )
        if replicates:
            result.run.update(self._coverage(modules, replicates))
        return result, {
            "fdr": self.fdr,
            "min_genes": self.min_genes,
            "min_samples": rules.min_samples,
            "min_times": self.min_times,
            "sign": sign,
            "seeds": seeds,
            "period": timeline.period,
            "reference": cube.samples[reference],
        }

    def _coverage(self, modules: list[Module], replicates: Replicates) -> ModulesRecord:
        changing = np.flatnonzero(replicates.q_change <= self.fdr)
        members = np.concatenate([changing[:0], *(each.members.genes for each in modules)])
        return ModulesRecord(
            genes_changing=len(changing),
            genes_changing_in_modules=int(np.isin(changing, members).sum()),
        )

    def _reference(self, cube: Cube) -> int:
        if self.reference is not None and self.reference not in cube.samples:
            raise ParameterError(
                f"`reference` is {self.reference!r}, but the samples that change over time are "
                f"{listed(cube.samples, most=12)}"
            )
        return 0 if self.reference is None else cube.samples.index(self.reference)

    def _n_seeds(self, cube: Cube) -> int:
        return self.seeds or int(
            np.clip(tuning.SEEDS_TIMES_GENES // len(cube.genes), *tuning.SEEDS)
        )
