"""A gene's measured changes, in the directions that make a kernel and its errors both diagonal."""

from typing import NamedTuple, Self

import numpy as np

from gpulag_backends import Array, Backend

_ROUNDING = 1e-12


class Spectrum(NamedTuple):
    """On the device. Where all genes' errors have one shape, `axes` has a single row."""

    axes: Array
    """[gene, later time, direction]: the curve of each direction."""
    precisions: Array
    """[gene, direction]: of the measurement, for a kernel of size 1."""
    scores: Array
    """[gene, direction]: the measurement, times its precision."""

    def variances(self, sizes: Array) -> Array:
        """[gene, size, direction]: what is left unknown of a curve, under each size of kernel."""
        return sizes[:, None] / (1 + sizes[:, None] * self.precisions[:, None, :])

    def fit(self, backend: Backend, sizes: Array) -> tuple[Array, Array]:
        """[gene, size]: the sum of squares that the curve explains, and its log determinant."""
        xp = backend.xp
        # With the genes last, each step runs along a long axis.
        precisions, scores = (
            xp.reshape(xp.reshape(each.T, (-1,)), each.T.shape) for each in self[1:]
        )
        spreads = 1 + sizes[:, None, None] * precisions
        explained = sizes[:, None] * xp.sum(scores * scores / spreads, axis=1)
        return explained.T, xp.sum(xp.log(spreads), axis=1).T


class Whitened(NamedTuple):
    """On the device: some genes' changes, set against their errors."""

    backend: Backend
    changes: Array
    """[gene, later time]"""
    weighted: Array
    """Likewise, times the inverse of their covariance."""
    inverse: Array
    """[shape, later time, later time]: of that covariance, times `scales`."""
    shapes: Array | None
    """[gene]: which is its own, unless all genes have the same or each has one to itself."""
    scales: Array
    """[gene, 1]"""

    @classmethod
    def of(cls, backend: Backend, changes: Array, covariance: Array) -> Self:
        """Without weights, genes with the same gaps share their costly decompositions."""
        scales = covariance[:, :1, 0]
        shapes, which = covariance / scales[:, :, None], None
        flat = shapes.reshape(len(shapes), -1)
        keys = np.arcsinh(flat / _ROUNDING) @ np.sqrt(2 + np.arange(flat.shape[1]))
        _, firsts, own = np.unique(keys.round(5), return_index=True, return_inverse=True)
        if 2 * len(firsts) <= len(own) and np.allclose(shapes, shapes[firsts[own]], atol=_ROUNDING):
            shapes, which = shapes[firsts], backend.to_device(own) if len(firsts) > 1 else None
        changes, scales = backend.to_device(changes), backend.to_device(scales)
        found = cls(
            backend,
            changes,
            changes,
            backend.xp.linalg.inv(backend.to_device(shapes)),
            which,
            scales,
        )
        return found._replace(
            weighted=(changes[:, None, :] @ found._by_gene(found.inverse))[:, 0, :] / scales
        )

    def _by_gene(self, array: Array) -> Array:
        return array if self.shapes is None else self.backend.xp.take(array, self.shapes, axis=0)

    @property
    def squares(self) -> Array:
        """[gene]: about a flat line."""
        return self.backend.xp.vecdot(self.weighted, self.changes)

    def spectrum(self, kernel: Array) -> Spectrum:
        xp, kernel = self.backend.xp, self.backend.to_device(kernel)
        precisions, directions = xp.linalg.eigh(kernel.T @ self.inverse @ kernel)
        axes = self._by_gene(kernel @ directions)
        scores = (self.weighted[:, None, :] @ axes)[:, 0, :]
        return Spectrum(axes, self._by_gene(xp.abs(precisions)) / self.scales, scores)

    def spikes(self) -> Spectrum:
        """With one direction for a stray value at each time. They are not independent."""
        # A value at the first time moves every change.
        n_later = self.changes.shape[1]
        alone = self.backend.to_device(np.hstack([np.ones((n_later, 1)), np.eye(n_later)]))
        precisions = (
            self._by_gene(self.backend.xp.sum(self.inverse @ alone * alone, axis=1)) / self.scales
        )
        return Spectrum(alone, precisions, self.weighted @ alone)
