"""Modules as tables."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gpulag.cube import Cube
from gpulag.modules.description.activity import Activity
from gpulag.modules.description.delays import Delays, delays_in_window, delays_on_curve
from gpulag.modules.description.samples import compare, landmarks_of
from gpulag.modules.model.genes import TINY
from gpulag.modules.model.module import Module
from gpulag.preparation.clock import usual_step
from gpulag.report.timing import leading
from gpulag.results.lagged import Placement, tabulate
from gpulag.results.modules import Modules
from gpulag.results.timing import Timing
from gpulag.stats.fdr import benjamini_hochberg
from gpulag.stats.fit import fit_scale_and_shift, majority_sign
from gpulag_backends import Array, Backend

FIRM = 0.9
"""The chance of being in its module that a gene needs to be named as leading or following."""


def _bounded(*names: str) -> dict[str, type]:
    return {name + end: float for name in names for end in ("", "_low", "_high")}


_CLUSTERS = (
    _bounded("half_time")
    | {"peak_time": float, "timed_in": str, "n_up": np.int64, "n_down": np.int64}
    | dict.fromkeys(
        ("p_value", "correlation", "stability", "reproducibility", "difference", "q_differs"), float
    )
)
_MEMBERS = (
    dict.fromkeys(("scale", "shift", "q_value", "correlation"), float)
    | {"sign_unclear": bool}
    | _bounded("delay")
    | {"stability": float, "lag": np.int64, "timing": str}
)
_PROFILES = {"cluster": np.int64, "sample": str, "step": np.int64, "value": float, "time": float}
_SAMPLES = (
    {"cluster": np.int64, "sample": str}
    | _bounded("delay", "amplitude", "half_time")
    | {"q_differs": float, "note": str}
)


class Finding(NamedTuple):
    activity: Activity
    module: Module
    """In the samples where it is active."""
    reproducibility: float = np.nan


class _Described(NamedTuple):
    placement: Placement
    cluster: dict[str, Any]
    members: dict[str, Any]
    profile: dict[str, Any]
    samples: list[dict[str, Any]]


def tables_of(
    backend: Backend, findings: list[Finding], timed: Timing, cube: Cube, reference: int
) -> Modules:
    """The earliest module comes first or, with a period, the largest."""
    described = [_describe(backend, each, timed.timing, reference) for each in findings]
    described.sort(
        key=lambda each: (
            np.nan_to_num(each.cluster.get("half_time", 0)),
            -len(each.placement.rows),
        )
    )
    numbered = list(enumerate(described, 1))
    members = _table([pd.DataFrame(each.members) for each in described], _MEMBERS)
    result = tabulate(
        cube, [each.placement for each in described], members.pop("scale"), members.pop("shift")
    )
    clusters = _table([pd.DataFrame([each.cluster]) for each in described], _CLUSTERS)
    profiles = _table(
        [pd.DataFrame(each.profile).assign(cluster=at) for at, each in numbered], _PROFILES
    )
    samples = _table(
        [pd.DataFrame(each.samples).assign(cluster=at) for at, each in numbered], _SAMPLES
    )
    for table in (clusters, samples):
        # So far they are p-values.
        table["q_differs"] = benjamini_hochberg(table.q_differs.to_numpy())
    for name in members:
        result.members[name] = members[name]
    return Modules(
        result.clusters.join(clusters),
        result.members,
        profiles,
        samples,
        timed.timing,
        timed.changes,
    )


def _describe(
    backend: Backend, finding: Finding, timing: pd.DataFrame, reference: int
) -> _Described:
    activity, module, table = finding.activity, finding.module, finding.activity.table
    names, times = np.array(table.prepared.cube.samples, dtype=object), table.clock.times
    if module.length:
        starts, delays = module.members.offset, delays_in_window(module, table)
    else:
        starts, delays = (
            np.zeros(len(module), dtype=np.int64),
            delays_on_curve(backend, module, table),
        )
    rows = table.prepared.rows[module.members.genes]
    placement = Placement(rows, starts, tuple(module.samples), module.length or times.shape[1])
    members, template = _fitted(finding, placement, delays)
    members |= _placed(delays, placement, usual_step(times), is_window=bool(module.length))

    # A sample that lacks the first time has no change to be timed from it.
    firsts = np.array([activity.steps(each)[0] for each in module.samples])
    whole = module.samples[firsts == firsts.min()]
    # The reference, unless the response is far stronger elsewhere.
    main = whole[(activity.sizes[whole] * np.where(whole == reference, 2, 1)).argmax()]
    marks = {} if table.clock.period else {each: landmarks_of(activity, each) for each in whole}
    cluster = _summary(finding, members, names[main])
    if marks:
        is_rising = members["scale"] * marks[main]["change"][0] > 0
        cluster |= _spread({"half_time": marks[main]["half_time"]})
        cluster |= {"peak_time": marks[main]["peak_time"][0]}
        cluster |= {"n_up": is_rising.sum(), "n_down": (~is_rising).sum()}
        own = timing[timing["sample"] == names[main]].set_index("row").reindex(rows)
        members["timing"] = _leading(
            pd.DataFrame(members),
            own.filter(like="half_time").where((own.change > 0) == is_rising, axis=0),
        )

    samples = [compare(activity, delays, each, reference) for each in range(len(names))]
    for sample, row in enumerate(samples):
        # Of a curve that goes both ways, two samples' extremes can be different events.
        if sample in marks and (
            "delay" not in row or marks[sample]["change"][0] * marks[main]["change"][0] > 0
        ):
            row["half_time"] = marks[sample]["half_time"]
        elif marks and not row.get("note"):
            row["note"] = "no half-time to compare"
        row["sample"] = names[sample]
    which, step = np.indices(template.shape).reshape(2, -1)
    of_cell, start = module.samples[which], np.quantile(starts, 0.5, method="lower")
    profile = {"sample": names[of_cell], "step": step, "value": template.ravel()}
    profile["time"] = times[of_cell, start + step]
    return _Described(placement, cluster, members, profile, [*map(_spread, samples)])


def _fitted(finding: Finding, placement: Placement, delays: Delays) -> tuple[dict[str, Any], Array]:
    """The members' fit to the template; and the template, with a norm of 1."""
    table, members = finding.activity.table, finding.module.members
    steps = placement.starts[:, None, None] + np.arange(placement.length)
    cells = members.genes[:, None, None], finding.module.samples[:, None], steps
    template = delays.template - delays.template.mean(axis=1, keepdims=True)
    size, weights = np.linalg.norm(template) + TINY, table.weights[cells]
    shown = (delays.shown - delays.shown.mean(axis=2, keepdims=True)) / size
    fit, flat = (
        fit_scale_and_shift(np, table.means[cells], each, weights) for each in (shown, 0 * shown)
    )
    is_seen, turn = (weights > 0).any(axis=2), majority_sign(members.correlation)
    explained = np.clip(1 - fit.distance / np.where(flat.distance > 0, flat.distance, 1), 0, 1)
    columns = {
        "scale": turn * fit.scale,
        "shift": (fit.shift * is_seen).sum(axis=1) / np.maximum(is_seen.sum(axis=1), 1),
        "correlation": (turn * np.sign(fit.scale) * np.sqrt(explained)).round(4),
        "q_value": np.maximum(members.q_value, 1e-300),
        "stability": members.chance.round(3),
        "sign_unclear": delays.sign_unclear,
    }
    return columns, turn * template / size


