"""report.html: one file that needs no network."""

from collections.abc import Mapping
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from jinja2 import Environment

from gpulag.errors import OutputError
from gpulag.preparation.measured import Measured
from gpulag.report import contents, methods
from gpulag.report.groups import Family
from gpulag.report.packing import pack
from gpulag.report.scene import Scene
from gpulag.wording import counted

_STYLES = "page", "controls", "cards", "table", "print"
# In the order in which they need each other.
_SCRIPTS = (
    *("dom", "data", "export", "table", "figure", "samples", "panels", "lines", "curves"),
    *("heatmap", "maps", "timing", "phases", "cards", "overview", "group", "lookup", "gene"),
    *("search", "main"),
)
_PAGE_BYTES, _FEWEST_CURVE_BYTES = 14_500_000, 2_000_000
_MOST_GROUPS, _MOST_MEMBERS, _MOST_POINTS = 5000, 200_000, 500_000
_BYTES_PER_LETTER = 0.75  # of Base64


class Page(NamedTuple):
    run: Mapping[str, Any]
    findings: list[str]
    advice: str
    families: list[Family]
    measured: Measured | None
    gap: pd.DataFrame | None


def write_report(page: Page, path: Path) -> None:
    run, families = page.run, page.families
    scene = Scene.of(run, page.measured, families[0])
    groups = [scene.groups(family, _numbers_that_fit(scene, family)) for family in families]
    left_out = [
        f"This page holds the first {len(some):,} of {counted(len(family.numbers), family.noun)}. "
        "The tables beside it have them all."
        for family, some in zip(families, groups, strict=True)
        if len(some) < len(family.numbers)
    ]
    reasons = _reasons(page, scene)
    data = contents.contents(scene, groups, families, reasons) | {
        "has_all_genes": page.measured is not None or not families[0].is_lagged,
        "gap": None if page.gap is None else contents.table(page.gap, "gap"),
        "chosen_k": run.get("choice_of_k", {}).get("k"),
        "reference": run["parameters"].get("reference"),
    }
    tables, plotly, curves = pack(data), _plotly(), None
    if scene.shapes is None:
        left_out.append(
            "This result was saved without its values, so the page has no genes' curves. "
            "In Python, with_data(cube) adds them."
        )
    else:
        room = max(_PAGE_BYTES - len(plotly) - len(tables), _FEWEST_CURVE_BYTES) * _BYTES_PER_LETTER
        every = [group for some in groups for group in some]
        rows = contents.genes_that_fit(scene.shapes, every, reasons, room)
        curves = contents.curves(scene.shapes, rows)
        if len(rows) < len(reasons):
            left_out.append(
                f"To stay small, this page holds the curves of {len(rows):,} of the "
                f"{len(reasons):,} genes, members first. The result's folder has them all."
            )

    environment = Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters["with_flags"] = methods.with_flags
    text = environment.from_string(_asset("page.html")).render(
        page=page,
        run=run,
        left_out=left_out,
        methods=methods.describe(run, families),
        style="\n".join(_asset(f"{name}.css") for name in _STYLES),
        script="\n".join(_asset(f"{name}.js") for name in _SCRIPTS),
        plotly=plotly,
        tables=tables,
        curves=pack(curves),
    )
    path.write_text(text, encoding="utf-8", errors="replace")


def _numbers_that_fit(scene: Scene, family: Family) -> list[int]:
    """Only lagged groups overlap, so only their members can far outnumber the genes."""
    count = min(_MOST_GROUPS, _MOST_POINTS // max(len(scene.layout.x), 1))
    if family.is_lagged:
        fitting = np.count_nonzero(family.clusters.n_genes.cumsum() <= _MOST_MEMBERS)
        count = min(count, max(int(fitting), 1))
    return family.numbers[:count]


def _reasons(page: Page, scene: Scene) -> Any:
    """Why each of the scene's genes was set aside, or ""."""
    if page.measured is not None:
        return page.measured.reasons
    return np.asarray(scene.members.get("note", [""] * len(scene.genes)), dtype=object)


def _plotly() -> str:
    """Read from the installed package, which is not imported."""
    spec = find_spec("plotly")
    if spec is None or spec.origin is None:
        raise OutputError("the report needs Plotly: run pip install plotly, or use `no_report`")
    return (Path(spec.origin).parent / "package_data" / "plotly.min.js").read_text("utf-8")


def _asset(name: str) -> str:
    return files(__package__).joinpath("assets", name).read_text("utf-8")
