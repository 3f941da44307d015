"""Modules as tables."""

from typing import Any

import numpy as np
import pandas as pd

from gpulag.modules import samples as by_sample
from gpulag.modules import tuning
from gpulag.modules.aligned import Aligned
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
    for number, module in enumerate(modules, 1):
        module = module._replace(
            members=module.members.only(np.argsort(data.rows[module.members.genes]))
        )
        genes, timing = module.members.genes, time_members(module, data)
        samples = module.course.samples if module.course else timing.curve.samples
        times = np.broadcast_to(
            module.cells(genes)[2], (len(genes), 1, module.scored.core.length or cube.shape[2])
        )
        starts = times[:, 0, 0]
        placements.append(
            Placement(prepared.rows[data.rows[genes]], starts, tuple(samples), times.shape[2])
        )
        usual = times[np.argmin(np.abs(timing.delay - timing.median)), 0]
        shown = timing.curve.shown(np.r_[timing.median, timing.delay])[
            np.isin(timing.curve.samples, samples)
        ]
        pattern = centred(shown[:, 0, usual], np.ones(len(usual)))
        size = np.linalg.norm(pattern) + TINY
        shown = np.take_along_axis(shown[:, 1:].transpose(1, 0, 2), times, axis=2)
        shown = (shown - shown.mean(axis=2, keepdims=True)) / size
        cells = samples[:, None], times
        columns = _fits(
            means[data.rows[genes, None, None], *cells],
            shown,
            data.weights[genes[:, None, None], *cells],
        )
        signs = np.where(module.scored.matches.correlation[genes] < 0, -1, 1)
        turn = majority_sign(columns["scale"])
        columns["scale"] *= turn
        columns["correlation"] *= turn
        steps = (
            starts
            if module.scored.core.length
            else np.round((timing.delay - timing.median) / data.timeline.step).astype(np.int64)
        )
        members.append(
            columns
            | _delays(timing, data)
            | {
                "q_value": np.maximum(module.members.q_values, _SMALLEST_P_VALUE),
                "stability": _stability(module, data, starts, signs).astype(float).round(3),
                "lag": steps - _first_common(steps),
            }
        )
        sample, step = np.indices(pattern.shape).reshape(2, -1)
        profiles.append(
            {
                "cluster": number,
                "sample": names[samples[sample]],
                "step": step,
                "value": turn * pattern.ravel() / size,
                "time": data.timeline.times[samples[sample], usual[step]],
            }
        )
        best = np.argsort(
            -module.scored.matches.score[genes] * (genes < data.n_counted), kind="stable"
        )[: tuning.MOST_IN_CURVE]
        kept = None if timing.counted_times is None else timing.counted_times[best]
        table = by_sample.compare_samples(
            data, genes[best], timing.delay[best], signs[best], kept, samples, reference
        )
        comparisons.append(
            {
                "cluster": number,
                "sample": names,
                **dict(zip(by_sample.COLUMNS, table.T, strict=True)),
            }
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


def _fits(means: Array, shown: Array, weights: Array) -> dict[str, Array]:
    fit, flat = (
        fit_scale_and_shift(np, means, each, weights.astype(float)) for each in (shown, 0 * shown)
    )
    seen = (weights > 0).any(axis=2)
    explained = 1 - fit.distance / np.where(flat.distance > 0, flat.distance, 1)
    return {
        "scale": fit.scale,
        "shift": (fit.shift * seen).sum(axis=1) / np.maximum(seen.sum(axis=1), 1),
        "correlation": (np.sign(fit.scale) * np.sqrt(np.clip(explained, 0, 1))).round(4),
    }


def _delays(timing: Timing, data: Measurements) -> dict[str, Array]:
    """Against the median member, and to a ten-thousandth of a step or finer."""
    turns = data.timeline.wrapped(timing.delay, timing.median) - timing.delay
    digits = 4 - int(np.floor(np.log10(data.timeline.step)))
    named = {"delay": timing.delay, "delay_low": timing.low, "delay_high": timing.high}
    return {
        name: (each + turns - timing.median).round(digits) + 0.0 for name, each in named.items()
    } | {"sign_unclear": timing.sign_unclear}


def _first_common(steps: Array) -> int:
    """The earliest step, leaving aside a few strays."""
    return int(np.sort(steps)[max(int(tuning.STRAY_SHARE * len(steps)), 1)])


def _stability(module: Module, data: Measurements, starts: Array, signs: Array) -> Array:
    """The share of the clusterings, or of the patterns from half the members, that keep a gene."""
    genes, core = module.members.genes, module.scored.core
    if module.course:
        return module.course.votes[genes]
    window = Aligned(
        data, genes, starts, core.template.samples, core.template.covered[0].sum(), signs
    )
    return window.share_of_halves_that_keep(np.abs(module.scored.matches.correlation[genes]).min())


def _p_values(logs: list[float]) -> Array:
    return np.clip(np.exp(np.array(logs, dtype=float)), _SMALLEST_P_VALUE, 1)


def _table(parts: list[dict[str, Any]], types: dict[str, Any]) -> pd.DataFrame:
    frames = [pd.DataFrame(each) for each in parts] or [pd.DataFrame(columns=list(types))]
    return pd.concat(frames, ignore_index=True)[list(types)].astype(types)
