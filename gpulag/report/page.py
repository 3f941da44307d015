"""The page of a result that has clusters or modules, and how much a page can hold."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gpulag.preparation.measured import Measured
from gpulag.report import contents, methods
from gpulag.report.document import Document, plotly_file, write_document
from gpulag.report.groups import Family
from gpulag.report.packing import pack
from gpulag.report.scene import Scene
from gpulag.wording import counted

_SCRIPTS = "curves", "maps", "timing", "phases", "cards", "overview", "group", "membership", "gene"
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
    tables, curves = pack(data), None
    if scene.shapes is not None:
        every = [group for some in groups for group in some]
        rows = contents.genes_that_fit(scene.shapes, every, reasons, room_for_curves(tables))
        curves = contents.curves(scene.shapes, rows)
    n_curves = None if curves is None else len(curves["rows"])
    document = Document(
        run,
        page.findings,
        page.advice,
        left_out + on_curves_left_out(n_curves, len(reasons), "members"),
        {f"all-{each.key}": f"{each.noun.capitalize()}s" for each in families if each.numbers},
        methods.describe(run, families),
        _SCRIPTS,
        tables,
        pack(curves),
    )
    write_document(document, path)


def room_for_curves(tables: str) -> float:
    """In bytes, beside these packed tables."""
    letters = _PAGE_BYTES - plotly_file().stat().st_size - len(tables)
    return max(letters, _FEWEST_CURVE_BYTES) * _BYTES_PER_LETTER


def on_curves_left_out(n_curves: int | None, n_genes: int, favoured: str) -> list[str]:
    """`n_curves` is None for a result without its values."""
    if n_curves is None:
        return [
            "This result was saved without its values, so the page has no genes' curves. "
            "In Python, with_data(cube) adds them."
        ]
    return [
        f"To stay small, this page holds the curves of {n_curves:,} of the {n_genes:,} genes, "
        f"{favoured} first. The result's folder has them all."
    ] * (n_curves < n_genes)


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
    return np.asarray(scene.members.get("note", [""] * len(scene.genes.table)), dtype=object)
