"""Penalised least squares for a curve, from genes that are pooled by their delays."""

import numpy as np

from gpulag.modules import tuning
from gpulag.modules.series import TINY
from gpulag_backends import Array


def normal_equations(
    values: Array, weights: Array, basis: Array, chances: Array, scales: Array
) -> tuple[Array, Array]:
    """With a free level for each series. `values` and `weights` are [sample, time, gene].

    `basis` is [clock, delay, time, coefficient], and the others are [delay, gene].
    """
    n_coefficients, loadings = basis.shape[3], chances * scales
    totals = loadings @ (weights * values).mT
    if weights.shape[2] > 1:
        mass = (loadings * scales) @ weights.mT
    else:
        mass = (loadings * scales).sum(axis=1)[None, :, None] * np.ones(basis.shape[2])
    rows = basis.reshape(len(basis), -1, n_coefficients)
    weighted = basis * mass[..., None]
    levels = weighted.sum(axis=2) / np.sqrt(mass.sum(axis=2, keepdims=True) + TINY)
    normal = weighted.reshape(len(weighted), -1, n_coefficients).mT @ rows - levels.mT @ levels
    return normal, (totals.reshape(len(totals), 1, -1) @ rows).mT


def smoothed(
    normal: Array, target: Array, roughness: Array, noise: float | None
) -> tuple[Array, float]:
    """Given the `noise` of a value, Mallows's Cp chooses the penalty. Otherwise it is the least."""
    size = np.mean(np.diagonal(normal, axis1=1, axis2=2)) + TINY
    least = normal + size * (tuning.PENALTIES[0] * roughness + 1e-7 * np.eye(normal.shape[1]))
    if noise is None:
        return np.linalg.solve(least, target)[..., 0], float(normal.shape[1])
    # In these axes, a stronger penalty only shrinks each coordinate.
    whitening = np.linalg.inv(np.linalg.cholesky(least))
    rough, axes = np.linalg.eigh(whitening @ (size * roughness) @ whitening.mT)
    axes = whitening.mT @ axes
    coordinates, seen = (axes.mT @ target)[..., 0], (axes * (normal @ axes)).sum(axis=1)
    more = np.array(tuning.PENALTIES)[:, None, None] - tuning.PENALTIES[0]
    kept = 1 / (1 + more * np.maximum(rough, 0))
    dfs = (kept * seen).sum(axis=2).mean(axis=1)
    misfit = ((kept * seen - 2) * kept * coordinates**2).sum(axis=2).mean(axis=1)
    best = np.argmin(misfit + tuning.COST_OF_DF * noise * dfs)
    return (axes @ (kept[best] * coordinates)[..., None])[..., 0], float(dfs[best])
