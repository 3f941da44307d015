"""The page of a `timing` result, and what its scripts get."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gpulag.report import contents, methods
from gpulag.report.document import Document, write_document
from gpulag.report.packing import pack
from gpulag.report.page import on_curves_left_out, room_for_curves
from gpulag.report.responses import findings
from gpulag.report.responses.courses import CONTROL_COLOUR, Courses, Libraries
from gpulag.report.responses.waves import in_each_cycle, scale_label, waves_of
from gpulag_backends import Array

_SCRIPTS = "waves", "course", "responders"
_BYTES_FOR_SCALES = 28  # a row, and six floats once compressed


def write_timing_report(courses: Courses, enrichment: pd.DataFrame | None, path: Path) -> None:
    calls, libraries = courses.calls, _library_table(courses)
    terms = None if enrichment is None else contents.best_terms(enrichment, ["sample", "direction"])
    data = _contents(courses) | {
        "terms": None if terms is None else contents.table(terms, "terms"),
        "most_terms": contents.MOST_TERMS,
        "libraries": None if libraries is None else contents.table(libraries, "libraries"),
    }
    tables = pack(data)
    curves = None if courses.measured is None else _curves(courses, room_for_curves(tables))
    n_curves = None if curves is None else len(curves["rows"])
    sections = {
        "waves": "Heat map" * (len(calls.called) > 0),
        "all-genes": "Genes",
        "terms": "Gene sets" * (terms is not None),
        "libraries": "Libraries" * (libraries is not None),
    }
    document = Document(
        calls.run,
        findings.findings(calls),
        findings.advice(calls),
        on_curves_left_out(n_curves, len(courses.rows), f"{calls.adjective} genes"),
        {name: title for name, title in sections.items() if title},
        methods.describe_timing(calls.run, len(calls.samples), has_enrichment=terms is not None),
        _SCRIPTS,
        tables,
        pack(curves),
        shows_notes=True,
    )
    write_document(document, path)


def _contents(courses: Courses) -> dict[str, Any]:
    calls, layout, names = courses.calls, courses.layout, courses.names
    first, order = calls.most_striking()
    by_q = calls.table.sort_values("q_rhythm" if calls.period else "q_change", kind="stable")
    table = calls.table.drop(columns=["gene", "row"])
    measured = courses.measured
    reasons = np.full(len(names.table), "") if measured is None else measured.reasons
    return contents.shared_contents(layout, names, reasons) | {
        "families": [],
        "has_all_genes": measured is not None,
        "members": contents.table(table, "rhythms" if calls.period else "timing", layout.unit),
        "gene_of_member": names.positions(calls.table.row),
        "order": np.r_[first.index, by_q.index.difference(first.index, sort=False)],
        "on_order": order if len(first) else "",
        "when": {"column": calls.when, "name": calls.when_name, "label": courses.when_label},
        "adjective": calls.adjective,
        "cycles": in_each_cycle(0, calls.period, layout.x.min(), layout.x.max()),
        "control": calls.control and {"name": calls.control, "colour": CONTROL_COLOUR},
        "scale_label": scale_label(courses),
        "waves": [
            each._asdict() | {"genes": None if each.genes is None else names.positions(each.genes)}
            for each in waves_of(courses)
        ],
    }


def _library_table(courses: Courses) -> pd.DataFrame | None:
    """Those with a note come first, and then the lightest."""
    if (measured := courses.measured) is None:
        return None
    cube = measured.cube
    sample, step = np.divmod(cube.slots, len(cube.times))
    times = (
        np.array(cube.times)[step] if cube.time_labels is None else cube.time_labels[sample, step]
    )
    table = pd.DataFrame(
        {
            "column": cube.column_names,
            "sample": np.array(cube.samples, dtype=object)[sample],
            "time": times,
            "weight": 1.0 if measured.weights is None else measured.weights,
            "note": measured.notes or "",
        }
    )
    return table.iloc[np.lexsort((table.weight, table.note == ""))]


def _curves(courses: Courses, n_bytes: float) -> dict[str, Any]:
    libraries, with_control = courses.libraries, courses.with_control
    each = len(libraries.names) + 2 * len(courses.layout.x) + _BYTES_FOR_SCALES
    each += 0 if with_control is None else len(with_control.names)
    is_called = np.isin(courses.rows, courses.calls.called.row)
    genes = np.sort(np.argsort(~is_called, kind="stable")[: int(n_bytes // each)])
    interpolations = map(courses.interpolation, courses.layout.series)
    return {
        "rows": courses.rows[genes],
        "fitted": _coded(courses.fitted[genes]),
        "margins": _coded(courses.margins[genes]),
        "interpolations": [each and each._asdict() for each in interpolations],
        "is_adjusted": courses.is_adjusted,
        "libraries": _points(libraries, genes),
        "with_control": with_control and _points(with_control, genes),
    }


def _points(libraries: Libraries, genes: Array) -> dict[str, Any]:
    return libraries._asdict() | {"values": _coded(libraries.values[genes])}


def _coded(values: Array) -> dict[str, Array]:
    """A byte for each value, between its gene's lowest and highest."""
    low, high = np.fmin.reduce(values, axis=1), np.fmax.reduce(values, axis=1)
    middles, reaches = (high + low) / 2, np.where(high > low, (high - low) / 2, 1)
    shares = (values - middles[:, None]) / reaches[:, None]
    return {"middles": middles, "reaches": reaches, "codes": contents.codes(shares)}
