"""Genes that vary on their own: a mixture of covariances, each for a gene's direction alone.

Under a covariance V, a direction x with p free values has the density |V|^-1/2 (x' V^-1 x)^(-p/2),
whatever the gene's size. All densities here are logs of that.
"""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import compress
from math import log
from typing import Any, NamedTuple, Self

import numpy as np

from gpulag.modules.model.genes import LEAST_NOISE, TINY, floats
from gpulag.stats.kernels import course_kernels
from gpulag.stats.mixture import mixture_shares
from gpulag_backends import Array, Backend

ADDED_NOISE = np.geomspace(LEAST_NOISE, 1, 7)
"""Over the variance of the smooth part: from a clean curve to a faint one."""
SAMPLE_CORRELATIONS = 0.0, 0.6, 0.9, 1.0
WILD_SIZES = 0.5, 3.0, 20.0
"""Of one wild value or time, over the sum of squares of all the others."""
GENES_TO_LEARN_FROM = 1000
"""Enough to estimate what all genes share to a few percent."""


class Family(NamedTuple):
    """Covariances that have the same axes, and so cost one rotation."""

    over_samples: Array | None
    over_times: Array
    """[time, axis], without the constant; or one for each sample."""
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
        if self.over_times.ndim > 2:
            rotated = xp.permute_dims(
                xp.permute_dims(values, (1, 0, 2)) @ self.over_times, (1, 0, 2)
            )
        else:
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
    noise: Array
    """[sample, time]: the usual variance of each library, from which a wild value stands out."""
    first_wild: tuple[int, int] = (0, 1)
    """The first step at which one value may be wild, and at which all samples may be together.
    A step right after the first time is the commonest response, and must not pass for a batch."""

    @classmethod
    def of(cls, backend: Backend, times: Array, values: Array, has_replicates: bool) -> Self:
        """For genes like `values[gene, sample, time]`, without the kernels that they hardly use.

        Medians show if some libraries, samples or steps are noisier than others in most genes.
        """
        noise, moves = (np.median(each**2, axis=0) + TINY for each in (values, np.diff(values)))
        moves = moves.mean(axis=0)
        # A step right after the first time is the commonest response, and no kernel may mimic it.
        moves[0] = min(moves[0], moves[1:].sum())
        walk = np.minimum.outer(*[np.append(0, moves.cumsum())] * 2)
        if has_replicates:  # the libraries have been weighed, so a loud time is a response
            noise = np.broadcast_to(noise.mean(axis=1, keepdims=True), noise.shape)
        loudness, n_samples = noise.mean(axis=1) / noise.mean(), values.shape[1]
        sizes, axes = _spectrum(noise[:, :, None] * np.eye(len(times)))
        families = [
            *_over_time(np.eye(len(times)), loudness, is_smooth=False),
            Family(None, axes, None, _stronger_and_weaker(sizes.ravel() + LEAST_NOISE)),
        ]
        for kernel in (walk, *course_kernels(times, ratio=1.2)[1:]):
            families += _over_time(kernel, loudness, is_smooth=True)
        whole = cls(backend, tuple(families), noise)
        family, shares = np.array(whole.kernels)[:, 0], whole.shares(floats(backend, values))
        is_used = np.bincount(family, shares[: len(family)]) * len(values) > 1 + len(values) / 300
        is_used[: 1 + (n_samples > 1)] = True
        return replace(whole, families=tuple(compress(families, is_used)))

    @classmethod
    def fixed(cls, backend: Backend, times: Array, n_samples: int, first_wild: int) -> Self:
        noise = np.ones((n_samples, len(times)))
        return cls(
            backend, _fixed_families(tuple(times), n_samples), noise, (first_wild, first_wild)
        )

    def only_noise(self) -> Self:
        white = self.families[0]
        return replace(self, families=(white._replace(variances=white.variances[:1]),))

    def with_covariance_of(self, values: Array) -> Self:
        """Add whatever these genes have in common, stronger and weaker too."""
        white = self.families[0]
        rotated = white.rotate(np, values)
        rotated /= np.linalg.norm(rotated, axis=1, keepdims=True) + TINY
        sizes, axes = np.linalg.eigh(rotated.T @ rotated + np.eye(rotated.shape[1]))
        variances = _stronger_and_weaker(sizes)
        free = Family(white.over_samples, white.over_times, axes, variances)
        return replace(self, families=(*self.families, free))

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
        n_wild = 1 + len(self.families[0].over_times) - self.first_wild[1]
        return np.pad(flags, (0, len(WILD_SIZES) * n_wild))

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
        df, (weights, of_one) = n_samples * (n_times - 1), self._weights
        centred = values - (xp.vecdot(values, weights) / xp.sum(weights, axis=1))[..., None]
        pulls = centred * weights
        squares = xp.sum(pulls * centred, axis=(1, 2))[:, None] + TINY
        by_value = xp.max((pulls * pulls / of_one)[:, :, self.first_wild[0] :], axis=(1, 2))[
            :, None
        ]
        by_time = (xp.sum(pulls, axis=1) ** 2 / xp.sum(of_one, axis=0))[:, self.first_wild[1] :]
        along = xp.minimum(xp.concat([by_value, by_time], axis=1), squares)
        # The wild value could have been any.
        choice = xp.astype(self.backend.arange(along.shape[1]) == 0, xp.float32) * log(
            df + n_samples
        )
        wild = [
            -df / 2 * xp.log(squares - along * (size / (size + 1 / df)))
            - log(1 + size * df) / 2
            - choice
            for size in WILD_SIZES
        ]
        return xp.concat([-df / 2 * xp.log(self.products(values) + TINY), *wild], axis=1)

    @cached_property
    def _weights(self) -> tuple[Array, Array]:
        """[sample, time]: the libraries', for a determinant of 1; and that of one value alone."""
        weights, (n_samples, n_times) = 1 / (self.noise + LEAST_NOISE), self.noise.shape
        logs = np.log(weights).sum() - np.log(weights.mean(axis=1)).sum()
        weights /= np.exp(logs / n_samples / (n_times - 1))
        of_one = weights * (1 - weights / weights.sum(axis=1, keepdims=True))
        return floats(self.backend, weights), floats(self.backend, of_one)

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
    loudness, kernels = np.ones(n_samples), course_kernels(np.array(times), ratio=1.7)
    white = _over_time(np.eye(len(times)), loudness, is_smooth=False)
    return (
        *white,
        *(each for one in kernels for each in _over_time(one, loudness, is_smooth=True)),
    )


