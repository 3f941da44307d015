"""`gpulag apply`."""

import typer

import gpulag
from gpulag.results.folder import check_destination
from gpulag_cli import options
from gpulag_cli.messages import short_errors, with_flags


@options.with_groups
def apply(
    context: typer.Context,
    result: options.SavedResult,
    reading: options.Reading,
    preparing: options.Preparing,
    out: options.Out,
    force: options.Force = False,
    quiet: options.Quiet = False,
) -> None:
    """Measure a result's clusters or modules in other data."""
    with short_errors(context):
        if out.resolve() == result.resolve():
            raise gpulag.OutputError(f"{out} holds the result to apply. Name a new folder.")
        check_destination(out, "apply", force=force)
        saved = gpulag.load_result(result)
        cube = gpulag.read_cube(reading.data, **reading.keywords(), aligned=False)
        applied = gpulag.apply(saved, cube, **vars(preparing))
        applied.save(out, force=force)
    for line in [] if quiet else [*applied.run["notes"], f"Wrote {out / 'activity.tsv'}"]:
        typer.echo(with_flags(context, line), err=True)
    typer.echo(applied.summary())
