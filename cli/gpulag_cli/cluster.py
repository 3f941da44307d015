"""`gpulag cluster`."""

from typing import Annotated

from typer import Option

import gpulag
from gpulag_cli import options
from gpulag_cli.analysis import Job


@options.with_groups
def cluster(
    job: Job,
    roles: options.Roles,
    k: Annotated[
        int | None,
        Option("-k", "--clusters", help="The number of clusters.  [default: by the gap statistic]"),
    ] = None,
    keep_unchanged: Annotated[
        bool, Option("--keep-unchanged", help="Also cluster the genes that show no change.")
    ] = False,
    no_tight: Annotated[
        bool, Option("--no-tight", help="Find only the broad clusters, and no tight ones.")
    ] = False,
    max_k: Annotated[int, Option(help="The largest k that the gap statistic tries.")] = 20,
    references: Annotated[int, Option(help="Shuffled data sets for the gap statistic.")] = 10,
    method: Annotated[
        str,
        Option(help="icore keeps opposite profiles apart; core joins them.", metavar="icore|core"),
    ] = "icore",
    errors: options.Errors = None,
    init: Annotated[
        str, Option(help="random is the paper's way to start.", metavar="k-means++|random")
    ] = "k-means++",
    n_init: Annotated[int, Option(help="Starts, of which the best is kept.")] = 10,
    scheduler: options.Scheduler = None,
) -> None:
    """Group the genes that change into broad and tight clusters."""
    job.run(
        gpulag.cluster,
        over_time=False,
        aligned=False,
        k=k,
        method=method.lower(),
        errors=errors,
        **vars(roles),
        keep_unchanged=keep_unchanged,
        tight=not no_tight,
        max_k=max_k,
        references=references,
        init=init,
        n_init=n_init,
        scheduler=scheduler,
    )
