"""`gpulag.time_genes`."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Unpack

import numpy as np
import pandas as pd

from gpulag.cube import Cube
from gpulag.errors import InputError, ParameterError
from gpulag.limits import require_at_most
from gpulag.parameters import rate, real_number
from gpulag.pipeline.analysis import Analysis, Cost, Run
from gpulag.pipeline.options import Options, SharedOptions
from gpulag.pipeline.run import run_analysis
from gpulag.preparation.clock import Clock, read_clock, usual_step
from gpulag.preparation.prepare import Prepared
from gpulag.preparation.roles import RoleRequest, require_sample
from gpulag.reading.files import as_cube
from gpulag.results.timing import Timing, TimingRecord
from gpulag.stats.linear_model import LinearModel
from gpulag.timing.courses import time_courses
from gpulag.timing.description import changes_table, timing_table
from gpulag.timing.rhythms import harmonic_terms, time_rhythms
from gpulag.timing.series import FEWEST_TIMES, Findings, Series
from gpulag.wording import counted, listed
from gpulag_backends import Array

MOST_TIMES = 500
_BYTES_PER_VALUE, _BYTES_PER_CONDITION = 60, 150
_STEPS_PER_CONDITION = 8000


def time_genes(
    cube: Cube | Array,
    *,
    fdr: float = 0.05,
    period: float | None = None,
    reference: str | None = None,
    control: str | None = None,
    subject: str | None = None,
    adjust: str | Sequence[str] = (),
    covariate: str | Sequence[str] = (),
    **options: Unpack[SharedOptions],
) -> Timing:
    """Find whether, when and how much each gene responds in each sample.

    Args:
        cube: From `read_cube`, or an array `[gene, sample, time]` of log2 values.
        fdr: The false discovery rate at which a gene counts as changing, and so is timed.
        period: Look for rhythms of this length, in the unit of the times. Times labelled ZT or CT
            imply 24 if they cover most of a day, and the days agree. 0 means no period.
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
        A `Timing` with the tables `timing` (each gene in each sample) and `changes` (at each time
        too), and the record `run`.

    Raises:
        ParameterError: An option is out of range, or names no sample.
        InputError: No sample has three times, or a factor is confounded with the conditions.
        BackendError: "cupy" was asked for and no GPU works.
    """
    analysis = TimeGenes(
        rate("fdr", fdr),
        None if period is None else real_number("period", period),
        None if reference is None else str(reference),
        RoleRequest.of(control, subject, adjust, covariate),
    )
    shared = Options.of(options)
    return run_analysis(analysis, as_cube(cube, aligned=False), shared)


@dataclass(frozen=True)
class TimeGenes(Analysis[Timing]):
    fdr: float
    period: float | None
    reference: str | None
    roles: RoleRequest

    command = "timing"

    def cost(self, cube: Cube) -> Cost:
        if (n_times := len(cube.times)) < FEWEST_TIMES:
            hints = [note for note in cube.notes if "`time`" in note]
            problem = f"timing needs three times, but the data has {counted(n_times, 'time')}."
            raise InputError(" ".join([problem, *hints]))
        require_at_most("timing", n_times, MOST_TIMES, "time points")
        require_sample(cube, "reference", self.reference)
        cells = len(cube.genes) * len(cube.conditions)
        n_bytes = _BYTES_PER_VALUE * cube.columns.size + _BYTES_PER_CONDITION * cells
        return Cost(n_bytes, _STEPS_PER_CONDITION * cells)

    def admit(self, prepared: Prepared) -> Prepared:
        if not len(prepared.rows):
            raise InputError("no gene is expressed and changes over time, so none can be timed")
        return prepared

    def search(self, run: Run) -> tuple[Timing, dict[str, Any]]:
        prepared, cube = run.prepared, run.prepared.measured.cube
        clock = read_clock(cube, self.period, run.notes)
        series = _series(prepared, clock, run.notes)
        reference = self._reference(series)
        with run.timings.stage("search"), run.backend.own_threads_only():
            findings, noise = self._find(run, clock, series, reference)
        with run.timings.stage("describe"):
            keys = pd.Series(cube.genes, dtype=str), prepared.rows, series, findings
            result = Timing(timing_table(*keys), changes_table(*keys))
        others = [at for at in range(len(cube.samples)) if at != prepared.design.control]
        result.run.update(
            TimingRecord(
                time_unit=clock.unit, time_values=clock.times[others].tolist(), noise=noise
            )
        )
        return result, {"fdr": self.fdr, "period": clock.period, "reference": reference.name}

    def _find(
        self, run: Run, clock: Clock, series: list[Series], reference: Series
    ) -> tuple[list[Findings], str]:
        """The findings in each series, and what their errors rest on."""
        prepared, design = run.prepared, run.prepared.design
        values = prepared.measured.cube.columns[prepared.rows]
        fit = partial(LinearModel.of, run.backend, values, design, prepared.weights)
        model = fit()
        if clock.period is None:
            if not model.has_errors:
                run.notes.append(
                    "Without replicates, noise is judged from smoothness: it is what no smooth "
                    "curve explains. A change at a single time cannot be told from noise."
                )
            findings = time_courses(model, series, reference, self.fdr, run.seed)
            return list(findings), "replicates" if model.has_errors else "smoothness"
        if 2 * (np.ptp(clock.times) + usual_step(clock.times)) < clock.period:
            raise ParameterError(
                f"`period` is {clock.period:g}, but the times span only {np.ptp(clock.times):g}. "
                "A rhythm needs at least half a cycle."
            )
        if not (waves := fit(harmonic_terms(design, clock, clock.period))).has_errors:
            raise InputError(
                "a rhythm fits these values exactly, which leaves nothing to judge the noise by. "
                "It needs replicates, or at least four times."
            )
        return list(
            time_rhythms(waves, model, series, reference, clock.period, self.fdr)
        ), "residuals"

    def _reference(self, series: list[Series]) -> Series:
        named = {each.name: each for each in series}
        if self.reference is not None and self.reference not in named:
            raise ParameterError(
                f"`reference` is {self.reference!r}, but the samples that are timed are "
                f"{listed(named, most=12)}"
            )
        return series[0] if self.reference is None else named[self.reference]


def _series(prepared: Prepared, clock: Clock, notes: list[str]) -> list[Series]:
    """Each sample but the control, at the times at which both have values."""
    design, cube = prepared.design, prepared.measured.cube
    has_values = np.zeros(clock.times.shape, dtype=bool)
    has_values.flat[cube.slots[~np.isnan(cube.columns).all(axis=0)]] = True
    if design.control is not None:
        has_values &= has_values[design.control]
    series = [
        Series(name, at, np.flatnonzero(has_values[at]), clock.times[at, has_values[at]])
        for at, name in enumerate(cube.samples)
        if at != design.control
    ]
    short = [each.name for each in series if len(each.steps) < FEWEST_TIMES]
    if len(short) == len(series):
        shared = " in common with the control" * (design.control is not None)
        raise InputError(f"timing needs three times, but no sample has so many{shared}")
    if short:
        notes.append(f"Warning: left out the samples {listed(short)}, with under three times.")
    series = [each for each in series if each.name not in short]
    if late := [each.name for each in series if each.steps[0]]:
        notes.append(
            f"Warning: the samples {listed(late)} lack the time {cube.times[0]}, so their changes "
            "are from their own first time. If they share a start with another sample, list its "
            "libraries for each of them in the sheet."
        )
    last = max(each.steps[-1] for each in series)
    if early := [each.name for each in series if each.steps[-1] < last]:
        notes.append(
            f"Warning: the samples {listed(early)} end before the time {cube.times[last]}, so a "
            "slow response has an earlier half-time there. Compare samples by `delay`, which "
            "allows for that."
        )
    return series
