"""Surrogates that are as smooth as the genes, and whose samples are as alike.

Each gene is taken as a Gaussian process with added noise. One short series says little about its
smoothness, so the distribution of the models is first estimated from all genes.
"""

import numpy as np

from gpulag.modules import tuning
from gpulag.modules.series import TINY, Series, floats, laid_out
from gpulag.modules.surrogates import Surrogates, random_signs
from gpulag.modules.timeline import Timeline
from gpulag_backends import Array

_EM_STEPS = 60
_FEWEST_FOR_SPREADS = 60


def equally_smooth(
    series: Series, timeline: Timeline, count: int, rng: np.random.Generator
) -> Surrogates:
    """Some genes' own innovations in a random order and sign, which all of a gene's samples share."""
    backend, xp = series.backend, series.backend.xp
    n_samples, n_times, _ = series.values.shape
    n_sources = min(
        series.n_genes, max(tuning.SERIES_FOR_SMOOTHNESS // n_samples, tuning.FEWEST_SOURCES)
    )
    copies = -(-count // n_sources)
    # Differences, since a series' level is unknown.
    filled = series.filled[..., :n_sources]
    changes = laid_out(backend, filled[:, 1:, :] - filled[:, :-1, :], (2, 0, 1))
    factors = np.linalg.cholesky(np.diff(np.diff(_covariances(timeline), axis=1), axis=2))
    whitenings = floats(backend, np.linalg.inv(factors).mT)
    colourings = floats(backend, np.pad(factors.cumsum(axis=1), ((0, 0), (1, 0), (0, 0))).mT)
    log_volumes = np.log(np.diagonal(factors, axis1=1, axis2=2)).sum(axis=1)
    models = backend.to_device(
        _draw(_log_likelihoods(series, changes, whitenings, log_volumes), rng)
    )

    def by_own_model(rows: Array, matrices: Array) -> Array:
        tiles = backend.tiles(n_sources, 4 * n_times * max(n_times, rows.shape[1]))
        return xp.concat([rows[at, ...] @ xp.take(matrices, models[at], axis=0) for at in tiles])

    innovations = by_own_model(changes, whitenings)
    spreads = _spreads(series, innovations)
    order = rng.permuted(
        np.tile(np.arange(n_times - 1, dtype=np.int16), (n_sources * copies, 1)), axis=1
    )
    rows = xp.astype(backend.to_device(order.reshape(n_sources, -1)), xp.int64)
    rows += backend.arange(n_sources)[:, None] * (n_times - 1)
    moved = xp.take(
        xp.reshape((innovations / spreads).mT, (-1, n_samples)), xp.reshape(rows, (-1,)), axis=0
    )
    moved *= floats(backend, random_signs((order.size, 1), rng))
    moved = xp.reshape(moved, (-1, n_times - 1, n_samples)).mT * spreads
    values = by_own_model(xp.reshape(moved, (n_sources, -1, n_times - 1)), colourings)
    values = laid_out(
        backend, xp.reshape(values, (n_sources, copies, n_samples, n_times)), (2, 3, 1, 0)
    )
    values = xp.reshape(values, (n_samples, n_times, -1))
    values -= xp.mean(values, axis=1, keepdims=True)
    source = np.tile(np.arange(n_sources), copies)
    weights = series.take(source).weights if series.is_weighted else series.weights
    return Surrogates(Series(backend, values, weights), backend.to_device(source))


def _covariances(timeline: Timeline) -> Array:
    """[model, time, time]: from jagged to very smooth, in steps and, if they differ, in real time."""
    n_times = timeline.n_times
    steps = np.arange(n_times, dtype=float)
    elapsed = timeline.times - timeline.times[:, :1]
    real = (elapsed / elapsed[:, -1:]).mean(axis=0) * (n_times - 1)
    models = [np.eye(n_times), (-0.4) ** np.abs(steps - steps[:, None])]
    for clock in [steps] if np.allclose(real, steps, atol=0.25) else [steps, real]:
        for scale in np.geomspace(1, n_times, tuning.TIME_SCALES):
            apart = np.abs(clock - clock[:, None]) / scale
            for kernel in np.exp(-apart), (1 + apart) * np.exp(-apart), np.exp(-(apart**2) / 2):
                variance = 1 - kernel.mean()
                models += [
                    kernel + noise * variance * np.eye(n_times) for noise in tuning.ADDED_NOISE
                ]
    return np.array(models)


def _log_likelihoods(
    series: Series, changes: Array, whitenings: Array, log_volumes: Array
) -> Array:
    """[gene, model], on the host, whatever the size of each series."""
    backend, xp = series.backend, series.backend.xp
    (n_genes, n_samples, n_changes), n_models = changes.shape, whitenings.shape[0]
    flat = xp.reshape(changes, (-1, n_changes))
    varies = xp.astype(xp.vecdot(flat, flat) > 1e-8, xp.float32)
    volumes = floats(backend, log_volumes[:, None])

    def some(models: slice) -> Array:
        innovations = flat @ whitenings[models, ...]
        logs = (
            -n_changes / 2 * xp.log(xp.vecdot(innovations, innovations) + TINY) - volumes[models, :]
        )
        return xp.sum(xp.reshape(logs * varies, (-1, n_genes, n_samples)), axis=2)

    tiles = backend.tiles(n_models, 4 * flat.shape[0] * n_changes)
    return backend.to_host(xp.concat(list(backend.map_tiles(some, tiles)))).T


def _draw(logs: Array, rng: np.random.Generator) -> Array:
    """A model for each gene from its posterior, under the prior that suits all genes best."""
    likelihoods = np.exp(np.maximum(logs - logs.max(axis=1, keepdims=True), -40))
    prior = np.ones(logs.shape[1], dtype=np.float32)
    for _ in range(_EM_STEPS):
        prior = prior * (1 / (likelihoods @ prior) @ likelihoods) / len(logs) + np.float32(1e-9)
    running = (likelihoods * prior).cumsum(axis=1)
    return (running[:, :-1] < rng.random((len(logs), 1)) * running[:, -1:]).sum(axis=1)


def _spreads(series: Series, innovations: Array) -> Array:
    """[sample, time]: what all genes share there, such as a noisy library, stays in its place."""
    xp = series.backend.xp
    if innovations.shape[0] < _FEWEST_FOR_SPREADS:
        return xp.ones_like(innovations[0, ...])
    # From square roots, so that neither outliers nor ties decide.
    roots = xp.sqrt(xp.abs(innovations))
    spreads = xp.mean(roots / (xp.mean(roots, axis=2, keepdims=True) + TINY), axis=0) ** 2
    return spreads + 1e-3
