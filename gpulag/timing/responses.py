"""A sample's measured changes from its first time, with their errors and a test of any change."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from gpulag.stats.design import Design
from gpulag.stats.fdr import benjamini_hochberg
from gpulag.stats.linear_model import LinearModel
from gpulag_backends import Array, Backend

_BYTES_PER_TIME = 500


class Response(NamedTuple):
    times: Array
    changes: Array
    """[gene, later time], in log2 units: NaN where a gap leaves one unknown."""
    variances: Array
    """Likewise."""
    q_values: Array
    """[gene]"""
    q_by_time: Array
    """[gene, later time]"""
    of_genes: Callable[[Array | slice], tuple[Array, Array]]
    """Some genes' changes and their covariance, which for all genes could fill the memory."""

    def tiles(self, backend: Backend, n_genes: int) -> list[slice]:
        return backend.tiles(n_genes, _BYTES_PER_TIME * len(self.times))


def change_contrasts(design: Design, sample: int, steps: Array) -> Array:
    """[later time, coefficient]: the change from the first of `steps`, less the control's."""
    levels = np.zeros((len(steps), design.condition.max() + 1 + design.nuisance.shape[1]))
    for each, sign in ((sample, 1), (design.control, -1)):
        if each is not None:
            for level, step in zip(levels, steps, strict=True):
                library = np.argmax((design.sample == each) & (design.time == step))
                level[design.condition[library]] += sign
    return levels[1:] - levels[0]


def by_replicates(model: LinearModel, contrasts: Array, times: Array) -> Response:
    widening = widened_for(model.noise.df)

    def of_genes(genes: Array | slice) -> tuple[Array, Array]:
        changes, covariance = model.with_covariance(contrasts, genes)
        return changes, covariance * widening[genes, None, None]

    found, q_values = model.each(contrasts), benjamini_hochberg(model.test(contrasts))
    return Response(times, found.values, found.variances, q_values, found.q_values, of_genes)


def widened_for(df: Array) -> Array:
    """The factor that gives a normal distribution the 95% interval of Student's t."""
    from scipy.special import ndtri, stdtrit

    distinct, which = np.unique(df, return_inverse=True)
    return ((stdtrit(np.maximum(distinct, 1), 0.975) / ndtri(0.975)) ** 2)[which]
