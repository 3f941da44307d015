"""What counting alone does to the logs of a flat gene, in libraries of unequal depth."""

import numpy as np

from gpulag.stats.means import mean_of_present
from gpulag_backends import Array

# Expected reads. Past the last, the bias and the variance fall in proportion to them.
_READS = np.geomspace(0.001, 100, 60)
_MOST_READS = 200
# Counting adds the least to the variances of the genes above this quantile.
_HIGHLY_EXPRESSED = 0.75
# Rounded tables show whole reads only in their low values. By chance, a fifth would lie so close.
_LOW_READS, _OFF_WHOLE, _SHARE_WHOLE, _FEWEST_LOW = 10, 0.1, 0.95, 20
_LARGEST_LOG = 40  # of any count


def depths_of_scaled_counts(logs: Array) -> Array | None:
    """If `logs[gene, library]` are log2(count / depth + 1), as for CPM, the depths; or else None.

    A library's low values are then whole multiples of its smallest, which stands for one read.
    """
    if ((logs < 0) | (logs > _LARGEST_LOG)).any():
        return None
    linear = np.exp2(logs) - 1
    depths = 1 / np.min(linear, axis=0, initial=np.inf, where=linear > 0)
    reads = linear * depths
    is_low = (reads > 1 + _OFF_WHOLE) & (reads < _LOW_READS)
    is_whole = is_low & (np.abs(reads - np.rint(reads)) < _OFF_WHOLE)
    enough = np.maximum(_SHARE_WHOLE * is_low.sum(axis=0), _FEWEST_LOW)
    return depths if (is_whole.sum(axis=0) >= enough).all() else None


def without_depth_effects(logs: Array, depths: Array) -> tuple[Array, Array]:
    """`logs[gene, library]` are log2(count / depth + 1). Returns them unbiased, and their errors.

    In a shallow library, low counts come out both noisier and lower, which would pass for a profile
    that they all share. The errors are relative to each gene's typical one.
    """
    from scipy.special import gammaln

    counts = np.arange(_MOST_READS)[:, None]
    chances = np.exp(counts * np.log(_READS) - _READS - gammaln(counts + 1))
    level = np.maximum(mean_of_present(np.exp2(logs) - 1, axis=1), _READS[0])
    bias, variance = np.empty((2, *logs.shape))
    for at, depth in enumerate(depths):
        errors = np.log2(counts / depth + 1) - np.log2(_READS / depth + 1)
        mean, square = (np.sum(chances * errors**power, axis=0) for power in (1, 2))
        reads = level * depth
        fall = np.minimum(_READS[-1] / reads, 1)
        bias[:, at] = fall * np.interp(reads, _READS, mean)
        variance[:, at] = fall * np.interp(reads, _READS, square - mean**2)
    highest = logs[level >= np.quantile(level, _HIGHLY_EXPRESSED)]
    variance += np.median(np.nanvar(highest, axis=1, ddof=1))
    return logs - bias, np.sqrt(variance / np.median(variance, axis=1, keepdims=True))
