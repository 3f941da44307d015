"""Modules as tables."""

import numpy as np
import pandas as pd

from gpulag.cube import Cube
from gpulag.modules.measurements import Measurements
from gpulag.modules.membership import Module
from gpulag.modules.series import Series
from gpulag.results.lagged import Placement, tabulate
from gpulag.results.modules import Modules
from gpulag.stats.fit import fit_scale_and_shift, majority_sign
from gpulag_backends import Array, Backend

_SMALLEST_P_VALUE = 1e-300
_NEARLY_AS_WELL = 0.9


def describe(
    backend: Backend,
    cube: Cube,
    rows: Array,
    modules: list[Module],
    means: Array,
    data: Measurements,
) -> Modules:
    """`rows` are the cube's rows of the genes that `means` and `data` hold."""
    weights = data.weights
    placements, members, templates = [], [_no_members()], [_no_template()]
    for number, module in enumerate(modules, 1):
        template, judged = module.template, module.members
        order = np.argsort(rows[judged.genes])
        genes = judged.genes[order]
        cells = module.cells(genes)
        fit = fit_scale_and_shift(np, means[cells], template.pattern, weights[cells])
        turn = majority_sign(fit.scale)
        seen = (weights[cells] > 0).any(axis=2)
        placements.append(
            Placement(
                rows[genes], judged.matches.start[genes], tuple(template.samples), template.length
            )
        )
        columns = {
            "scale": turn * fit.scale,
            "shift": (fit.shift * seen).sum(axis=1) / seen.sum(axis=1),
            "q_value": np.maximum(judged.q_values[order], _SMALLEST_P_VALUE),
            "correlation": turn
            * np.clip(judged.matches.correlation[genes], -1, 1).astype(float).round(4),
            "sign_unclear": _sign_unclear(backend, module, genes, data),
        }
        members.append(pd.DataFrame(columns))
        samples, steps = np.indices(template.pattern.shape).reshape(2, -1)
        names = pd.Series(cube.samples, dtype=str).array[template.samples[samples]]
        templates.append(
            pd.DataFrame(
                {
                    "cluster": number,
                    "sample": names,
                    "step": steps,
                    "value": turn * template.pattern.ravel(),
                }
            )
        )

    described = pd.concat(members[1:] or members, ignore_index=True)
    result = tabulate(cube, placements, described.pop("scale"), described.pop("shift"))
    for name in described:
        result.members[name] = described[name]
    log_p = np.array([module.log_p for module in modules], dtype=float)
    result.clusters["p_value"] = np.maximum(np.exp(log_p), _SMALLEST_P_VALUE)
    strength = described.correlation.abs().groupby(result.members.cluster).median()
    result.clusters["correlation"] = strength.to_numpy().round(4)
    return Modules(
        result.clusters,
        result.members,
        pd.concat(templates[1:] or templates, ignore_index=True),
    )


def _sign_unclear(backend: Backend, module: Module, genes: Array, data: Measurements) -> Array:
    """In periodic data, half a period's lag looks like a change of sign.

    That start may lie beyond the series' ends, so windows may overhang by a third here.
    """
    overhang = module.template.length // 3
    padding = (0, 0), (0, 0), (overhang, overhang)
    series = Series.of(backend, *(np.pad(each[genes], padding) for each in data))
    anywhere = module.template._replace(
        log_prior=np.zeros(len(module.template.log_prior) + 2 * overhang)
    )
    up, down = (series.match(anywhere, sign=sign).correlation for sign in (1, -1))
    own = module.members.matches.correlation[genes]
    other = np.where(own > 0, -down, up)
    return (other >= _NEARLY_AS_WELL * np.abs(own)) & (1 - other**2 <= 2 * (1 - own**2) + 0.01)


def _no_members() -> pd.DataFrame:
    columns = dict.fromkeys(("scale", "shift", "q_value", "correlation"), float) | {
        "sign_unclear": bool
    }
    return pd.DataFrame(columns=list(columns)).astype(columns)


def _no_template() -> pd.DataFrame:
    columns = {"cluster": np.int64, "sample": str, "step": np.int64, "value": float}
    return pd.DataFrame(columns=list(columns)).astype(columns)
