"""report.html: one file that needs no network."""

import io
import re
import warnings
from base64 import b64encode
from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib
import pandas as pd
from jinja2 import Environment
from matplotlib.figure import Figure

from gpulag.wording import counted, listed

_MOST_TABLE_ROWS = 1000
_SEARCH_CHARACTERS = 2_000_000
_TERMS_PER_CLUSTER, _MOST_TERMS = 3, 150
_HEADINGS = {
    "n_genes": "genes",
    "n_samples": "number of samples",
    "n_firm": "firm genes",
    "s2score": "S²Score",
}


class Page(NamedTuple):
    """What every kind of result says."""

    run: Mapping[str, Any]
    noun: str
    findings: list[str]
    advice: str
    enrichment: pd.DataFrame | None


class Contents(NamedTuple):
    """What one kind of result shows."""

    method: str
    clusters: pd.DataFrame
    genes: pd.DataFrame
    """The rows that can be searched."""
    figures: dict[str, Figure]
    on_figures: str


def write_report(page: Page, contents: Contents, path: Path) -> None:
    environment = Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    template = environment.from_string(files(__package__).joinpath("page.html").read_text("utf-8"))
    text = template.render(
        run=page.run,
        noun=page.noun,
        findings=[_with_flags(line) for line in page.findings],
        advice=_with_flags(page.advice),
        steps=[_with_flags(line) for line in _what_was_done(page.run, contents.method)],
        clusters=_table(contents.clusters.head(_MOST_TABLE_ROWS)),
        n_clusters=len(contents.clusters),
        terms=None if page.enrichment is None else _table(_top_terms(page.enrichment)),
        search=_search_index(contents.genes),
        figures=[
            {"name": name, "source": _as_image(each)} for name, each in contents.figures.items()
        ],
        on_figures=contents.on_figures,
    )
    path.write_text(text, encoding="utf-8")


def on_figures_left_out(count: int, most: int) -> str:
    return f"The first {most} of {count:,} are drawn; in Python, figure() draws any." * (
        count > most
    )


def _what_was_done(run: Mapping[str, Any], method: str) -> list[str]:
    if "shape" not in run:
        return []
    genes, samples, times = run["shape"]
    if "conditions" in run:
        layout = (
            f"{counted(len(run['conditions']), 'condition')} ({listed(run['conditions'], most=30)})"
        )
    else:
        layout = (
            f"{counted(samples, 'sample')} ({listed(run['samples'], most=30)}) at "
            f"{counted(times, 'time')} ({listed(run['times'], most=30)})"
        )
    sources, seconds = listed(each["name"] for each in run["inputs"]), sum(run["timings"].values())
    return [
        f"gpulag read {counted(genes, 'gene')} in {layout}, from {sources}.",
        method,
        *run["notes"],
        f"It ran with {run['backend']} on {run['hardware']}, in {seconds:.1f} s.",
    ]


def _with_flags(text: str) -> str:
    return re.sub(
        r"`(\w+)`", lambda name: "-k" if name[1] == "k" else "--" + name[1].replace("_", "-"), text
    ).replace("`", "")


def _table(table: pd.DataFrame) -> dict[str, Any]:
    """Headings, which columns are numbers, and the cells as text."""
    columns = [
        column.map(
            lambda value: (
                ""
                if pd.isna(value)
                else f"{value:.3g}"
                if isinstance(value, float)
                else str(value)[:300]
            )
        )
        for _, column in table.astype(object).items()
    ]
    return {
        "headings": [
            _HEADINGS.get(name, name.replace("_value", "-value").replace("_", " "))
            for name in table.columns
        ],
        "numeric": [pd.api.types.is_numeric_dtype(each) for each in table.dtypes],
        "rows": [list(row) for row in zip(*columns, strict=True)],
    }


def _top_terms(enrichment: pd.DataFrame) -> pd.DataFrame:
    return (
        enrichment[enrichment.q_value <= 0.05]
        .groupby("cluster")
        .head(_TERMS_PER_CLUSTER)
        .head(_MOST_TERMS)
    )


def _search_index(genes: pd.DataFrame) -> dict[str, Any]:
    """As many genes as fit, with each row's cells joined by tabs."""
    table = _table(genes.head(_SEARCH_CHARACTERS // 20))
    rows = pd.Series(
        ["\t".join(cell.replace("\t", " ") for cell in row) for row in table["rows"]], dtype=object
    )
    kept = rows[rows.map(len).cumsum() <= _SEARCH_CHARACTERS].tolist()
    return table | {"rows": kept, "left_out": len(genes) - len(kept)}


def _as_image(figure: Figure) -> str:
    stream = io.BytesIO()
    # The browser sets the text, so it does not matter which letters Matplotlib's font lacks.
    with (
        matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "gpulag"}),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        figure.savefig(stream, format="svg", metadata={"Date": None})
    return (
        "data:image/svg+xml;base64,"
        + b64encode(re.sub(rb"(\d\.\d\d)\d{4} ", rb"\1 ", stream.getvalue())).decode()
    )
