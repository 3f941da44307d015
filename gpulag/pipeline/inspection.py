"""`gpulag.inspect`: what an analysis would read and do."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, Unpack

import numpy as np
import pandas as pd

from gpulag.cube import Cube, require_one_clock
from gpulag.errors import InputError, ParameterError, UnclearDesignError
from gpulag.pipeline.draft_sheet import sheet_of, with_shared_baseline, write_sheet
from gpulag.pipeline.options import Options, PreparationOptions
from gpulag.pipeline.run import listed_genes
from gpulag.preparation.genes import describe_reasons
from gpulag.preparation.prepare import NEEDS, prepare
from gpulag.preparation.steps import Steps
from gpulag.reading.design import DEFAULT_BY, DEFAULT_TIME
from gpulag.reading.files import read_cube
from gpulag.wording import counted, joined, listed
from gpulag_backends import Array, NumpyBackend

_MOST_CONDITIONS_SHOWN = 200


class Plan(NamedTuple):
    """How one analysis would prepare the data."""

    steps: Steps | None
    """None if it would stop."""
    reasons: Array | None
    """For each gene: why it would be set aside, or ""."""
    notes: list[str]


@dataclass(frozen=True, eq=False, repr=False)
class Inspection:
    cube: Cube | None
    """None if the design is in doubt."""
    design: pd.DataFrame
    """The best reading of each column, as a sheet that `read_cube` takes."""
    doubts: list[str]
    plans: dict[str, Plan]
    """For each analysis, unless the design is in doubt."""
    error: InputError | None
    """What would stop every analysis."""

    def summary(self) -> str:
        if self.cube is None:
            doubts = [f"  {doubt[0].upper()}{doubt[1:]}." for doubt in self.doubts]
            return "\n".join(["In doubt:", *doubts, "", "The best reading:", _columns(self.design)])
        cube = self.cube
        texts = [] if cube.annotations is None else list(cube.annotations)
        lines = [
            f"Genes: {len(cube.genes):,} ({listed(cube.genes, 3)})",
            f"Samples: {len(cube.samples):,} ({listed(cube.samples, 16)})",
            f"Times: {len(cube.times):,} ({listed(cube.times, 16)})",
            f"Text columns kept: {listed(texts, 20) or 'none'}",
            "",
            _columns(sheet_of(cube, resolved=True)),
            *([""] if cube.notes else []),
            *cube.notes,
        ]
        commands: dict[tuple[str, ...], list[str]] = {}
        for command, plan in self.plans.items():
            commands.setdefault(tuple(plan.notes), []).append(command)
        for notes, alike in commands.items():
            lines += ["", f"For {joined(alike)}:", *(f"  {note}" for note in notes)]
        return "\n".join(lines)

    __repr__ = summary


def inspect(
    data: str | PathLike[str] | pd.DataFrame | Any,
    design: str | PathLike[str] | pd.DataFrame | None = None,
    *,
    by: str | Sequence[str] = DEFAULT_BY,
    time: str = DEFAULT_TIME,
    time_label: str | None = None,
    layer: str | None = None,
    gene_column: str | None = None,
    value_column: str | None = None,
    threads: int | None = None,
    write_design: str | PathLike[str] | None = None,
    force: bool = False,
    **preparation: Unpack[PreparationOptions],
) -> Inspection:
    """Show what an analysis would read and do, and run none.

    It takes the options of `read_cube` and those that prepare the values, such as `transform`. A
    doubt about the design or the scale is not raised: it is part of what is returned.

    Args:
        write_design: A file for the best reading of the columns, as a sheet to correct.
        force: Replace that file if it exists.

    Raises:
        InputError: The data cannot be read at all.
        OutputError: The sheet exists already, or cannot be written.
    """
    options = Options.of(preparation)
    if write_design and isinstance(data, str | PathLike) and _is_same(data, write_design):
        raise ParameterError("`write_design` names the data itself. Give it another file.")
    if write_design and Path(write_design).suffix.lower() in (".xlsx", ".xls", ".ods"):
        raise ParameterError("`write_design` writes text. End its name in .tsv or .csv.")
    columns = {"time_label": time_label, "gene_column": gene_column, "value_column": value_column}
    try:
        cube = read_cube(
            data, design, by=by, time=time, layer=layer, aligned=False, threads=threads, **columns
        )
    except UnclearDesignError as doubt:
        found = Inspection(None, with_shared_baseline(doubt.sheet), doubt.doubts, {}, doubt)
    else:
        if write_design and cube.sheet is None:
            raise ParameterError(f"{data} holds its own labels, so `write_design` does not apply")
        sheet = sheet_of(cube) if design is not None else with_shared_baseline(sheet_of(cube))
        with NumpyBackend.open(threads).own_threads_only():
            plans, error = _plans(cube, options)
        found = Inspection(cube, sheet, [], plans, error)
    if write_design:
        write_sheet(found.design, Path(write_design).expanduser(), force=force)
    return found


def _is_same(*paths: str | PathLike[str]) -> bool:
    return len({Path(path).expanduser().resolve() for path in paths}) == 1


def _plans(cube: Cube, options: Options) -> tuple[dict[str, Plan], InputError | None]:
    genes, plans, errors = listed_genes(options, []), {}, []
    n_samples, n_times = cube.shape[1:]
    measured = np.isin(np.arange(n_samples * n_times), cube.slots).reshape(n_samples, n_times)
    for command, needs in NEEDS.items():
        try:
            if command in ("modules", "timing") and n_times == 1:
                raise InputError("the data has only one time point")
            if command == "mine":
                require_one_clock(measured, cube.samples, cube.times)
            prepared = prepare(cube, options.steps, needs._replace(errors=False), genes=genes)
        except InputError as error:
            errors.append(error)
            plans[command] = Plan(None, None, [f"It would stop: {error}"])
            continue
        notes = [f"Scale: {prepared.steps['scale']}.", *prepared.notes]
        notes += describe_reasons(prepared.reasons) or ["No gene is set aside."]
        notes.append(f"That leaves {counted(len(prepared.rows), 'gene')}.")
        plans[command] = Plan(prepared.steps, prepared.reasons, notes)
    return plans, errors[0] if len(errors) == len(NEEDS) else None


def _columns(sheet: pd.DataFrame) -> str:
    """A line for each sample and time, with its columns."""
    keys = sheet.rename(columns=str.casefold)
    keys = keys.loc[:, ~keys.columns.duplicated()].reindex(columns=[DEFAULT_BY, DEFAULT_TIME])
    groups = sheet.iloc[:, 0].groupby([keys[each].fillna("-") for each in keys], sort=False)
    rows = [("sample", "time", "replicates", "columns")]
    rows += [(str(s), str(t), str(len(names)), ", ".join(names)) for (s, t), names in groups]
    rows, rest = rows[: _MOST_CONDITIONS_SHOWN + 1], rows[_MOST_CONDITIONS_SHOWN + 1 :]
    widths = [max(len(row[at]) for row in rows) for at in range(3)] + [0]
    lines = ["  " + "  ".join(map(str.ljust, row, widths)) for row in rows]
    return "\n".join(lines + [f"  and {len(rest):,} more: see `write_design`"] * bool(rest))
