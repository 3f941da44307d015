"""Patterns `[sample, time]` to plant."""

import numpy as np

from gpulag_backends import Array

_TIME_COURSES_DRAWN = 100


def _exact(rng: np.random.Generator, n_samples: int, n_times: int) -> Array:
    """One profile over the samples, scaled and shifted at each time."""
    steps = np.cumsum(rng.uniform(1, 1.3, n_samples))
    # Gaps widen away from zero, so that neighbours stay more than a tenth apart.
    levels = rng.permutation(7 * np.sinh((steps - steps.mean()) / 7))
    draws = (_TIME_COURSES_DRAWN, 1, n_times)
    patterns = levels[:, None] * rng.uniform(0.7, 1.4, draws) + rng.uniform(-1, 1, draws)
    # Take the one with the clearest time order, which a little noise will not upset.
    closest = np.diff(np.sort(patterns), axis=2).min(axis=(1, 2), initial=np.inf)
    return patterns[np.argmax(closest)]


def _random(rng: np.random.Generator, n_samples: int, n_times: int) -> Array:
    return _centred(rng.standard_normal((n_samples, n_times)))


def _smooth(rng: np.random.Generator, n_samples: int, n_times: int) -> Array:
    """From half a period of a wave to two periods, in each sample."""
    periods, phases = rng.uniform(0.5, 2, (n_samples, 1)), rng.random((n_samples, 1))
    return _centred(np.sin(2 * np.pi * (periods * np.arange(n_times) / n_times + phases)))


def _centred(pattern: Array) -> Array:
    return pattern - pattern.mean(axis=1, keepdims=True)


PATTERNS = {"exact": _exact, "random": _random, "smooth": _smooth}
