"""Genes that vary on their own: a mixture of covariances, each for a gene's direction alone.

Under a covariance V, a direction x with p free values has the density |V|^-1/2 (x' V^-1 x)^(-p/2),
whatever the gene's size. All densities here are logs of that.
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, NamedTuple, Self

import numpy as np

from gpulag.modules.model.genes import TINY, floats
from gpulag.stats.kernels import course_kernels
from gpulag.stats.mixture import mixture_shares
from gpulag_backends import Array, Backend

ADDED_NOISE = 0.003, 0.01, 0.03, 0.1, 0.3, 1.0
"""Over the variance of the smooth part: from a clean curve to a faint one."""
SAMPLE_CORRELATIONS = 0.0, 0.6, 0.9, 1.0
WILD_SIZES = 1.0, 8.0
"""Of one wild value or time, over the sum of squares of all the others."""
GENES_TO_LEARN_FROM = 1000
"""Enough to estimate what all genes share to a few percent."""


class Family(NamedTuple):
    """Covariances that have the same axes, and so cost one rotation."""

    over_samples: Array | None
    over_times: Array
    """[time, axis], without the constant."""
    over_both: Array | None
    variances: Array
    """[covariance, axis], along the axes of all samples."""
    is_smooth: bool = False

    def on(self, backend: Backend) -> "Family":
        arrays = (each if each is None else floats(backend, each) for each in self[:4])
        return Family._make([*arrays, self.is_smooth])

    def rotate(self, xp: Any, values: Array) -> Array:
        """From `[gene, sample, time]` to `[gene, axis]`."""
        n_genes, n_samples, n_times = values.shape
        rotated = xp.reshape(values, (-1, n_times)) @ self.over_times
        if self.over_samples is not None:
            rotated = self.over_samples @ xp.reshape(rotated, (n_genes, n_samples, -1))
        rotated = xp.reshape(rotated, (n_genes, -1))
        return rotated if self.over_both is None else rotated @ self.over_both


@dataclass(frozen=True, eq=False)
class Background:
    backend: Backend
    families: tuple[Family, ...]
    """On the host. Each covariance has a determinant of 1, and the first is white noise."""

    @classmethod
    def of(cls, backend: Backend, times: Array, values: Array) -> Self:
        """For genes like `values[gene, sample, time]`, whose times may differ in their noise."""
        noise, moves = (
            np.median((each**2).mean(axis=1), axis=0) + TINY for each in (values, np.diff(values))
        )
        walk, n_samples = np.minimum.outer(*[np.append(0, moves.cumsum())] * 2), values.shape[1]
        own = *_over_time(np.diag(noise), n_samples, False), *_over_time(walk, n_samples, True)
        return cls(backend, (*_fixed_families(tuple(times), n_samples), *own))

    @classmethod
    def fixed(cls, backend: Backend, times: Array, n_samples: int) -> Self:
        return cls(backend, _fixed_families(tuple(times), n_samples))

    def with_covariance_of(self, values: Array) -> Self:
        """Add whatever these genes have in common, stronger and weaker too."""
        white = self.families[0]
        rotated = white.rotate(np, values)
        rotated /= np.linalg.norm(rotated, axis=1, keepdims=True) + TINY
        sizes, axes = np.linalg.eigh(rotated.T @ rotated + np.eye(rotated.shape[1]))
        variances = _scaled(sizes ** np.arange(0.5, 3, 0.5)[:, None])
        free = Family(white.over_samples, white.over_times, axes, variances)
        return type(self)(self.backend, (*self.families, free))

    @cached_property
    def on_device(self) -> list[Family]:
        return [each.on(self.backend) for each in self.families]

    @cached_property
    def kernels(self) -> list[tuple[int, int]]:
        """The family and the row of each covariance."""
        sizes = (len(each.variances) for each in self.families)
        return [(family, row) for family, size in enumerate(sizes) for row in range(size)]

    @cached_property
    def is_smooth(self) -> Array:
        """[component]"""
        flags = [self.families[family].is_smooth for family, _ in self.kernels]
        return np.pad(flags, (0, len(WILD_SIZES) * len(self.families[0].over_times)))

    def whiten(self, kernel: int, values: Array) -> Array:
        """[gene, axis]: the directions of `values`, where this covariance is the identity."""
        (at, row), xp = self.kernels[kernel], self.backend.xp
        family = self.on_device[at]
        return family.rotate(xp, values) / xp.sqrt(family.variances[row, :])

    def products(self, left: Array, right: Array | None = None) -> Array:
        """[gene, kernel]: x' V^-1 y, or x' V^-1 x."""
        xp, products = self.backend.xp, []
        for family in self.on_device:
            first = family.rotate(xp, left)
            second = first if right is None else family.rotate(xp, right)
            products.append((first * second) @ (1 / family.variances).T)
        return xp.concat(products, axis=1)

    def densities(self, values: Array) -> Array:
        """[gene, component]: under each covariance, and then with one wild value or time."""
        xp, (_, n_samples, n_times) = self.backend.xp, values.shape
        df, squares = n_samples * (n_times - 1), self.products(values) + TINY
        centred = values - xp.mean(values, axis=2, keepdims=True)
        centred = centred * xp.sqrt(n_times / (n_times - 1) / squares[:, :1, None])
        # A step right after the first time is the commonest response, so that time is not wild.
        by_value = xp.max(centred[:, :, 1:] ** 2, axis=(1, 2))[:, None]
        by_time = xp.sum(centred[:, :, 1:], axis=1) ** 2 / n_samples
        shares = xp.minimum(xp.concat([by_value, by_time], axis=1), 1.0)
        wild = [
            xp.log(
                squares[:, :1] * (1 - size / (size + 1 / df) * shares) * (1 + size * df) ** (1 / df)
            )
            for size in WILD_SIZES
        ]
        return -df / 2 * xp.concat([xp.log(squares), *wild], axis=1)

    def shares(self, values: Array) -> Array:
        """[component], on the host: how common each is among these genes."""
        logs = self.backend.to_host(self.densities(values)).astype(float)
        return mixture_shares(logs, 1 / logs.shape[1])

    def log_density(self, values: Array, shares: Array) -> Array:
        """[gene], under the mixture."""
        backend, xp = self.backend, self.backend.xp
        on_device = floats(backend, shares)

        def mixed(genes: slice) -> Array:
            logs = self.densities(values[genes, ...])
            highest = xp.max(logs, axis=1)
            return highest + xp.log(xp.exp(xp.maximum(logs - highest[:, None], -50.0)) @ on_device)

        tiles = backend.tiles(values.shape[0], 4 * len(shares))
        return xp.concat(list(backend.map_tiles(mixed, tiles)))


@lru_cache(maxsize=32)
def _fixed_families(times: tuple[float, ...], n_samples: int) -> tuple[Family, ...]:
    white = _over_time(np.eye(len(times)), n_samples, is_smooth=False)
    kernels = course_kernels(np.array(times))
    return (*white, *(each for one in kernels for each in _over_time(one, n_samples, True)))


def _over_time(kernel: Array, n_samples: int, is_smooth: bool) -> list[Family]:
    """With this kernel in all samples, which may be correlated, or in one sample alone."""
    contrasts = _mean_and_contrasts(len(kernel))[1:].T
    sizes, axes = np.linalg.eigh(contrasts.T @ kernel @ contrasts)
    sizes = np.maximum(sizes, 0) / sizes.mean()

    def family(over_samples: Array | None, scales: Array) -> Family:
        smooth = (scales[:, :, None] * sizes).reshape(len(scales), -1)
        variances = np.vstack([smooth + noise for noise in ADDED_NOISE])
        return Family(over_samples, contrasts @ axes, None, _scaled(variances), is_smooth)

    if n_samples == 1:
        return [family(None, np.ones((1, 1)))]
    shared = np.array(SAMPLE_CORRELATIONS)[:, None]
    together = 1 - shared + shared * n_samples * np.eye(1, n_samples)
    return [family(_mean_and_contrasts(n_samples), together), family(None, np.eye(n_samples))]


def _mean_and_contrasts(count: int) -> Array:
    """Orthonormal rows, of which the first is constant."""
    return np.linalg.qr(np.column_stack([np.ones(count), np.eye(count, count - 1)]))[0].T


def _scaled(variances: Array) -> Array:
    return variances / np.exp(np.log(variances).mean(axis=1, keepdims=True))
