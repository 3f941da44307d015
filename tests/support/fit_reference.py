"""The paper's fit, one gene and one profile at a time, and data that follows its model."""

import numpy as np

from gpulag.simulation.profiles import distinct_profiles


def fit_one(values, errors, profile, *, positive):
    """Scale, shift and the distance of equation 2b, or of 2a."""
    seen = np.isfinite(values)
    values, errors, profile = values[seen], errors[seen], profile[seen]
    level = values[np.argmin(errors)]
    design = np.c_[profile, np.ones_like(profile)]
    scale, shift = np.linalg.lstsq(design / errors[:, None], (values - level) / errors)[0]
    used = abs(scale) if positive else scale
    return scale, shift + level, np.sum(((values - level - used * profile - shift) / errors) ** 2)


def fit_all(means, errors, profiles, *, positive):
    """[scale or shift or distance, gene, profile]"""
    errors = np.ones(means.shape) if errors is None else errors
    fits = [
        [fit_one(values, spread, profile, positive=positive) for profile in profiles]
        for values, spread in zip(means, errors, strict=True)
    ]
    return np.moveaxis(fits, 2, 0)


def planted(genes=300, conditions=8, k=4, noise=0.2, unevenness=0.5, seed=0, sizes=None):
    """Means, their true errors, and labels."""
    rng = np.random.default_rng(seed)
    labels = np.arange(genes) % k if sizes is None else np.repeat(np.arange(len(sizes)), sizes)
    profiles = distinct_profiles(rng, labels.max() + 1, conditions) * conditions**0.5
    errors = noise * rng.lognormal(0, unevenness, (len(labels), conditions))
    scales, shifts = rng.uniform(0.5, 2, (len(labels), 1)), rng.normal(size=(len(labels), 1))
    return scales * profiles[labels] + shifts + rng.normal(0, errors), errors, labels
