"""`gpulag simulate`."""

from typing import Annotated

import typer
from typer import Option

import gpulag
from gpulag.storage.folder import check_destination
from gpulag_cli import options
from gpulag_cli.messages import short_errors


def simulate(
    context: typer.Context,
    out: options.Out,
    genes: Annotated[int, Option(help="Genes in the cube.")] = 1000,
    samples: Annotated[int, Option(help="Samples in the cube.")] = 8,
    times: Annotated[int, Option(help="Time points in the cube.")] = 12,
    clusters: Annotated[int, Option(help="Clusters to plant.")] = 3,
    cluster_genes: Annotated[int, Option(help="Genes in each cluster.")] = 40,
    cluster_samples: Annotated[int, Option(help="Samples in each cluster.")] = 5,
    cluster_times: Annotated[int, Option(help="The length of each cluster.")] = 5,
    max_lag: Annotated[int, Option(help="The longest lag, in steps.")] = 3,
    noise: Annotated[
        float, Option(help="The noise's standard deviation over the pattern's.")
    ] = 0.0,
    seed: options.Seed = 0,
    npz: Annotated[bool, Option("--npz", help="Write cube.npz, not a table and a sheet.")] = False,
    force: options.Force = False,
) -> None:
    """Write data with planted clusters, and the truth about them."""
    with short_errors(context):
        check_destination(out, "simulate", force=force)
        simulation = gpulag.simulate(
            genes=genes,
            samples=samples,
            times=times,
            clusters=clusters,
            cluster_genes=cluster_genes,
            cluster_samples=cluster_samples,
            cluster_times=cluster_times,
            max_lag=max_lag,
            noise=noise,
            seed=seed,
        )
        simulation.save(out, npz=npz, force=force)
    data = "cube.npz" if npz else "expression.tsv and design.tsv"
    typer.echo(f"Wrote {data} to {out}, with the truth in clusters.tsv and members.tsv.", err=True)
    typer.echo(f"Planted: {simulation.truth.summary()}")