def _summary(finding: Finding, members: dict[str, Any], timed_in: str) -> dict[str, Any]:
    activity = finding.activity
    samples = [each for each in range(len(activity.means)) if len(activity.steps(each)) > 2]
    courses = np.nan_to_num(activity.means[samples])
    apart = np.linalg.norm(courses - courses.mean(axis=0)) / (np.linalg.norm(courses) + TINY)
    return {
        "timed_in": timed_in,
        "p_value": max(finding.module.p_independent, finding.module.p_libraries),
        "correlation": np.median(np.abs(members["correlation"])).round(4),
        "stability": members["stability"].mean().round(3),
        "reproducibility": np.round(finding.reproducibility, 3),
        "difference": np.round(apart / np.sqrt(1 - 1 / len(samples)), 3)
        if len(samples) > 1
        else np.nan,
        "q_differs": activity.p_differs(samples),
    }


def _placed(
    delays: Delays, placement: Placement, step: float, *, is_window: bool
) -> dict[str, Array]:
    """To a ten-thousandth of a step or finer."""
    digits = 4 - int(np.floor(np.log10(step)))
    columns = dict(zip(_bounded("delay"), np.round(delays[:3], digits) + 0.0, strict=True))
    lags = placement.starts if is_window else np.round(columns["delay"] / step)
    # No stray gene may define lag 0.
    return columns | {"lag": lags - np.sort(lags)[max(len(lags) // 20, 1)]}


def _leading(members: pd.DataFrame, own: pd.DataFrame) -> Array:
    """Only for firm members whose `own` half-time is clearly on that side of the others'."""
    known = own.half_time.dropna().to_numpy(float)
    middle = np.median(known) if len(known) else np.nan
    agrees = np.where(members.delay < 0, own.half_time_high < middle, own.half_time_low > middle)
    is_sure = agrees & (members.stability >= FIRM) & ~members.sign_unclear
    return np.where(is_sure, leading(members, np.zeros(len(members))), "")


def _spread(row: dict[str, Any]) -> dict[str, Any]:
    """An estimate with its interval becomes three cells."""
    cells = {name: each for name, each in row.items() if np.ndim(each) == 0}
    for name in row.keys() - cells.keys():
        cells |= dict(zip(_bounded(name), row[name], strict=True))
    return cells


def _table(parts: list[pd.DataFrame], types: dict[str, Any]) -> pd.DataFrame:
    blanks = {name: {str: "", float: np.nan}.get(kind, 0) for name, kind in types.items()}
    frames = [each.reindex(columns=list(types)).astype(object) for each in parts]
    table = pd.concat(frames or [pd.DataFrame(columns=list(types))], ignore_index=True)
    return pd.DataFrame(
        {name: table[name].where(table[name].notna(), blanks[name]) for name in types}
    ).astype(types)
