"""Kernels over time: the covariances of curves that are jagged, wandering or smooth."""

import numpy as np

from gpulag_backends import Array

# In steps.
_SMOOTH_OVER = 1.5, 4.0
_NEGLIGIBLE = 1e-5


def change_kernels(times: Array, *, jagged: bool = True) -> list[Array]:
    """Factors `[later time, term]` of each kernel, for the changes from the first time.

    People sample densely where they expect fast change, so distance lies between steps and hours.
    """
    steps = np.sqrt(np.diff(times))
    at = np.append(0, np.cumsum(steps / steps.mean()))
    apart = np.subtract.outer(at, at)
    kernels = [-np.abs(apart), *(np.exp(-((apart / each) ** 2) / 2) for each in _SMOOTH_OVER)]
    return [_factor(each) for each in kernels + [np.eye(len(at))] * jagged]


def _factor(kernel: Array) -> Array:
    of_changes = kernel[1:, 1:] - kernel[:1, 1:] - kernel[1:, :1] + kernel[0, 0]
    sizes, axes = np.linalg.eigh(of_changes / of_changes.diagonal().mean())
    kept = sizes > _NEGLIGIBLE
    return axes[:, kept] * np.sqrt(sizes[kept])
