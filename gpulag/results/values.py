"""The prepared values as files: values.tsv, with columns.tsv and rows.tsv to say what it holds."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from io import BytesIO
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from gpulag.cube import Cube
from gpulag.errors import InputError
from gpulag.preparation.measured import Measured
from gpulag.preparation.roles import Roles
from gpulag.results.folder import Writer
from gpulag.results.tsv import read_tsv, write_matrix, write_tsv
from gpulag_backends import Array

_TABLE, _ARRAY, _COLUMNS, _ROWS = "values.tsv", "values.npy", "columns.tsv", "rows.tsv"
# More would take longer to write as text than `mine` takes to search them.
_MOST_VALUES_AS_TEXT = 5_000_000


@dataclass(frozen=True, eq=False)
class Values:
    """As a run made them."""

    measured: Measured

    @property
    def is_text(self) -> bool:
        return bool(self.measured.cube.columns.size <= _MOST_VALUES_AS_TEXT)

    @property
    def record(self) -> dict[str, Any]:
        """What run.json must hold to read the files back. Labels can repeat, and slots cannot."""
        cube = self.measured.cube
        return {
            "file": _TABLE if self.is_text else _ARRAY,
            "label": self.measured.label,
            "samples": list(cube.samples),
            "times": list(cube.times),
            "slots": cube.slots.tolist(),
            "has_time_labels": cube.time_labels is not None,
            "factors": list(self.measured.roles.labels),
            "roles": self.measured.roles.parameters,
            "has_weights": self.measured.weights is not None,
        }

    def writers(self) -> dict[str, Writer]:
        cube, genes = self.measured.cube, pd.Series(self.measured.cube.genes, name="gene")
        samples, times = np.divmod(cube.slots, len(cube.times))
        columns: list[tuple[str, Any]] = [
            ("column", cube.column_names),
            ("sample", np.array(cube.samples, dtype=object)[samples]),
            ("time", np.array(cube.times, dtype=object)[times]),
        ]
        if cube.time_labels is not None:
            columns.append(("time_label", cube.time_labels[samples, times]))
        weights, notes = self.measured.weights, self.measured.notes
        columns.append(("weight", np.ones(len(samples)) if weights is None else weights))
        columns.append(("note", notes or [""] * len(samples)))
        rows: list[tuple[str, Any]] = [("gene", genes), ("note", self.measured.reasons)]
        if cube.annotations is not None:
            rows += [(str(name), cells.fillna("")) for name, cells in cube.annotations.items()]
        values: dict[str, Writer] = {_ARRAY: partial(np.save, arr=cube.columns)}
        if self.is_text:
            values = {_TABLE: partial(write_matrix, genes, cube.column_names, cube.columns)}
        return values | {
            _COLUMNS: partial(_write_text, [*columns, *self.measured.roles.labels.items()]),
            _ROWS: partial(_write_text, rows),
        }


@dataclass(frozen=True, eq=False)
class SavedValues:
    """As a folder held them. The bytes are kept, since the folder may change, and parsed on use."""

    record: dict[str, Any]
    files: dict[str, bytes]

    @classmethod
    def read(cls, folder: Path, record: dict[str, Any]) -> Self | None:
        """None if the files were deleted, as they may be to save room."""
        names = _ARRAY if record["file"] == _ARRAY else _TABLE, _COLUMNS, _ROWS
        try:
            return cls(record, {name: (folder / name).read_bytes() for name in names})
        except FileNotFoundError:
            return None

    def writers(self) -> dict[str, Writer]:
        return {name: partial(_write_bytes, content) for name, content in self.files.items()}

    @cached_property
    def measured(self) -> Measured:
        try:
            return self._parse()
        except (ValueError, KeyError, IndexError, EOFError) as error:
            raise InputError(
                f"the result's {self.record['file']}, {_COLUMNS} or {_ROWS} has been changed "
                f"({error}): use result.with_data(cube)"
            ) from error

    def _parse(self) -> Measured:
        record, slots = self.record, np.array(self.record["slots"])
        columns, rows = (_read_text(self.files[name]) for name in (_COLUMNS, _ROWS))
        genes = names = tuple(rows.gene)
        if _ARRAY in self.files:
            values = np.load(BytesIO(self.files[_ARRAY]))
        else:
            names, values = _read_table(self.files[_TABLE], len(slots))
        if names != genes or values.shape != (len(genes), len(slots)) or len(columns) != len(slots):
            raise ValueError("their genes or columns differ")
        samples, times, time_labels = tuple(record["samples"]), tuple(record["times"]), None
        if record["has_time_labels"]:
            time_labels = np.full((len(samples), len(times)), "", dtype=object)
            time_labels.flat[slots] = columns.time_label.to_numpy()
        levels = columns.iloc[:, columns.shape[1] - len(record["factors"]) :].to_numpy().T.tolist()
        cube = Cube(
            values,
            slots,
            genes,
            samples,
            times,
            time_labels,
            sheet=columns.set_index("column"),
            annotations=rows.iloc[:, 2:] if rows.shape[1] > 2 else None,
        )
        labels = dict(zip(record["factors"], levels, strict=True))
        # Format 2 knew only factors to adjust for.
        roles = Roles(**record.get("roles", {"adjust": list(labels)}), labels=labels)
        measured = Measured(cube, rows.note.to_numpy(object), record["label"], roles)
        if not record.get("has_weights"):
            return measured
        return replace(measured, weights=columns.weight.to_numpy(float), notes=list(columns.note))


def _write_text(columns: list[tuple[str, Any]], path: Path) -> None:
    table: dict[str, Any] = {}
    for name, cells in columns:
        while not name or name in table:
            name += "_"
        table[name] = np.asarray(cells, dtype=object)
    write_tsv(pd.DataFrame(table, dtype=object), path)


def _read_table(content: bytes, n_columns: int) -> tuple[tuple[str, ...], Array]:
    gaps: Any = {at + 1: [""] for at in range(n_columns)}
    table = pd.read_csv(
        BytesIO(content),
        sep="\t",
        dtype={0: object},
        keep_default_na=False,
        na_values=gaps,
        low_memory=False,
    )
    names = tuple(name.removeprefix("'") for name in table.iloc[:, 0])
    return names, table.iloc[:, 1:].to_numpy(np.float64)


def _read_text(content: bytes) -> pd.DataFrame:
    table = read_tsv(BytesIO(content), {})
    return pd.DataFrame({name: cells.str.removeprefix("'") for name, cells in table.items()})


def _write_bytes(content: bytes, path: Path) -> None:
    path.write_bytes(content)
