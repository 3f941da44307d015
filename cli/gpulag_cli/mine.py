"""`gpulag mine`."""

from typing import Annotated

from typer import Option

import gpulag
from gpulag.lagminer.rules.thresholds import MAX_CLUSTERS, Thresholds
from gpulag_cli import options
from gpulag_cli.analysis import Job


@options.with_groups
def mine(
    job: Job,
    min_genes: Annotated[int, Option(help="Fewest genes in a cluster.")] = Thresholds.min_genes,
    min_samples: Annotated[int, Option(help="Fewest samples.")] = Thresholds.min_samples,
    min_times: Annotated[int, Option(help="Fewest consecutive times.")] = Thresholds.min_times,
    epsilon: Annotated[
        float, Option(help="Largest S2Score, from 0 (perfect scaling and shifting) to 1.")
    ] = Thresholds.epsilon,
    gamma: Annotated[
        float | None,
        Option(help="Least relative difference between samples.  [default: 0.1; 0 for logs]"),
    ] = None,
    min_diff: Annotated[
        float | None,
        Option(help="Least absolute difference between samples.  [default: 0; 0.1375 for logs]"),
    ] = None,
    all: Annotated[
        bool, Option("--all", help="List every optimal cluster, near-copies included.")
    ] = False,
    max_clusters: Annotated[
        int, Option(help="With --all, stop with an error past this many.")
    ] = MAX_CLUSTERS,
    permutations: Annotated[int, Option(help="Shuffled cubes for each cluster's p-value.")] = 0,
    scheduler: options.Scheduler = None,
) -> None:
    """Find exact time-lagged gene x sample x time clusters (LagMiner)."""
    job.run(
        gpulag.mine,
        over_time=True,
        aligned=True,
        min_genes=min_genes,
        min_samples=min_samples,
        min_times=min_times,
        epsilon=epsilon,
        gamma=gamma,
        min_diff=min_diff,
        all=all,
        max_clusters=max_clusters,
        permutations=permutations,
        scheduler=scheduler,
    )
