"""Kernels over time: the covariances of curves that are wandering, early, smooth or jagged."""

import numpy as np

from gpulag_backends import Array

# In steps.
_SMOOTH_OVER = 1.5, 4.0
_LEFT_AFTER_STEP, _LATER_WANDERING = 0.1, 0.03
_NEGLIGIBLE = 1e-4


def change_kernels(times: Array, *, jagged: bool = True) -> list[Array]:
    """Factors `[later time, term]` of each kernel, for the changes from the first time.

    People sample densely where they expect fast change, so distance lies between steps and hours.
    """
    steps = np.sqrt(np.diff(times))
    at = np.append(0, np.cumsum(steps / steps.mean()))
    # A walk that is nearly over after one step, which is the commonest response of all.
    early = _LEFT_AFTER_STEP ** np.arange(len(at)) - _LATER_WANDERING * at / at[-1]
    kernels = [-np.abs(np.subtract.outer(each, each)) for each in (at, early)]
    kernels += [np.exp(-((np.subtract.outer(at, at) / each) ** 2) / 2) for each in _SMOOTH_OVER]
    return [_factor(each) for each in kernels + [np.eye(len(at))] * jagged]


def _factor(kernel: Array) -> Array:
    of_changes = kernel[1:, 1:] - kernel[:1, 1:] - kernel[1:, :1] + kernel[0, 0]
    sizes, axes = np.linalg.eigh(of_changes / of_changes.diagonal().mean())
    kept = sizes > _NEGLIGIBLE
    return axes[:, kept] * np.sqrt(sizes[kept])


def course_kernels(times: Array, ratio: float) -> list[Array]:
    """Covariances `[time, time]` of genes that vary on their own: those above, and more.

    The first is the early walk. Each smooth one spans `ratio` times as many steps as the last.
    """
    steps = np.arange(len(times))
    walk, early, *smooth = change_kernels(times, jagged=False)
    factors = (np.pad(each, ((1, 0), (0, 0))) for each in (early, walk, *smooth))
    kernels, apart = [each @ each.T for each in factors], np.abs(np.subtract.outer(steps, steps))
    scales = ratio ** np.arange(0, np.log(min(len(times) / 2, 30)) / np.log(ratio))
    kernels += [np.exp(-apart / 2), *(np.exp(-((apart / each) ** 2) / 2) for each in scales)]
    kernels += [np.minimum.outer(*[1 - left**steps] * 2) for left in (0.35, 0.65)]  # fading walks
    if np.ptp(np.diff(times)) > _NEGLIGIBLE * np.ptp(times):
        kernels += [np.minimum.outer(each, each) for each in (steps, times - times[0])]
    return kernels
