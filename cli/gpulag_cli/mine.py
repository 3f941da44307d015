"""`gpulag mine`."""

from typing import Annotated

import typer
from typer import Option

import gpulag
from gpulag.lagminer.rules.thresholds import MAX_CLUSTERS, Thresholds
from gpulag_cli import options
from gpulag_cli.analysis import Analysis
from gpulag_cli.messages import short_errors


def mine(
    context: typer.Context,
    data: options.Data,
    out: options.Out,
    design: options.Design = None,
    by: options.By = None,
    time: options.Time = "time",
    time_label: options.TimeLabel = None,
    min_genes: Annotated[int, Option(help="Fewest genes in a cluster.")] = Thresholds.min_genes,
    min_samples: Annotated[int, Option(help="Fewest samples.")] = Thresholds.min_samples,
    min_times: Annotated[int, Option(help="Fewest consecutive times.")] = Thresholds.min_times,
    epsilon: Annotated[
        float, Option(help="Largest S2Score, from 0 (perfect scaling and shifting) to 1.")
    ] = Thresholds.epsilon,
    gamma: Annotated[
        float, Option(help="Least relative difference between any two samples.")
    ] = Thresholds.gamma,
    min_diff: Annotated[
        float, Option(help="Least absolute difference between any two samples; suits log data.")
    ] = Thresholds.min_diff,
    all: Annotated[
        bool, Option("--all", help="List every optimal cluster, near-copies included.")
    ] = False,
    max_clusters: Annotated[
        int, Option(help="With --all, stop with an error past this many.")
    ] = MAX_CLUSTERS,
    permutations: Annotated[int, Option(help="Shuffled cubes for each cluster's p-value.")] = 0,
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
    """Find exact time-lagged gene x sample x time clusters (LagMiner)."""
    analysis = Analysis(context, out, force, quiet)
    with short_errors(context), analysis.connect(scheduler) as client:
        limits = Thresholds(min_genes, min_samples, min_times, epsilon, gamma, min_diff)
        result = gpulag.mine(
            analysis.read(data, design, by, time, time_label),
            **vars(limits),
            all=all,
            max_clusters=max_clusters,
            permutations=permutations,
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
