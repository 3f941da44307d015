"""Modules as tables."""

from typing import Any

import numpy as np
import pandas as pd

from gpulag.modules import samples as by_sample
from gpulag.modules import tuning
from gpulag.modules.competition import Module
from gpulag.modules.curves import centred
from gpulag.modules.delays import Timing, time_members
from gpulag.modules.measurements import Measurements
from gpulag.modules.series import TINY
from gpulag.preparation.prepare import Prepared
from gpulag.results.lagged import Placement, tabulate
from gpulag.results.modules import Modules
from gpulag.stats.fit import fit_scale_and_shift, majority_sign
from gpulag_backends import Array

_SMALLEST_P_VALUE = 1e-300
_MEMBERS: dict[str, type] = dict.fromkeys(("scale", "shift", "q_value", "correlation"), float) | {
    "sign_unclear": bool
}
_MEMBERS |= dict.fromkeys(("delay", "delay_low", "delay_high", "stability"), float) | {
    "lag": np.int64
}
_PROFILES = {"cluster": np.int64, "sample": str, "step": np.int64, "value": float, "time": float}
_SAMPLES = {"cluster": np.int64, "sample": str} | dict.fromkeys(by_sample.COLUMNS, float)


def describe(
    modules: list[Module],
    prepared: Prepared,
    data: Measurements,
    reference: int,
    *,
    has_replicates: bool,
) -> Modules:
    cube, names = prepared.cube, np.array(prepared.cube.samples, dtype=object)
    means = prepared.conditions.over_time(cube)[0]
    placements, members, profiles, comparisons = [], [], [], []
    for number, found in enumerate(modules, 1):
        module = found._replace(
            members=found.members.only(np.argsort(data.rows[found.members.genes]))
        )
        genes, timing = module.members.genes, time_members(module, data)
        placement = Placement(
            prepared.rows[data.rows[genes]],
            module.starts,
            tuple(module.samples),
            module.scored.core.length or cube.shape[2],
        )
        fits, pattern, times = _fit_members(module, timing, means, data)
        placements.append(placement)
        members.append(fits | _delays(module, timing, data) | _certainty(module, data))
        sample, step = np.indices(pattern.shape).reshape(2, -1)
        place = {"cluster": number, "sample": names[module.samples[sample]], "step": step}
        profiles.append(place | {"value": pattern.ravel(), "time": times.ravel()})
        table = by_sample.compare_samples(module, timing, data, reference)
        comparisons.append(
            {"cluster": number, "sample": names}
            | dict(zip(by_sample.COLUMNS, table.T, strict=True))
        )

    described = _table(members, _MEMBERS)
    result = tabulate(cube, placements, described.pop("scale"), described.pop("shift"))
    for name in described:
        result.members[name] = described[name]
    clusters, of_module = result.clusters, described.groupby(result.members.cluster)
    clusters["p_value"] = _p_values([each.log_p for each in modules])
    clusters["correlation"] = (
        described.correlation.abs().groupby(result.members.cluster).median().to_numpy().round(4)
    )
    clusters["stability"] = of_module.stability.mean().to_numpy().round(3)
    clusters["p_independent"] = _p_values([each.log_p_independent for each in modules])
    if has_replicates:
        clusters["replicate_agreement"] = np.array(
            [each.replicate_agreement for each in modules], float
        ).round(4)
    return Modules(
        clusters, result.members, _table(profiles, _PROFILES), _table(comparisons, _SAMPLES)
    )


def _fit_members(
    module: Module, timing: Timing, means: Array, data: Measurements
) -> tuple[dict[str, Array], Array, Array]:
    """The members' columns; and the template at delay 0, of norm 1, with its real times."""
    genes, samples = module.members.genes, module.samples
    times = module.starts[:, None, None] + np.arange(module.scored.core.length or means.shape[2])
    usual = times[np.argmin(np.abs(timing.delay - timing.median)), 0]
    shown = timing.curve.shown(np.r_[timing.median, timing.delay])[
        np.isin(timing.curve.samples, samples)
    ]
    pattern = centred(shown[:, 0, usual], np.ones(len(usual)))
    size = np.linalg.norm(pattern) + TINY
    shown = np.take_along_axis(shown[:, 1:].transpose(1, 0, 2), times, axis=2)
    shown = (shown - shown.mean(axis=2, keepdims=True)) / size
    values = means[data.rows[genes, None, None], samples[:, None], times]
    weights = data.weights[genes[:, None, None], samples[:, None], times].astype(float)
    fit, flat = (fit_scale_and_shift(np, values, each, weights) for each in (shown, 0 * shown))
    seen, turn = (weights > 0).any(axis=2), majority_sign(fit.scale)
    explained = np.clip(1 - fit.distance / np.where(flat.distance > 0, flat.distance, 1), 0, 1)
    columns = {
        "scale": turn * fit.scale,
        "shift": (fit.shift * seen).sum(axis=1) / np.maximum(seen.sum(axis=1), 1),
        "correlation": (turn * np.sign(fit.scale) * np.sqrt(explained)).round(4),
    }
    return columns, turn * pattern / size, data.timeline.times[samples[:, None], usual]


def _delays(module: Module, timing: Timing, data: Measurements) -> dict[str, Array]:
    """Against the median member, and to a ten-thousandth of a step or finer."""
    timeline = data.timeline
    moved = timeline.wrapped(timing.delay - timing.median) - timing.delay
    digits = 4 - int(np.floor(np.log10(timeline.step)))
    named = {"delay": timing.delay, "delay_low": timing.low, "delay_high": timing.high}
    columns = {name: (each + moved).round(digits) + 0.0 for name, each in named.items()}
    steps = np.round(columns["delay"] / timeline.step) if module.course else module.starts
    # No stray gene may define lag 0.
    first = np.sort(steps)[max(int(tuning.STRAY_SHARE * len(steps)), 1)]
    return columns | {"lag": steps - first, "sign_unclear": timing.sign_unclear}


def _certainty(module: Module, data: Measurements) -> dict[str, Array]:
    """Stability is the share of the clusterings, or of half the members' patterns, that agree."""
    genes, q_values, _ = module.members
    if module.course:
        stability = module.course.votes[genes].astype(float)
    else:
        weakest = np.abs(module.scored.matches.correlation[genes]).min()
        stability = module.aligned(data).share_of_halves_that_keep(weakest)
    return {"q_value": np.maximum(q_values, _SMALLEST_P_VALUE), "stability": stability.round(3)}


def _p_values(logs: list[float]) -> Array:
    return np.clip(np.exp(np.array(logs, dtype=float)), _SMALLEST_P_VALUE, 1)


def _table(parts: list[dict[str, Any]], types: dict[str, Any]) -> pd.DataFrame:
    frames = [pd.DataFrame(each) for each in parts] or [pd.DataFrame(columns=list(types))]
    return pd.concat(frames, ignore_index=True)[list(types)].astype(types)
