"""`gpulag modules`."""

from typing import Annotated

from typer import Option

import gpulag
from gpulag_cli import options
from gpulag_cli.analysis import Job


@options.with_groups
def modules(
    job: Job,
    roles: options.Roles,
    fdr: Annotated[float, Option(help="The false discovery rate among a module's genes.")] = 0.05,
    modules: Annotated[
        int | None, Option(help="Cut the hierarchy at so many modules.  [default: from the data]")
    ] = None,
    min_genes: Annotated[int, Option(help="Fewest genes in a module.")] = 10,
    min_samples: Annotated[int | None, Option(help="Fewest samples.  [default: 1]")] = None,
    min_times: Annotated[int, Option(help="Fewest consecutive times.")] = 4,
    sign: Annotated[
        str, Option(help="positive keeps opposite genes apart.", metavar="both|positive")
    ] = "both",
    seeds: Annotated[
        int | None,
        Option(
            help="Windows to try at each start; more find fainter modules.  [default: 750-1500]"
        ),
    ] = None,
    period: options.Period = None,
    reference: options.Reference = None,
) -> None:
    """Find genes that follow one time course, each with its own delay."""
    job.run(
        gpulag.find_modules,
        over_time=True,
        aligned=roles.control is None,
        fdr=fdr,
        modules=modules,
        min_genes=min_genes,
        min_samples=min_samples,
        min_times=min_times,
        sign=sign,
        seeds=seeds,
        period=period,
        reference=reference,
        **vars(roles),
    )
