"""report.html, for any kind of result: one file that needs no network."""

from collections.abc import Mapping, Sequence
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from jinja2 import Environment

from gpulag.errors import OutputError
from gpulag.report.methods import Methods, with_flags

_STYLES = "page", "controls", "cards", "table", "print"
# In the order in which they need each other.
_SCRIPTS = (
    *("dom", "data", "export", "table", "figure", "samples", "panels", "lines", "heatmap"),
    *("lookup", "dialog", "search"),
)


class Document(NamedTuple):
    run: Mapping[str, Any]
    findings: list[str]
    advice: str
    left_out: list[str]
    sections: dict[str, str]
    """The ID and title of each section that the scripts add."""
    methods: Methods | None
    scripts: Sequence[str]
    """Its own. They define `showOverview`, `genePanel`, `answer`, `answerColumns` and `tallyOf`."""
    tables: str
    """Packed, as are the curves."""
    curves: str
    shows_notes: bool = False


def write_document(document: Document, path: Path) -> None:
    environment = Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters["with_flags"] = with_flags
    text = environment.from_string(_asset("page.html")).render(
        **document._asdict(),
        style="\n".join(_asset(f"{name}.css") for name in _STYLES),
        script="\n".join(_asset(f"{name}.js") for name in (*_SCRIPTS, *document.scripts, "main")),
        plotly=plotly_file().read_text("utf-8"),
    )
    path.write_text(text, encoding="utf-8", errors="replace")


def plotly_file() -> Path:
    """In the installed package, which is not imported."""
    spec = find_spec("plotly")
    if spec is None or spec.origin is None:
        raise OutputError("the report needs Plotly: run pip install plotly, or use `no_report`")
    return Path(spec.origin).parent / "package_data" / "plotly.min.js"


def _asset(name: str) -> str:
    return files(__package__).joinpath("assets", name).read_text("utf-8")
