"""report.html: one file that needs no network."""

import io
import re
import warnings
from base64 import b64encode
from importlib.resources import files
from pathlib import Path
from typing import Any

import matplotlib
import pandas as pd
from jinja2 import Environment
from matplotlib.figure import Figure

from gpulag.results.clustering import Clustering
from gpulag.results.lagged import Result, split_samples
from gpulag.results.tables import Tables
from gpulag.wording import counted, listed

_MOST_LAGGED_FIGURES, _MOST_PANELS = 6, 24
_MOST_TABLE_ROWS = 1000
_SEARCH_CHARACTERS = 2_000_000
_TERMS_PER_CLUSTER, _MOST_TERMS = 3, 150
_HEADINGS = {
    "n_genes": "genes",
    "n_samples": "number of samples",
    "n_firm": "firm genes",
    "s2score": "S²Score",
}
_METHODS = {
    "mine": "It lists the sets of genes that meet LagMiner's exact rules in some samples, each "
    "from its own start.",
    "modules": "It looks for genes that share a pattern in some samples, each with its own lag, "
    "scale and sign, and tests them against independent genes.",
    "cluster": "It groups the genes by their shape over all conditions, whatever their level and "
    "amplitude.",
}


def write_report(result: Tables, path: Path) -> None:
    assert isinstance(result, Result | Clustering)
    environment = Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    template = environment.from_string(files(__package__).joinpath("page.html").read_text("utf-8"))
    clusters = result.clusters
    if "samples" in clusters:
        clusters = clusters.assign(
            samples=[", ".join(split_samples(each)) for each in clusters.samples]
        )
    figures, on_figures = _figures(result)
    page = template.render(
        run=result.run,
        noun=result.noun,
        findings=[_with_flags(line) for line in result.findings()],
        advice=_with_flags(result.advice()),
        steps=[_with_flags(line) for line in _what_was_done(result.run)],
        clusters=_table(clusters.head(_MOST_TABLE_ROWS)),
        n_clusters=len(clusters),
        terms=None if result.enrichment is None else _table(_top_terms(result.enrichment)),
        search=_search_index(result),
        figures=figures,
        on_figures=on_figures,
    )
    path.write_text(page, encoding="utf-8")


def _what_was_done(run: dict[str, Any]) -> list[str]:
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
        _METHODS[run["command"]],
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


def _search_index(result: Result | Clustering) -> dict[str, Any]:
    """As many genes as fit, with each row's cells joined by tabs."""
    if isinstance(result, Clustering):
        genes = result.genes.filter(["gene", "cluster", "correlation", "margin", "note"])
    else:
        genes = result.members.filter(["gene", "cluster", "lag", "start_time", "scale", "q_value"])
    table = _table(genes.head(_SEARCH_CHARACTERS // 20))
    rows = pd.Series(
        ["\t".join(cell.replace("\t", " ") for cell in row) for row in table["rows"]], dtype=object
    )
    kept = rows[rows.map(len).cumsum() <= _SEARCH_CHARACTERS].tolist()
    return table | {"rows": kept, "left_out": len(genes) - len(kept)}


def _figures(result: Result | Clustering) -> tuple[list[dict[str, str]], str]:
    """The pictures, and what the reader should know about them."""
    count = len(result.clusters)
    if isinstance(result, Clustering):
        most = _MOST_PANELS
        drawn = {"profiles": result.figure(range(1, min(count, most) + 1))}
        drawn |= {} if result.gap is None else {"gap": result.gap_figure()}
        note = "Each profile is in blue, over a sample of its members in grey. "
    elif result.measured is None:
        return [], "This result was saved without its data, so it has no figures."
    else:
        most = _MOST_LAGGED_FIGURES
        drawn = {
            f"cluster-{number}": result.figure(number) for number in result.clusters.cluster[:most]
        }
        note = "A lag is a similarity in timing, not proof of regulation. "
    if count > most:
        note += f"The first {most} of {count:,} are drawn; in Python, figure() draws any."
    return [{"name": name, "source": _as_image(figure)} for name, figure in drawn.items()], note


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
