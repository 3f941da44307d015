"""The cube as the search uses it: without gaps, and on one scale."""

from typing import NamedTuple, Self

import numpy as np

from gpulag_backends import Array

# A value with less than this share of its gene's usual weight is eked out with its neighbours.
_WEAK_WEIGHT = 0.25


class Measurements(NamedTuple):
    values: Array
    """[gene, sample, time], centred in each series, with variance 1 in each gene; 0 if missing."""
    weights: Array
    """Likewise, with mean 1 over a gene's observed values."""

    @classmethod
    def of(cls, means: Array, errors: Array | None) -> Self:
        present = np.isfinite(means)
        counts = present.sum(axis=2, keepdims=True)
        values = np.where(present, means - np.fmax.reduce(means, axis=2, keepdims=True), 0)
        values /= np.abs(values).max(axis=(1, 2), keepdims=True)  # so that no square overflows
        values -= present * (values.sum(axis=2, keepdims=True) / np.maximum(counts, 1))
        observed = counts.sum(axis=1, keepdims=True)
        values /= np.sqrt(np.einsum("gst,gst->g", values, values)[:, None, None] / observed)
        weights = present.astype(np.float64)
        if errors is not None:
            weights[present] = errors[present] ** -2.0
            weights *= observed / weights.sum(axis=(1, 2), keepdims=True)
        return cls(values, weights)

    @property
    def compact_weights(self) -> Array:
        """The weights, or those of one gene if all are 1."""
        return self.weights[:1] if (self.weights == 1).all() else self.weights

    def filled(self) -> Array:
        """The values, with missing and very uncertain ones drawn towards their neighbours."""
        trust = np.minimum(self.weights / _WEAK_WEIGHT, 1)
        if trust.min() == 1:
            return self.values
        steps = np.arange(self.values.shape[2])
        nearness = 0.5 ** np.abs(steps - steps[:, None])
        nearby = (trust * self.values) @ nearness / (trust @ nearness + np.finfo(float).tiny)
        return nearby + trust * (self.values - nearby)
