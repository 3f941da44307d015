"""What all results share: named tables beside a record, to summarise and to save."""

from abc import ABC, abstractmethod
from functools import partial
from html import escape
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import pandas as pd

from gpulag.results.advice import advise
from gpulag.results.folder import Writer, publish
from gpulag.results.scverse import annotate
from gpulag.results.tsv import column_types, write_tsv

FORMAT = 1


class Tables(ABC):
    """The base of dataclasses whose fields are `run` and DataFrames, each saved as <field>.tsv."""

    run: dict[str, Any]
    enrichment: pd.DataFrame | None
    if TYPE_CHECKING:

        @property
        def clusters(self) -> pd.DataFrame: ...

    _CLUSTERS_SHOWN: ClassVar[int] = 10

    @property
    def noun(self) -> str:
        return "module" if self.run.get("command") == "modules" else "cluster"

    @abstractmethod
    def findings(self) -> list[str]:
        """What was found, in a few sentences."""

    def advice(self) -> str:
        return advise(self.run) if self.clusters.empty else ""

    def summary(self) -> str:
        """The findings, and the first clusters or, if there are none, why not."""
        clusters, most = self.clusters, self._CLUSTERS_SHOWN
        table = clusters.head(most).to_string(
            index=False, float_format="{:.3g}".format, max_colwidth=60
        )
        more = [f"... and {len(clusters) - most:,} more"] * (len(clusters) > most)
        return "\n".join(
            [*self.findings(), "", self.advice() if clusters.empty else table, *more]
        ).rstrip()

    def tables(self) -> dict[str, pd.DataFrame]:
        return {name: each for name, each in vars(self).items() if isinstance(each, pd.DataFrame)}

    def annotate(self, adata: Any, key: str = "gpulag") -> None:
        """Write the result into `var`, `varm` and `uns` of the AnnData that it came from."""
        annotate(self, adata, key)

    def save(
        self, folder: str | PathLike[str], *, force: bool = False, report: bool = True
    ) -> None:
        """Write the folder, whole or not at all. `force` replaces an earlier result."""
        self.save_with(folder, {"report.html": self._write_report} if report else {}, force=force)

    def _write_report(self, path: Path) -> None:
        from gpulag.report.page import write_report

        write_report(self, path)

    def _repr_html_(self) -> str:
        table = self.clusters.to_html(index=False, max_rows=30, float_format="{:.3g}".format)
        text = "".join(f"<p>{escape(line)}</p>" for line in self.findings())
        return text + (f"<pre>{escape(self.advice())}</pre>" if self.clusters.empty else table)

    def save_with(
        self, folder: str | PathLike[str], extras: dict[str, Writer], *, force: bool
    ) -> None:
        tables = self.tables()
        files: dict[str, Writer] = {
            f"{name}.tsv": partial(write_tsv, table) for name, table in tables.items()
        }
        columns = {name: column_types(table) for name, table in tables.items()}
        publish(Path(folder), files | extras, self.run | {"columns": columns}, force=force)

    def __repr__(self) -> str:
        return self.summary()
