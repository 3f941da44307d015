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


class Smoothness:
    """How smooth each of some genes is."""

    def __init__(self, series: Series, timeline: Timeline) -> None:
        backend, (n_samples, _, n_genes) = series.backend, series.values.shape
        wanted = max(tuning.SERIES_FOR_SMOOTHNESS // n_samples, tuning.FEWEST_SOURCES)
        self.series, filled = series, series.filled[..., : min(n_genes, wanted)]
        # Differences, since a series' level is unknown.
        self.changes = laid_out(backend, filled[:, 1:, :] - filled[:, :-1, :], (2, 0, 1))
        factors = np.linalg.cholesky(np.diff(np.diff(_covariances(timeline), axis=1), axis=2))
        self.whitenings = floats(backend, np.linalg.inv(factors).mT)
        self.colourings = floats(
            backend, np.pad(factors.cumsum(axis=1), ((0, 0), (1, 0), (0, 0))).mT
        )
        log_volumes = np.log(np.diagonal(factors, axis1=1, axis2=2)).sum(axis=1)
        self.posterior = _posterior(
            _log_likelihoods(series, self.changes, self.whitenings, log_volumes)
        )

    def typical(self, count: int, rng: np.random.Generator) -> Surrogates:
        """From each gene's likeliest model, so that a smooth module does not affect the rest."""
        return self._surrogates(self.posterior.argmax(axis=1), count, rng)

    def possible(self, count: int, rng: np.random.Generator) -> Surrogates:
        """From a model that is drawn from each gene's posterior."""
        draws = rng.random((len(self.posterior), 1))
        return self._surrogates(
            (self.posterior.cumsum(axis=1)[:, :-1] < draws).sum(axis=1), count, rng
        )

    def _surrogates(self, models: Array, count: int, rng: np.random.Generator) -> Surrogates:
        """The genes' own innovations in a random order and sign, which a gene's samples share."""
        series, backend, xp = self.series, self.series.backend, self.series.backend.xp
        n_sources, n_samples, n_changes = self.changes.shape
        copies, own = -(-count // n_sources), backend.to_device(models)

        def by_own_model(rows: Array, matrices: Array) -> Array:
            tiles = backend.tiles(n_sources, 4 * n_changes * max(n_changes, rows.shape[1]))
            return xp.concat([rows[at, ...] @ xp.take(matrices, own[at], axis=0) for at in tiles])

        innovations = by_own_model(self.changes, self.whitenings)
        spreads = _spreads(series, innovations)
        order = rng.permuted(np.tile(np.arange(n_changes), (n_sources * copies, 1)), axis=1)
        rows = (
            backend.to_device(order.reshape(n_sources, -1))
            + backend.arange(n_sources)[:, None] * n_changes
        )
        by_time = xp.reshape((innovations / spreads).mT, (-1, n_samples))
        moved = xp.take(by_time, xp.reshape(rows, (-1,)), axis=0)
        moved *= floats(backend, random_signs((order.size, 1), rng))
        moved = xp.reshape(moved, (-1, n_changes, n_samples)).mT * spreads
        values = by_own_model(xp.reshape(moved, (n_sources, -1, n_changes)), self.colourings)
        values = laid_out(
            backend, xp.reshape(values, (n_sources, copies, n_samples, -1)), (2, 3, 1, 0)
        )
        values = xp.reshape(values, (n_samples, n_changes + 1, -1))
        values -= xp.mean(values, axis=1, keepdims=True)
        source = np.tile(np.arange(n_sources), copies)
        return Surrogates(
            Series(backend, values, series.weights_of(source)), backend.to_device(source)
        )


def _covariances(timeline: Timeline) -> Array:
    """[model, time, time]: from jagged to very smooth, in steps and also in uneven real time."""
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


def _posterior(logs: Array) -> Array:
    """[gene, model], under the prior that suits all the genes best."""
    likelihoods = np.exp(np.maximum(logs - logs.max(axis=1, keepdims=True), -40))
    prior = np.ones(logs.shape[1], dtype=np.float32)
    for _ in range(_EM_STEPS):
        prior = prior * (1 / (likelihoods @ prior) @ likelihoods) / len(logs) + np.float32(1e-9)
    return likelihoods * prior / (likelihoods @ prior)[:, None]


def _spreads(series: Series, innovations: Array) -> Array:
    """[sample, time]: what all genes share there, such as a noisy library, stays in its place."""
    xp = series.backend.xp
    if innovations.shape[0] < _FEWEST_FOR_SPREADS:
        return xp.ones_like(innovations[0, ...])
    # From square roots, so that neither outliers nor ties decide.
    roots = xp.sqrt(xp.abs(innovations))
    spreads = xp.mean(roots / (xp.mean(roots, axis=2, keepdims=True) + TINY), axis=0) ** 2
    return spreads + 1e-3
