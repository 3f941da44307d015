"""What a module adds to the background: its members lie close to its template.

After whitening, an independent gene's squared correlation with any template has the distribution
Beta(1/2, (p - 1)/2). That of a member has another Beta distribution, which is fitted. The ratio of
the two is the gene's evidence, and every decision about modules and members rests on it.
"""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from gpulag.modules.model.background import Background
from gpulag.modules.model.genes import TINY, floats
from gpulag_backends import Array, Backend

LEAST_UNEXPLAINED = 0.02
"""A closer fit than this earns little more, since no template is exact."""
LEAST_EXPLAINED = 0.25
"""On average, by a module's template. Less is a tendency of many genes, and no pattern."""
LARGEST_P_VALUE = 0.05
LEAST_GAIN = 0.25
"""In log likelihood for each member. A background that is only roughly right leaves less."""


class Tightness(NamedTuple):
    """The Beta distributions that members may have. Each is `[option]`."""

    of_explained: Array
    of_unexplained: Array
    constant: Array

    @classmethod
    def on(cls, backend: Backend, df: int) -> "Tightness":
        return cls(*(floats(backend, each) for each in _options(df)))

    def likelihoods(self, explained: Array, unexplained: Array) -> Array:
        """[..., option], from the members' mean logs of the two shares."""
        return (
            explained[..., None] * self.of_explained
            + unexplained[..., None] * self.of_unexplained
            + self.constant
        )

    def fitted(self, xp: Any, explained: Array, unexplained: Array) -> "Tightness":
        """One option for each module."""
        best = xp.argmax(self.likelihoods(explained, unexplained), axis=1)
        return Tightness(*(xp.take(each, best) for each in self))


def log_shares(xp: Any, correlations: Array) -> tuple[Array, Array]:
    """Of a gene's variance that a template explains, and that it leaves."""
    squares = correlations * correlations * (1 - LEAST_UNEXPLAINED)
    return xp.log(squares + 1e-6), xp.log(1 - squares)


def evidence(
    xp: Any, explained: Array, unexplained: Array, first: Array, second: Array, constant: Array
) -> Array:
    """The log likelihood ratio, from `log_shares` and a `Tightness`."""
    return explained * first + unexplained * second + constant


def for_fewer_values(unexplained: Array, df: int, own_df: Array) -> Array:
    """What to add to the evidence of genes with gaps, which match more easily by chance."""
    from scipy.special import betaln

    constant = betaln(0.5, (own_df - 1) / 2) - betaln(0.5, (df - 1) / 2)
    return (df - own_df) / 2 * unexplained + constant


def own_kernel(background: Background, values: Array, templates: Array, module: Array) -> Array:
    """Which covariance the members' own variation has, on the device.

    Each of `values` has its row of `templates`, and `module[module, gene]` are its weights.
    """
    backend, xp = background.backend, background.backend.xp
    df = values.shape[1] * (values.shape[2] - 1)
    squares = background.products(values) + TINY
    sizes = xp.sqrt(squares * background.products(templates) + TINY)
    correlations = xp.minimum(xp.abs(background.products(values, templates)) / sizes, 1.0)
    counts = xp.sum(module, axis=1)[:, None] + TINY
    means = (module @ each / counts for each in log_shares(xp, correlations))
    gains = xp.max(Tightness.on(backend, df).likelihoods(*means), axis=2)
    return xp.argmax(xp.sum(counts * gains - df / 2 * module @ xp.log(squares), axis=0))


def cost_of(n_parameters: int, n_members: Array, n_genes: int) -> Array:
    """In log likelihood: Schwarz's price of a template, and that of choosing where to start."""
    return (n_parameters + 4) / 2 * np.log(np.maximum(n_members, 3)) + np.log(n_genes)


def q_values_of(stranger: Array) -> Array:
    """From each gene's chance of being a stranger: the share of them among it and all surer."""
    order, q_values = np.argsort(stranger, kind="stable"), np.empty(len(stranger))
    q_values[order] = np.cumsum(stranger[order]) / np.arange(1, len(order) + 1)
    return q_values


@lru_cache(maxsize=64)
def _options(df: int) -> tuple[Array, Array, Array]:
    from scipy.special import betaln

    null = 0.5, (df - 1) / 2
    odds = np.geomspace(LEAST_EXPLAINED / (1 - LEAST_EXPLAINED), 1 / LEAST_UNEXPLAINED, 24)
    second = np.repeat(np.geomspace(min(1, null[1]), null[1], 8), len(odds))
    first = np.maximum(np.tile(odds, 8) * second, null[0])
    return first - null[0], second - null[1], betaln(*null) - betaln(first, second)
