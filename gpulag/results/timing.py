"""What `time_genes` returns."""

from dataclasses import dataclass, field, replace
from html import escape
from pathlib import Path
from typing import Any, Self

import pandas as pd

from gpulag.report.names import GeneNames
from gpulag.report.responses import findings
from gpulag.report.responses.courses import Courses
from gpulag.report.responses.responders import Calls
from gpulag.results import scverse
from gpulag.results.analysed import Analysed, EnrichmentTest, first_rows, new_record
from gpulag.results.figures import TimingFigures
from gpulag.results.record import RunRecord

_GENES_SHOWN = 10


class TimingRecord(RunRecord, total=False):
    time_unit: str
    time_values: list[list[float]]
    """For each of the record's `samples`, the real time of each of its `times`."""
    noise: str
    """What the errors rest on: "replicates", "smoothness" or, for a rhythm, "residuals"."""


@dataclass(frozen=True, eq=False, repr=False)
class Timing(Analysed, TimingFigures):
    timing: pd.DataFrame
    """One row for each gene and sample, as in timing.tsv."""
    changes: pd.DataFrame
    """One row for each gene, sample and time, as in changes.tsv."""
    run: TimingRecord = field(default_factory=new_record, kw_only=True)

    gene_table = "timing"

    def findings(self) -> list[str]:
        return findings.findings(self._calls)

    def advice(self) -> str:
        """If no gene responds: why not, and what to try."""
        return findings.advice(self._calls)

    def summary(self) -> str:
        """The findings, and the earliest strong responders or the strongest rhythms."""
        if advice := self.advice():
            return "\n".join([*self.findings(), "", advice])
        heading, first = self._first_genes()
        return "\n".join([*self.findings(), "", heading, first_rows(first, _GENES_SHOWN)])

    def gene_lists(self) -> dict[tuple[str, str], list[str]]:
        """For each sample, the genes that go "up" and "down" or are "rhythmic", earliest first."""
        return {key: rows.gene.tolist() for key, rows in self._calls.lists().items()}

    def with_enrichment(self, test: EnrichmentTest) -> Self:
        """Each of the `gene_lists` is tested."""
        lists = self.gene_lists()
        members = [(at, gene) for at, genes in enumerate(lists.values()) for gene in genes]
        terms = test(pd.DataFrame(members, columns=["cluster", "gene"]))
        keys = pd.DataFrame(list(lists), columns=["sample", "direction"], dtype=str)
        named = keys.take(terms.pop("cluster").to_numpy()).set_axis(terms.index)
        return replace(self, enrichment=pd.concat([named, terms], axis=1))

    def annotate(self, adata: Any, key: str = "gpulag") -> None:
        """Write the result into the AnnData that it came from.

        For each sample, `var` gets the genes' directions and their half-times or phases, and `varm`
        all their figures. `uns` gets the other tables and the record.
        """
        scverse.require_genes(adata, self.timing)
        calls = self._calls
        for sample, rows in calls.table.groupby("sample", sort=False):
            name = scverse.as_key(f"{key}_{sample}")
            table = scverse.by_row(rows.drop(columns="sample"), adata.var_names)
            directions = pd.Index(calls.directions, dtype=object)
            codes = directions.get_indexer(pd.Index(table.pop("direction")))
            adata.var[name] = pd.Categorical.from_codes(codes, directions)
            adata.var[f"{name}_{calls.when}"] = table[calls.when].to_numpy()
            adata.varm[name] = table
        tables = {name: each for name, each in self.tables().items() if name != "timing"}
        adata.uns[key] = scverse.for_uns(self.run, tables)

    @property
    def _calls(self) -> Calls:
        return Calls(self.run, self.timing)

    @property
    def _courses(self) -> Courses:
        return Courses(self._calls, self.changes, self.measured)

    def _first_genes(self) -> tuple[str, pd.DataFrame]:
        """A heading, and the calls in the order to read them, by symbol where there are any."""
        calls = self._calls
        rows, order = calls.most_striking()
        names = GeneNames.of(None, self.timing, self.run.get("annotations", []))
        figures = ["amplitude" if calls.period else "change", calls.when]
        figures += [f"{calls.when}_low", f"{calls.when}_high"]
        columns = ["gene", *["sample"] * (len(calls.samples) > 1), *figures]
        genes = rows.gene.to_numpy(object, copy=True)
        genes[:_GENES_SHOWN] = names.shown(rows.row.head(_GENES_SHOWN))
        return f"{order}:", rows.assign(gene=genes)[columns]

    def _write_report(self, path: Path) -> None:
        from gpulag.report.responses.payload import write_timing_report

        write_timing_report(self._courses, self.enrichment, path)

    def _repr_html_(self) -> str:
        text = "".join(f"<p>{escape(line)}</p>" for line in self.findings())
        if advice := self.advice():
            return f"{text}<p>{escape(advice)}</p>"
        heading, first = self._first_genes()
        table = first.head(_GENES_SHOWN).to_html(index=False, float_format="{:.3g}".format)
        return f"{text}<p>{escape(heading)}</p>{table}"
