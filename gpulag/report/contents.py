"""What the page's scripts get: tables, groups, and as many genes' curves as there is room for."""

import tomllib
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np
import pandas as pd

from gpulag.report.groups import Family, Group, overview_of
from gpulag.report.layout import COLOURS, FEW_SAMPLES, HEAT_COLOURS, Layout
from gpulag.report.names import GeneNames
from gpulag.report.scene import HEAT_LIMIT, MOST_NAMED_ROWS, STANDARDISED, Scene
from gpulag.report.shapes import Shapes
from gpulag.report.timing import OPPOSITE, SAME
from gpulag_backends import Array

MOST_TERMS, SIGNIFICANT = 50, 0.05
_LONGEST_TEXT = 300
_LARGEST_CODE, _NO_VALUE = 127, -128
_BYTES_PER_FLOAT = 4  # once compressed


def contents(
    scene: Scene, groups: list[list[Group]], families: list[Family], reasons: Array
) -> dict[str, Any]:
    layout, members = scene.layout, scene.members
    last = max((each.members.max(initial=0) for some in groups for each in some), default=0)
    members = members.head(last + 1) if families[0].is_lagged else members
    untested = [name for name in members if members[name].isna().all() and name != "cluster"]
    hidden = ["gene", "row", "note", "sign_unclear", *untested]
    return shared_contents(layout, scene.genes, reasons, scene.label) | {
        "members": table(members.drop(columns=hidden, errors="ignore"), "members", layout.unit),
        "gene_of_member": scene.genes.positions(members.row),
        "families": [
            _family(scene, family, some) for family, some in zip(families, groups, strict=True)
        ],
    }


def shared_contents(
    layout: Layout, genes: GeneNames, reasons: Array, label: str = ""
) -> dict[str, Any]:
    """What every page has. `reasons` says why each of the genes was set aside, or is ""."""
    return {
        "layout": vars(layout)
        | {
            "series": [
                each._asdict() | {"conditions": each.conditions.tolist()} for each in layout.series
            ],
            "samples": layout.samples.tolist(),
            "needs_panels": layout.needs_panels,
        },
        "style": {
            "colours": COLOURS,
            "heat_colours": HEAT_COLOURS,
            "most_named_rows": MOST_NAMED_ROWS,
            "few_samples": FEW_SAMPLES,
            "heat_limit": HEAT_LIMIT,
            "standardised": STANDARDISED,
            "label": label,
        },
        "genes": [_column(str(name), cells, {}) for name, cells in genes.table.items()],
        "symbol_column": genes.symbol_column,
        "reasons": reasons.tolist(),
    }


def best_terms(terms: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """The first significant terms of each list of genes, which the columns `keys` tell apart."""
    terms = terms[terms.q_value <= SIGNIFICANT].sort_values([*keys, "p_value"])
    return terms.groupby(keys).head(MOST_TERMS).copy()


def _family(scene: Scene, family: Family, groups: list[Group]) -> dict[str, Any]:
    terms, comparisons, unit = family.enrichment, family.comparisons, scene.layout.unit
    if terms is not None:
        key = family.key if family.key in terms else "cluster"
        terms = best_terms(terms.rename(columns={key: "group"}), ["group"])
        if "sign" in terms:
            terms["sign"] = np.where(terms.sign < 0, OPPOSITE, SAME)
    if comparisons is not None:
        comparisons = comparisons.rename(columns={"cluster": "group"})
    return {
        "noun": family.noun,
        "key": family.key,
        "is_lagged": family.is_lagged,
        "is_whole": len(groups) == len(family.numbers),
        "clusters": table(family.clusters.head(len(groups)), "clusters", unit),
        "terms": None if terms is None else table(terms, "terms", unit),
        "most_terms": MOST_TERMS,
        "comparisons": None if comparisons is None else table(comparisons, "samples", unit),
        "overview": overview_of(groups, scene.layout)[0] if groups and len(scene.layout.x) else [],
        "groups": [
            {name: getattr(each, name) for name in _OF_A_GROUP}
            | {"timing": scene.timing_of(each), "window_gains": scene.window_gains(each)}
            for each in groups
        ],
    }


_OF_A_GROUP = [
    "number",
    "title",
    "members",
    "gains",
    "curve",
    "spread",
    "n_typical",
    "inside",
    "shown",
    "window",
    "in_heat_map",
    "as_curves",
]


def table(frame: pd.DataFrame, kind: str, unit: str = "") -> list[dict[str, Any]]:
    """Columns, with the headings, meanings and order of the glossary's section `kind`."""
    entries = _glossary()[kind]
    names = [
        *(each for each in entries if each in frame),
        *(each for each in frame if each not in entries),
    ]
    columns = [_column(str(name), frame[name], entries.get(name, {}), unit) for name in names]
    for column in columns:
        column["is_detail"] |= "delay" in frame and column["name"] in ("lag", "start_time")
    return columns


def _column(
    name: str, cells: pd.Series, entry: Mapping[str, Any], unit: str = ""
) -> dict[str, Any]:
    heading = entry.get("heading", name.replace("_", " ") if entry else name)
    column = {
        "name": name,
        "heading": f"{heading} ({unit})" if unit and entry.get("is_time") else heading,
        "meaning": entry.get("meaning", ""),
        "is_detail": entry.get("is_detail", False),
    }
    if cells.dtype.kind in "iuf":
        kind = entry.get("kind", "number" if cells.dtype.kind == "f" else "count")
        return column | {"kind": kind, "values": cells.to_numpy(float, na_value=np.nan)}
    texts = [
        str(each)[:_LONGEST_TEXT] for each in cells.astype(object).where(cells.notna(), "").tolist()
    ]
    return column | {"kind": "text", "values": texts}


@cache
def _glossary() -> dict[str, Any]:
    return tomllib.loads(files(__package__).joinpath("assets", "glossary.toml").read_text("utf-8"))


def genes_that_fit(shapes: Shapes, groups: list[Group], reasons: Array, n_bytes: float) -> Array:
    """First what the groups' figures draw, then other members, and last the genes set aside."""
    rank = np.where(reasons == "", 3, 4)
    for tier, chosen in enumerate(("in_heat_map", "as_curves")):
        for group in groups:
            rank[group.rows] = np.minimum(rank[group.rows], 2)
            some = group.rows[getattr(group, chosen)]
            rank[some] = np.minimum(rank[some], 1 - tier)
    each = shapes.means.shape[1] * (1 if shapes.spreads is None else 2)
    each += _BYTES_PER_FLOAT * (shapes.levels.shape[1] + 3)
    return np.sort(np.argsort(rank, kind="stable")[: int(n_bytes // each)])


def curves(shapes: Shapes, rows: Array) -> dict[str, Any]:
    """A byte for each value, which is finer than a figure can show."""
    packed = {
        "rows": rows,
        "block": shapes.block,
        "levels": shapes.levels[rows],
        "heights": shapes.heights[rows],
        "means": codes(shapes.means[rows]),
    }
    if shapes.spreads is not None:
        widest = np.fmax.reduce(shapes.spreads[rows], axis=1)
        widest = np.where(widest > 0, widest, 1)
        packed |= {"widest": widest, "spreads": codes(shapes.spreads[rows] / widest[:, None])}
    return packed


def codes(shares: Array) -> Array:
    return np.nan_to_num(np.rint(shares * _LARGEST_CODE), nan=_NO_VALUE).astype(np.int8)