def _over_time(kernel: Array, loudness: Array, *, is_smooth: bool) -> list[Family]:
    """With this kernel in all samples, which may be correlated or unequally loud, or in one."""
    (sizes, axes), n_samples = _spectrum(kernel), len(loudness)

    def family(over_samples: Array | None, scales: Array) -> Family:
        smooth = (scales[:, :, None] * sizes).reshape(len(scales), -1)
        variances = np.vstack([smooth + noise for noise in ADDED_NOISE])
        return Family(over_samples, axes, None, _scaled(variances), is_smooth)

    if n_samples == 1:
        return [family(None, np.ones((1, 1)))]
    shared = np.array(SAMPLE_CORRELATIONS)[:, None]
    together = 1 - shared + shared * n_samples * np.eye(1, n_samples)
    apart = np.vstack([loudness, np.eye(n_samples)])
    return [family(_mean_and_contrasts(n_samples), together), family(None, apart)]


def _spectrum(kernels: Array) -> tuple[Array, Array]:
    """The variances, with a mean of 1, and the axes of `[..., time, time]` without the constant."""
    contrasts = _mean_and_contrasts(kernels.shape[-1])[1:].T
    sizes, axes = np.linalg.eigh(contrasts.T @ kernels @ contrasts)
    return np.maximum(sizes, 0) / sizes.mean(), contrasts @ axes


def _mean_and_contrasts(count: int) -> Array:
    """Orthonormal rows, of which the first is constant."""
    return np.linalg.qr(np.column_stack([np.ones(count), np.eye(count, count - 1)]))[0].T


def _stronger_and_weaker(variances: Array) -> Array:
    return _scaled(variances ** np.arange(0.5, 3, 0.5)[:, None])


def _scaled(variances: Array) -> Array:
    return variances / np.exp(np.log(variances).mean(axis=1, keepdims=True))
