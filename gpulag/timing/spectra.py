"""A gene's measured changes, in the directions that make a kernel and its errors both diagonal."""

from typing import NamedTuple

import numpy as np

from gpulag_backends import Array, Backend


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
        xp, variances = backend.xp, self.variances(sizes)
        explained = (variances @ (self.scores * self.scores)[:, :, None])[:, :, 0]
        return explained, -xp.sum(xp.log(variances / sizes[:, None]), axis=2)


class Spectra(NamedTuple):
    kernels: list[Spectrum]
    spikes: Spectrum
    """With one direction for a stray value at each time. They are not independent."""
    squares: Array
    """[gene]: about a flat line."""


def spectra(backend: Backend, changes: Array, covariance: Array, kernels: list[Array]) -> Spectra:
    xp, scales = backend.xp, covariance[:, :1, 0]
    shapes = covariance / scales[:, :, None]
    if np.allclose(shapes[:2], shapes[:1], atol=0) and np.allclose(shapes, shapes[:1], atol=0):
        shapes = shapes[:1]
    changes, scales = backend.to_device(changes), backend.to_device(scales)
    inverse = xp.linalg.inv(backend.to_device(shapes))
    weighted = (changes[:, None, :] @ inverse)[:, 0, :] / scales
    found = []
    for kernel in map(backend.to_device, kernels):
        precisions, directions = xp.linalg.eigh(kernel.T @ inverse @ kernel)
        axes = kernel @ directions
        scores = (weighted[:, None, :] @ axes)[:, 0, :]
        found.append(Spectrum(axes, xp.abs(precisions) / scales, scores))
    # A value at the first time moves every change.
    n_later = changes.shape[1]
    alone = backend.to_device(np.hstack([np.ones((n_later, 1)), np.eye(n_later)]))
    spikes = Spectrum(alone, xp.sum(inverse @ alone * alone, axis=1) / scales, weighted @ alone)
    return Spectra(found, spikes, xp.vecdot(weighted, changes))
