"""What every analysis returns: named tables beside a record and the values, ready to save."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from gpulag.cube import Cube
from gpulag.errors import InputError
from gpulag.preparation.control import matched_to_control
from gpulag.preparation.genes import reasons_to_set_aside
from gpulag.preparation.measured import Measured
from gpulag.preparation.prepare import Prepared
from gpulag.preparation.roles import RoleRequest, resolve_roles
from gpulag.preparation.steps import apply_steps, value_label
from gpulag.results.folder import Writer
from gpulag.results.record import FORMAT, RunRecord, recorded_steps
from gpulag.results.tsv import save_tables
from gpulag.results.values import SavedValues, Values

EnrichmentTest = Callable[[pd.DataFrame], pd.DataFrame]
"""From the columns `cluster` and `gene` to a table of terms."""


def new_record() -> Any:
    return {"format": FORMAT}


def first_rows(table: pd.DataFrame, most: int) -> str:
    text = table.head(most).to_string(index=False, float_format="{:.3g}".format, max_colwidth=60)
    return text + f"\n... and {len(table) - most:,} more" * (len(table) > most)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Analysed(ABC):
    """Each field that is a DataFrame is saved as <field>.tsv."""

    run: RunRecord = field(default_factory=new_record)
    """What was done, as in run.json."""
    enrichment: pd.DataFrame | None = None
    """With gene sets: as in enrichment.tsv."""
    stored: Values | SavedValues | None = None
    """The prepared values. A result of format 1 has none until `with_data`."""

    gene_table: ClassVar[str]
    """The field whose table has the columns `gene` and `row`."""

    @abstractmethod
    def findings(self) -> list[str]:
        """What was found, in a few sentences."""

    @abstractmethod
    def summary(self) -> str:
        """The findings, and the first rows of the main table."""

    @abstractmethod
    def with_enrichment(self, test: EnrichmentTest) -> Self: ...

    @abstractmethod
    def _write_report(self, path: Path) -> None: ...

    def with_activity(self, prepared: Prepared) -> Self:
        """Only sets of genes have an activity."""
        return self

    def _set_aside(self) -> pd.DataFrame:
        """The rows of the gene table that were not analysed, with the reason as their `note`."""
        return self.by_gene.iloc[:0]

    def tables(self) -> dict[str, pd.DataFrame]:
        return {name: each for name, each in vars(self).items() if isinstance(each, pd.DataFrame)}

    @property
    def by_gene(self) -> pd.DataFrame:
        return self.tables()[self.gene_table]

    @property
    def measured(self) -> Measured | None:
        return None if self.stored is None else self.stored.measured

    @property
    def values(self) -> pd.DataFrame:
        """The normalised table, as in values.tsv: all genes by the input's columns."""
        cube = self._require_measured().cube
        return pd.DataFrame(
            cube.columns, pd.Index(cube.genes, name="gene"), cube.column_names, copy=True
        )

    def with_values(self, prepared: Prepared) -> Self:
        """Keep what the figures need."""
        return self._holding(replace(prepared.measured, reasons=prepared.reasons))

    def with_annotations(self, annotations: pd.DataFrame) -> Self:
        """Add the input's columns of text, such as symbols, at the end of each gene's rows."""
        table = self.by_gene
        names: list[str] = []
        for heading in map(str, annotations.columns):
            while heading in ("", *table.columns, *names):
                heading += "_"
            names.append(heading)
        added = (
            annotations.take(table.row.to_numpy()).fillna("").astype(str).set_axis(names, axis=1)
        )
        changes: dict[str, Any] = {
            self.gene_table: pd.concat([table, added.set_axis(table.index)], axis=1),
            "run": self.run | {"annotations": names},
        }
        return replace(self, **changes)

    def with_data(self, cube: Cube) -> Self:
        """A result that was saved without its values, joined again to the data."""
        run, genes = self.run, self.by_gene
        if not isinstance(cube, Cube):
            raise InputError("with_data takes a Cube, from read_cube or Cube.from_array")
        if "shape" not in run:
            raise InputError("this is a simulation's truth, which was not made from data")
        if (
            (len(cube.genes), list(cube.times)) != (run["shape"][0], run["times"])
            or not set(run["samples"]) <= set(cube.samples)
            or [cube.genes[row] for row in genes.row] != genes.gene.tolist()
        ):
            raise InputError("this is not the data that the result was made from")
        steps = recorded_steps(run)
        again = apply_steps(cube, steps)
        asked = RoleRequest.recorded(run["parameters"])
        if asked.control is not None:
            again, control = matched_to_control(again, asked.control)
            asked = replace(asked, control=control)
        reasons = reasons_to_set_aside(again, steps["min_expression"], over_time=True)
        roles, _ = resolve_roles(again.cube, asked)
        measured = Measured(again.cube, reasons, value_label(steps), roles)
        with suppress(InputError):  # saved values that cannot be read
            if (saved := self.measured) and np.array_equal(saved.cube.slots, again.cube.slots):
                measured = replace(saved, cube=again.cube)
            elif saved:
                measured = replace(measured, reasons=saved.reasons)
        return self._holding(measured)

    def _holding(self, measured: Measured) -> Self:
        genes = self.by_gene
        reasons = np.array(measured.reasons, dtype=object)
        # The gene table has the last word, since a search can set more genes aside.
        reasons[genes.row] = ""
        if len(aside := self._set_aside()):
            reasons[aside.row] = aside.note
        return replace(self, stored=Values(replace(measured, reasons=reasons)))

    def _require_measured(self) -> Measured:
        if self.measured is None:
            raise InputError("this result was saved without its values: use result.with_data(cube)")
        return self.measured

    def save(
        self, folder: str | PathLike[str], *, force: bool = False, report: bool = True
    ) -> None:
        """Write the folder, whole or not at all. `force` replaces an earlier result."""
        self.save_with(folder, {"report.html": self._write_report} if report else {}, force=force)

    def save_with(
        self, folder: str | PathLike[str], extras: dict[str, Writer], *, force: bool
    ) -> None:
        run: dict[str, Any] = dict(self.run)
        if self.stored is not None:
            extras = self.stored.writers() | extras
            run |= {"format": FORMAT, "values": self.stored.record}
        save_tables(Path(folder), self.tables(), run, extras, force=force)

    def __repr__(self) -> str:
        return self.summary()
