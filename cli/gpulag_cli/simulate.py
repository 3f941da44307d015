"""`gpulag simulate`."""

import inspect
from enum import StrEnum
from typing import Annotated, Any

import typer
from typer import Option

import gpulag
from gpulag.results.folder import check_destination
from gpulag_cli import options
from gpulag_cli.messages import short_errors


class Model(StrEnum):
    mine = "mine"
    modules = "modules"
    cluster = "cluster"


_FOR_MODULES = {"pattern": "random", "noise": 0.5}
_OWN_OPTIONS = ("out", "model", "npz", "force")


def _option(meaning: str, default: object) -> Any:
    return Option(help=f"{meaning}  [default: {default}]")


def simulate(
    context: typer.Context,
    out: options.Out,
    model: Annotated[Model, Option(help="The command whose model to follow.")] = Model.mine,
    genes: Annotated[int, Option(help="Genes in the data.")] = 1000,
    samples: Annotated[int, Option(help="Samples, or conditions for cluster.")] = 8,
    clusters: Annotated[int, Option(help="Clusters to plant.")] = 3,
    noise: Annotated[
        float | None,
        _option("The noise's standard deviation over the pattern's.", "0 for mine, else 0.5"),
    ] = None,
    times: Annotated[int | None, _option("Lagged: time points.", 12)] = None,
    cluster_genes: Annotated[int | None, _option("Lagged: genes in each cluster.", 40)] = None,
    cluster_samples: Annotated[int | None, _option("Lagged: samples in each cluster.", 5)] = None,
    cluster_times: Annotated[int | None, _option("Lagged: the length of each cluster.", 5)] = None,
    max_lag: Annotated[int | None, _option("Lagged: the longest lag, in steps.", 3)] = None,
    pattern: Annotated[
        str | None, _option("Lagged: exact, random or smooth.", "exact for mine, else random")
    ] = None,
    autocorrelation: Annotated[
        float | None, _option("Lagged: of the background; 1 makes random walks.", 0)
    ] = None,
    missing: Annotated[float | None, _option("Lagged: the share of missing values.", 0)] = None,
    replicates: Annotated[int | None, _option("cluster: replicates of each condition.", 3)] = None,
    unevenness: Annotated[
        float | None, _option("cluster: the standard deviation of the log of the noise.", 0.5)
    ] = None,
    seed: options.Seed = 0,
    npz: Annotated[bool, Option("--npz", help="Write cube.npz, not a table and a sheet.")] = False,
    force: options.Force = False,
) -> None:
    """Write data with planted clusters, and the truth about them."""
    given = {
        name: value
        for name, value in context.params.items()
        if value is not None and name not in _OWN_OPTIONS
    }
    with short_errors(context):
        check_destination(out, "simulate", force=force)
        simulator = getattr(gpulag, "simulate_profiles" if model is Model.cluster else "simulate")
        for name in sorted(given.keys() - inspect.signature(simulator).parameters.keys()):
            raise gpulag.ParameterError(f"`{name}` does not apply to `model` {model}")
        simulation = simulator(**_FOR_MODULES | given if model is Model.modules else given)
        simulation.save(out, npz=npz, force=force)
    data = "cube.npz" if npz else "expression.tsv and design.tsv"
    typer.echo(f"Wrote {data} to {out}, beside the truth as a result.", err=True)
    typer.echo(f"Planted: {simulation.truth.summary()}")
