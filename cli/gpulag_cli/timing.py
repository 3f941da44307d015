"""`gpulag timing`."""

from typing import Annotated

from typer import Option

import gpulag
from gpulag_cli import options
from gpulag_cli.analysis import Job


@options.with_groups
def timing(
    job: Job,
    roles: options.Roles,
    fdr: Annotated[float, Option(help="The false discovery rate among the timed genes.")] = 0.05,
    period: options.Period = None,
    reference: options.Reference = None,
) -> None:
    """Find whether, when and how much each gene responds."""
    job.run(
        gpulag.time_genes,
        over_time=True,
        aligned=False,
        fdr=fdr,
        period=period,
        reference=reference,
        **vars(roles),
    )
