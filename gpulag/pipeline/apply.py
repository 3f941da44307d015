"""`gpulag.apply`."""

from os import PathLike
from typing import Any, Unpack

import numpy as np
import pandas as pd

from gpulag import __version__
from gpulag.cube import Cube
from gpulag.errors import InputError
from gpulag.limits import require_memory
from gpulag.pipeline.options import Options, PreparationOptions
from gpulag.pipeline.run import as_parameters, inputs_of, listed_genes
from gpulag.preparation.choice import choose_steps
from gpulag.preparation.genes import find_listed, match_names
from gpulag.preparation.prepare import NEEDS
from gpulag.preparation.steps import apply_steps
from gpulag.reading.files import as_cube
from gpulag.results.activity import Activity, activity_name, activity_table
from gpulag.results.base import Tables
from gpulag.results.loading import as_analysis
from gpulag.results.record import FORMAT, RunRecord
from gpulag.results.timing import Timing
from gpulag.wording import counted, listed
from gpulag_backends import Array

# Two kinds of ID share a few names by accident.
_LEAST_SHARE_MATCHED = 0.05
_BYTES_PER_ROW = 60


def apply(
    result: Tables | Timing | Activity | str | PathLike[str],
    data: Cube | Array,
    **options: Unpack[PreparationOptions],
) -> Activity:
    """Measure how active each saved cluster or module is in each column of other data.

    Args:
        result: From `cluster`, `find_modules` or `mine`, or its folder.
        data: From `read_cube`, or anything that it reads. Genes are matched by name.
        options: How to prepare the data: `transform`, `zeros_missing`, `centre`, `log`,
            `min_expression` and `genes`. By default it is judged by its own values.

    Returns:
        An `Activity` with the tables `activity` and `clusters`, and the record `run`.

    Raises:
        InputError: The result has no clusters, or the data has one column or other gene names.
    """
    found, shared = as_analysis(result), Options.of(options)
    if found.clusters.empty:
        raise InputError(f"the result has no {found.noun}s to apply")
    cube = as_cube(data, aligned=False)
    if len(cube.slots) < 2:
        raise InputError("activity compares the columns of the data, but it has only one")
    n_rows = len(found.clusters) * len(cube.slots)
    require_memory("the table of activity", _BYTES_PER_ROW * n_rows, "columns")

    inputs = inputs_of(cube)
    needs = NEEDS.get(found.run["command"], NEEDS["cluster"])  # a simulation's truth has none
    steps, doubts = choose_steps(cube, shared.steps, wants_logs=needs.logs)
    prepared = apply_steps(cube, steps)
    usable = prepared.expressed & ~np.isnan(prepared.cube.columns).all(axis=1)
    if (wanted := listed_genes(shared, inputs)) is not None:
        usable &= find_listed(cube, wanted)[0]

    tables: dict[str, Any] = {}
    notes = [*cube.relevant_notes(over_time=False), *prepared.notes, *doubts]
    rows, note = _rows_in(cube, found.memberships()["cluster"])
    for kind, members in found.memberships().items():
        matched = members.rename(columns={"row": "saved_row"}).merge(rows, on="saved_row")
        matched = matched[usable[matched.row]]
        # The rows that one saved gene matches count as one.
        shares = 1 / matched.groupby(["cluster", "saved_row"]).row.transform("size")
        sizes = members.groupby("cluster").size().rename_axis(kind)
        n_matched = (
            matched.groupby("cluster").saved_row.nunique().reindex(sizes.index, fill_value=0)
        )
        counts = pd.DataFrame({"n_genes": sizes, "n_matched": n_matched}).reset_index()
        tables[f"{kind}s"] = counts
        tables[activity_name(kind)] = activity_table(
            matched.assign(share=shares), counts[kind], prepared.cube
        )
    record = RunRecord(
        format=FORMAT,
        version=__version__,
        command="apply",
        parameters=as_parameters(steps) | cube.source.get("options", {}),
        preparation=steps,
        inputs=inputs,
        applied={key: found.run.get(key) for key in ("command", "version", "inputs")},
        notes=[*notes, note],
    )
    return Activity(**tables, run=record)


def _rows_in(cube: Cube, members: pd.DataFrame) -> tuple[pd.DataFrame, str]:
    """Pairs of a member's `saved_row` and a `row` of the data that has its name."""
    saved = members.drop_duplicates("row")
    names, saved_rows = saved.gene.tolist(), saved.row.to_numpy()
    if saved_rows.max() < len(cube.genes) and [cube.genes[row] for row in saved_rows] == names:
        # The same platform: its probes for one gene stay apart.
        pairs = pd.DataFrame({"saved_row": saved_rows, "row": saved_rows})
        return pairs, "The data has all the clusters' genes."
    matches, where = match_names(cube, names)
    n_names = len(set(names))
    if len(matches) < max(1, _LEAST_SHARE_MATCHED * min(n_names, len(cube.genes))):
        raise InputError(
            f"the data has only {len(matches):,} of the result's {counted(n_names, 'gene')}. The "
            f"result has {listed(names[:3])}, and the data {listed(cube.genes[:3])}: use the same "
            "kind of ID, or name its column with `gene_column`."
        )
    pairs = pd.DataFrame(
        [
            (old, new)
            for old, name in zip(saved_rows, names, strict=True)
            for new in matches.get(name, ())
        ],
        columns=["saved_row", "row"],
    )
    return pairs, f"The data has {len(matches):,} of the clusters' {n_names:,} genes{where}."
