"""`gpulag cluster`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

import gpulag
from gpulag_cli import options
from gpulag_cli.analysis import Analysis
from gpulag_cli.messages import short_errors


def cluster(
    context: typer.Context,
    data: options.Data,
    out: options.Out,
    design: options.Design = None,
    by: options.By = None,
    time: options.Time = "time",
    time_label: options.TimeLabel = None,
    k: Annotated[
        int | None,
        Option("-k", "--clusters", help="The number of clusters.  [default: by the gap statistic]"),
    ] = None,
    max_k: Annotated[int, Option(help="The largest k that the gap statistic tries.")] = 20,
    references: Annotated[int, Option(help="Shuffled data sets for the gap statistic.")] = 10,
    method: Annotated[
        str,
        Option(help="icore keeps opposite profiles apart; core joins them.", metavar="icore|core"),
    ] = "icore",
    errors: Annotated[
        Path | None,
        Option(
            help="A table of your own standard errors.  [default: from the replicates]",
            metavar="FILE",
            readable=False,
        ),
    ] = None,
    adjust: Annotated[
        list[str] | None,
        Option(
            help="A sheet column whose effect to remove, such as batch; repeatable.",
            metavar="COLUMN",
        ),
    ] = None,
    init: Annotated[
        str, Option(help="random is the paper's way to start.", metavar="k-means++|random")
    ] = "k-means++",
    n_init: Annotated[int, Option(help="Starts, of which the best is kept.")] = 10,
    seed: options.Seed = 0,
    transform: options.Transform = "auto",
    min_expression: options.MinExpression = None,
    gene_sets: options.GeneSets = None,
    backend: options.Backend = options.BackendName.auto,
    threads: options.Threads = None,
    scheduler: options.Scheduler = None,
    no_report: options.NoReport = False,
    force: options.Force = False,
    quiet: options.Quiet = False,
) -> None:
    """Cluster genes by shape, weighing each value by its replicates' error (iCORE)."""
    analysis = Analysis(context, out, force, quiet)
    with short_errors(context), analysis.connect(scheduler) as client:
        result = gpulag.cluster(
            analysis.read(data, design, by, time, time_label),
            k,
            method=method.lower(),
            errors=errors,
            adjust=adjust or (),
            max_k=max_k,
            references=references,
            init=init,
            n_init=n_init,
            seed=seed,
            transform=transform,
            min_expression=min_expression,
            gene_sets=gene_sets,
            backend=backend.value,
            threads=threads,
            scheduler=client,
            progress=analysis.shows_progress,
        )
        analysis.finish(result, report=not no_report)
