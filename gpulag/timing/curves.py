"""Each gene's curve, under a mixture of kernels and sizes that is learned from all genes."""

from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple, Self

import numpy as np

from gpulag.stats.kernels import change_kernels
from gpulag.stats.mixture import mixture_shares, representative
from gpulag.timing.responses import Response
from gpulag.timing.spectra import Spectrum, Whitened
from gpulag_backends import Array, Backend

_SIZES = 10
# So that a few genes cannot rule out any kind of curve.
_GENES_IN_ADVANCE = 3
# Each kernel costs an eigendecomposition for each gene.
_LEAST_SHARE = 0.04
_JITTER = 1e-10


class Posterior(NamedTuple):
    """On the device: a normal distribution with the mixture's mean and covariance."""

    mean: Array
    """[gene, later time]"""
    root: Array
    """[gene, later time, later time]: the covariance's Cholesky factor."""


@dataclass(frozen=True)
class CurvePrior:
    backend: Backend
    kernels: list[Array]
    sizes: Array
    shares: Array
    """[kernel, size]"""

    @classmethod
    def learn(cls, backend: Backend, response: Response) -> Self:
        kernels = change_kernels(response.times)
        squares = np.nan_to_num(response.changes**2).mean(axis=1)
        some = representative(squares)
        least = np.quantile(np.median(response.variances[some], axis=1), 0.1) / 10
        sizes = np.geomspace(least, max(2 * squares.max(), 1000 * least), _SIZES)

        def evidence(tile: slice) -> Array:
            found = [*map(Whitened.of(backend, *response.of_genes(some[tile])).spectrum, kernels)]
            return backend.to_host(_log_evidence(backend, found, backend.to_device(sizes)))

        logs = np.concatenate(list(backend.map_tiles(evidence, response.tiles(backend, len(some)))))
        shares = mixture_shares(logs, _GENES_IN_ADVANCE / logs.shape[1])
        shares = shares.reshape(len(kernels), _SIZES)
        # The smallest sizes of all kernels are alike, so they do not show that one is needed.
        is_needed = shares[:, 2:].sum(axis=1) >= _LEAST_SHARE * shares[:, 2:].sum()
        is_needed[0] = True  # the random walk, which can follow any gene that is rare
        return cls(backend, list(compress(kernels, is_needed)), sizes, shares[is_needed])

    def posterior(self, changes: Array, covariance: Array) -> Posterior:
        backend, xp = self.backend, self.backend.xp
        found = [*map(Whitened.of(backend, changes, covariance).spectrum, self.kernels)]
        sizes = backend.to_device(self.sizes)
        logs = _log_evidence(backend, found, sizes) + backend.to_device(np.log(self.shares).ravel())
        chances = xp.exp(logs - xp.max(logs, axis=1, keepdims=True))
        chances = chances / xp.sum(chances, axis=1, keepdims=True)
        curves, spread = [], 0.0
        for at, each in enumerate(found):
            variances = each.variances(sizes)
            curves.append((variances * each.scores[:, None, :]) @ each.axes.mT)
            left = chances[:, None, at * _SIZES : (at + 1) * _SIZES] @ variances
            spread = spread + (each.axes * left) @ each.axes.mT
        means = xp.concat(curves, axis=1)
        mean = chances[:, None, :] @ means
        apart = means - mean
        spread = spread + (apart.mT * chances[:, None, :]) @ apart
        jitter = _JITTER * xp.eye(changes.shape[1], dtype=xp.float64, device=backend.device)
        spread = spread + xp.linalg.trace(spread)[:, None, None] * jitter
        return Posterior(mean[:, 0, :], xp.linalg.cholesky(spread))


def _log_evidence(backend: Backend, found: list[Spectrum], sizes: Array) -> Array:
    """[gene, kernel and size], against a flat line."""
    fits = (each.fit(backend, sizes) for each in found)
    return backend.xp.concat([(explained - penalty) / 2 for explained, penalty in fits], axis=1)
