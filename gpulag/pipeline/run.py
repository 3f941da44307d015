"""The steps of every run: limits, back end, preparation, search, enrichment and the record."""

from dataclasses import replace
from hashlib import sha256
from os import PathLike
from typing import Any

import numpy as np

from gpulag import __version__
from gpulag.cube import Cube
from gpulag.limits import require_memory
from gpulag.pipeline.analysis import Analysis, Found, Run, Timings
from gpulag.pipeline.dask_cluster import Scheduler
from gpulag.pipeline.devices import backend_for, run_on
from gpulag.pipeline.enrichment import Enrichment
from gpulag.pipeline.options import Options
from gpulag.pipeline.python_call import python_call
from gpulag.pipeline.workers import Workers
from gpulag.preparation.genes import describe_reasons
from gpulag.preparation.prepare import NEEDS, prepare
from gpulag.preparation.steps import Steps
from gpulag.reading.decoding import load_file
from gpulag.reading.gene_list import read_gene_list
from gpulag.results.record import RunRecord
from gpulag_backends import Backend, NumpyBackend


def run_analysis(
    analysis: Analysis[Found], cube: Cube, options: Options, scheduler: Scheduler = None
) -> Found:
    cost, needs = analysis.cost(cube), NEEDS[analysis.command]
    require_memory(f"{analysis.command} on this data", cost.n_bytes, "genes, samples or times")
    chosen = backend_for(analysis.command, options.backend, work=cost.work, threads=options.threads)
    inputs = inputs_of(cube)
    timings = Timings(cube.source.get("timings", {}))

    with timings.stage("prepare"), chosen.own_threads_only():
        expressed = prepare(
            cube,
            options.steps,
            needs,
            genes=listed_genes(options, inputs),
            roles=analysis.roles if needs.design else None,
            given_errors=analysis.given_errors(cube, inputs),
            host=NumpyBackend.open(options.threads),
        )
        prepared = analysis.admit(expressed)
    notes = cube.relevant_notes(over_time=needs.over_time) + prepared.notes
    if needs.over_time:  # other results have a row, with its reason, for every gene
        notes += describe_reasons(prepared.reasons)

    # Before the search, so that sets with the wrong IDs waste no time.
    enrichment = None
    if options.gene_sets is not None:
        background = (cube.genes[row] for row in expressed.rows)
        enrichment = Enrichment.of(options.gene_sets, background, inputs)
        notes.append(enrichment.note)

    with Workers.open(scheduler, options.backend, analysis.command) as workers:

        def attempt(backend: Backend) -> tuple[Run, Found, dict[str, Any]]:
            run = Run(prepared, backend, workers, options.seed, options.progress, timings, [*notes])
            return run, *analysis.search(run)

        run, found, parameters = run_on(chosen, attempt)
    if run.backend.note:
        run.notes.append(run.backend.note)

    if needs.design:
        parameters |= prepared.measured.roles.parameters
    record = _record(analysis.command, run, parameters, inputs)
    record["python_call"] = python_call(analysis, cube, options, parameters)
    found = replace(found, run=record | found.run).with_values(prepared)
    if enrichment is not None:  # after the record, whose `fdr` says which genes respond
        with timings.stage("enrichment"):
            found = found.with_enrichment(enrichment.test)
        found.run["timings"] = dict(timings)
    found = found.with_activity(prepared)
    return found if cube.annotations is None else found.with_annotations(cube.annotations)


def listed_genes(options: Options, inputs: list[dict[str, str]]) -> list[str] | None:
    if isinstance(options.genes, str | PathLike):
        return read_gene_list(*load_file(options.genes, inputs))
    return None if options.genes is None else list(map(str, options.genes))


def inputs_of(cube: Cube) -> list[Any]:
    """The name and checksum of each file that it was read from or, if none, of its values."""
    if inputs := cube.source.get("inputs"):
        return list(inputs)
    return [
        {"name": "array", "sha256": sha256(np.ascontiguousarray(cube.columns).data).hexdigest()}
    ]


def _record(command: str, run: Run, own: dict[str, Any], inputs: list[Any]) -> RunRecord:
    cube, backend = run.prepared.measured.cube, run.backend
    samples = [each for each in cube.samples if each != run.prepared.measured.roles.control]
    shared = {"seed": run.seed} | as_parameters(run.prepared.steps) | cube.source.get("options", {})
    return RunRecord(
        version=__version__,
        command=command,
        parameters=own | shared | {"threads": backend.threads},
        preparation=run.prepared.steps,
        backend=backend.name,
        backend_reason=backend.reason,
        hardware=backend.hardware,
        inputs=inputs,
        shape=[len(cube.genes), len(samples), len(cube.times)],
        samples=samples,
        times=list(cube.times),
        library_weights=run.prepared.measured.weights is not None,
        notes=run.notes,
        timings=dict(run.timings),
    )


def as_parameters(steps: Steps) -> dict[str, Any]:
    """The options that ask for these very steps."""
    return {
        "transform": "counts" if steps["depth"] else "log2" if steps["log"] else "none",
        "zeros_missing": steps["zeros_missing"],
        "centre": steps["centre"],
        "median_centred": steps["centre"],
        "log": steps["log"],
        "min_expression": steps["min_expression"],
    }
