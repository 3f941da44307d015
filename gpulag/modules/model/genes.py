"""The genes as the search sees them: centred in each sample, on one scale, and without gaps."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from gpulag.preparation.clock import Clock
from gpulag.stats.means import mean_of_present
from gpulag_backends import Array, Backend

TINY = 1e-12
LEAST_NOISE = 0.001
"""As a share of a gene's variance."""
MISFIT = 0.1
"""The share of a gene's variance that is added to its errors: about what `cluster` estimates."""
WEAK_WEIGHT = 0.25
"""Of the gene's median weight. A weaker value counts as a gap in the search."""


@dataclass(frozen=True, eq=False)
class Genes:
    """On the host, and in an order that depends on the values alone."""

    values: Array
    """[gene, sample, time], in single precision."""
    is_seen: Array
    """Likewise: False where a gap was filled."""
    rows: Array
    """[gene]: its place in the table that it came from."""
    spreads: Array
    """[gene]: its standard deviation over time, as measured."""
    counts: Array
    """[gene]: how many it stands for. Of the rows that share a name, all but one have 0."""
    samples: Array
    """[sample]: its place in that table."""
    clock: Clock

    @classmethod
    def of(cls, means: Array, weights: Array, names: Array, clock: Clock) -> Self:
        """From `means[gene, sample, time]`, whose gaps have a weight of 0."""
        rng = np.random.default_rng(0)  # not the user's seed: the curves depend on the data alone
        values, spreads = standardised(means)
        squares = np.nan_to_num(values) ** 2
        samples = np.argsort(squares.sum(axis=(0, 2)), kind="stable")
        rows = np.lexsort([(squares**2).sum(axis=(1, 2)).round(6), -spreads.astype(np.float32)])
        labels = pd.Index(names[rows])
        is_counted = ~labels.duplicated() | (labels == "")
        shuffled = rng.permutation(len(rows))
        rows, is_counted = rows[shuffled], is_counted[shuffled]
        values, weights = values[rows][:, samples], weights[rows][:, samples]

        values += _dither(values, 1 / spreads[rows], rng)
        usual = np.median(weights.reshape(len(rows), -1), axis=1)[:, None, None]
        is_seen = weights > WEAK_WEIGHT * usual
        # No covariance of the background is cleaner than this, so no gene may be.
        values = _filled(values, is_seen, rng) + rng.normal(0, LEAST_NOISE**0.5, values.shape)
        values = standardised(values)[0].astype(np.float32)
        clock = clock._replace(times=clock.times[samples])
        return cls(values, is_seen, rows, spreads[rows], 1.0 * is_counted, samples, clock)

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, genes: Array | slice) -> Self:
        names = "values", "is_seen", "rows", "spreads", "counts"
        return replace(self, **{name: getattr(self, name)[genes] for name in names})

    def sampled(self, count: int) -> Self:
        """Those that vary most, and as many at random that stand for all the rest."""
        counted = self.take(self.counts > 0)
        if len(counted) <= count:
            return counted
        is_strong = counted.spreads > np.sort(counted.spreads)[-count // 2]
        is_drawn = ~is_strong & (np.cumsum(~is_strong) <= count // 2)
        counts = np.where(is_strong, 1, np.sum(~is_strong) / is_drawn.sum())
        return replace(counted, counts=counts).take(is_strong | is_drawn)


def standardised(means: Array) -> tuple[Array, Array]:
    """Centred in each sample, with a mean square of 1 in each gene; and the genes' divisors."""
    values = means - mean_of_present(means, axis=2, keepdims=True)
    sizes = np.fmax.reduce(np.abs(values), axis=(1, 2), initial=0)[:, None, None]
    values /= np.where(sizes > 0, sizes, 1)  # so that no square overflows
    squares = np.nan_to_num(mean_of_present((values**2).reshape(len(values), -1), axis=1))
    spreads = np.sqrt(squares + TINY)[:, None, None]
    return values / spreads, np.where(sizes > 0, sizes * spreads, 1)[:, 0, 0]


def weights_of(means: Array, errors: Array | None) -> Array:
    is_present = np.isfinite(means)
    if errors is None:
        return 1.0 * is_present
    relative = np.where(is_present, errors, 0) / standardised(means)[1][:, None, None]
    return is_present / (relative**2 + MISFIT)


def floats(backend: Backend, array: Array) -> Array:
    """A host array on the device, in single precision."""
    return backend.to_device(np.ascontiguousarray(array, dtype=np.float32))


def _dither(values: Array, most: Array, rng: np.random.Generator) -> Array:
    """Small counts tie, and so match by chance. Ties are spread over the gap above the lowest."""
    order = np.argsort(values, axis=2)
    ordered = np.take_along_axis(values, order, axis=2)
    if not (is_tie := np.diff(ordered, axis=2) == 0).any():
        return np.zeros(1)
    above = ordered - ordered[..., :1]
    gaps = np.minimum(np.where(above > 0, above, np.inf).min(axis=2), most[:, None])
    is_tied = np.zeros(values.shape, dtype=bool)
    beside = np.pad(is_tie, ((0, 0), (0, 0), (1, 1)))
    np.put_along_axis(is_tied, order, beside[..., 1:] | beside[..., :-1], axis=2)
    # A sample that is constant borrows the gap of the others.
    gaps = np.where(np.fmax.reduce(above, axis=2) > 0, gaps, gaps.min(axis=1, keepdims=True))
    return is_tied * gaps[..., None] * rng.uniform(-0.5, 0.5, values.shape)


def _filled(values: Array, is_seen: Array, rng: np.random.Generator) -> Array:
    """Each gap gets the mean of its series, weighted by nearness in time, and some noise.

    The more genes lack a value, the more noise it gets, or it would be a pattern that they share.
    """
    if is_seen.all():
        return values
    steps = np.arange(values.shape[2])
    nearness, seen = np.exp(-np.abs(steps - steps[:, None])), np.where(is_seen, values, np.nan)
    nearby = np.nan_to_num(seen) @ nearness / (is_seen @ nearness + TINY)
    noise = np.nan_to_num(mean_of_present(np.diff(seen).reshape(len(seen), -1) ** 2, axis=1) / 2)
    return np.where(
        is_seen,
        values,
        rng.normal(nearby, np.sqrt(noise[:, None, None] * (1 - is_seen.mean(axis=0)))),
    )
