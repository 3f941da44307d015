"""`gpulag modules`."""

from typing import Annotated

import typer
from typer import Option

import gpulag
from gpulag_cli import options
from gpulag_cli.analysis import Analysis
from gpulag_cli.messages import short_errors


def modules(
    context: typer.Context,
    data: options.Data,
    out: options.Out,
    design: options.Design = None,
    by: options.By = None,
    time: options.Time = "time",
    time_label: options.TimeLabel = None,
    fdr: Annotated[float, Option(help="The false discovery rate among a module's genes.")] = 0.05,
    min_genes: Annotated[int, Option(help="Fewest genes in a module.")] = 10,
    min_samples: Annotated[
        int | None, Option(help="Fewest samples.  [default: 2, or 1 if there are under three]")
    ] = None,
    min_times: Annotated[int, Option(help="Fewest consecutive times.")] = 4,
    sign: Annotated[
        str, Option(help="positive keeps repressed genes apart.", metavar="both|positive")
    ] = "both",
    seeds: Annotated[
        int | None,
        Option(
            help="Windows to try at each start; more find fainter modules.  [default: 1500-3000]"
        ),
    ] = None,
    seed: options.Seed = 0,
    transform: options.Transform = "auto",
    min_expression: options.MinExpression = None,
    gene_sets: options.GeneSets = None,
    backend: options.Backend = options.BackendName.auto,
    threads: options.Threads = None,
    no_report: options.NoReport = False,
    force: options.Force = False,
    quiet: options.Quiet = False,
) -> None:
    """Find time-lagged modules that survive noise, with no threshold to guess."""
    analysis = Analysis(context, out, force, quiet)
    with short_errors(context):
        result = gpulag.find_modules(
            analysis.read(data, design, by, time, time_label),
            fdr=fdr,
            min_genes=min_genes,
            min_samples=min_samples,
            min_times=min_times,
            sign=sign,
            seeds=seeds,
            seed=seed,
            transform=transform,
            min_expression=min_expression,
            gene_sets=gene_sets,
            backend=backend.value,
            threads=threads,
            progress=analysis.shows_progress,
        )
        analysis.finish(result, report=not no_report)
