"""The one score: how well each gene follows each template, at its best delay."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from gpulag.modules import tuning
from gpulag.modules.series import TINY, Series, floats
from gpulag_backends import Array, Backend

# Sums in single precision cannot tell a smaller share of a window's size from nothing.
RESOLUTION = 1e-5
_RULED_OUT = -1e6


class Template(NamedTuple):
    """What a gene with scale 1 shows, at each delay that is tried."""

    samples: Array
    delays: Array
    """In real time. For a window that moves in whole steps, its starts."""
    shown: Array
    """[sample, delay, time]"""
    covered: Array
    """[delay, time]: the times that count. One row stands for all delays."""
    log_prior: Array
    """[delay]: how much rarer than the commonest each is among the members."""


class Matches(NamedTuple):
    """Each is [template, gene], or [gene] for one template."""

    score: Array
    """The `evidence` at the best delay, plus that delay's prior."""
    correlation: Array
    position: Array
    """Of the best delay, among the template's."""


class Sums(NamedTuple):
    """Weighted, and about each series' own level. They broadcast to [delay, template, gene]."""

    product: Array
    template_squares: Array
    gene_squares: Array
    cells: Array
    df: Array

    def correlation(self, xp: Any) -> Array:
        return _correlation(xp, *self[:3])


def evidence(xp: Any, squared: Array, df: Array, floor: float = tuning.LEAST_UNEXPLAINED) -> Array:
    """The log likelihood ratio of a fit with this `squared` correlation, against flat lines."""
    return -df / 2 * xp.log(1 - xp.minimum(squared, 1.0) / (1 + floor))


def sums(xp: Any, shown: Array, covered: Array, values: Array, weights: Array) -> Sums:
    """The sums of `fit_scale_and_shift` for all delays, templates and genes, as matrix products.

    `shown` and `covered` are [sample, delay, template, time], and `values` and `weights` are as in
    `Series`. `shown` is centred where it is covered, and 0 elsewhere.
    """
    n_samples, _, n_templates, n_times = shown.shape

    def by_sample(rows: Array, cells: Array) -> Array:
        product = xp.reshape(rows, (n_samples, -1, n_times)) @ cells
        return xp.reshape(product, (n_samples, -1, n_templates, cells.shape[2]))

    def overall(rows: Array, cells: Array) -> Array:
        rows = xp.reshape(xp.permute_dims(rows, (1, 2, 0, 3)), (-1, n_samples * n_times))
        product = rows @ xp.reshape(cells, (n_samples * n_times, -1))
        return xp.reshape(product, (-1, n_templates, cells.shape[2]))

    is_weighted = weights.shape[2] > 1
    weighted = weights * values if is_weighted else values
    mass, totals = by_sample(covered, weights), by_sample(covered, weighted)
    share = 1 / (mass + TINY)
    levels = totals * share
    gene_squares = overall(covered, weighted * values) * (1 + RESOLUTION)
    gene_squares -= xp.sum(totals * levels, axis=0)
    product, template_squares = overall(shown, weighted), overall(shown * shown, weights)
    if is_weighted:
        # Under a gene's own weights, the template is no longer centred.
        offsets = by_sample(shown, weights)
        product -= xp.sum(offsets * levels, axis=0)
        offsets *= offsets
        offsets *= share
        template_squares = template_squares * (1 + RESOLUTION) - xp.sum(offsets, axis=0)
    cells = overall(covered, xp.astype(weights > 0, weights.dtype))
    df = cells - xp.sum(xp.astype(mass > 0, weights.dtype), axis=0) - 1
    return Sums(product, xp.abs(template_squares), xp.abs(gene_squares), cells, df)


def as_rows(shown: Array, covered: Array) -> tuple[Array, Array]:
    """A template's `shown` and `covered`, as `sums` takes them."""
    covered = np.broadcast_to(covered, (len(shown), *covered.shape)).astype(np.float32)
    level = (shown * covered).sum(axis=2, keepdims=True) / (
        covered.sum(axis=2, keepdims=True) + TINY
    )
    return ((shown - level) * covered).astype(np.float32)[:, :, None], covered[:, :, None]


class _Batch(NamedTuple):
    """Templates that are scored together, on the samples and times that any of them needs."""

    samples: Array | None
    times: slice
    shown: Array
    covered: Array
    log_prior: Array
    """[delay, template, 1]"""
    fewest_cells: Array
    """[template, 1]"""


class Scorer:
    """Holds templates on the device, to match them with genes or surrogates."""

    def __init__(self, series: Series, templates: Sequence[Template], *, positive: bool) -> None:
        """As many templates share a batch as fit in a tile with genes like those of `series`."""
        self.backend, self.positive = series.backend, positive
        n_samples, _, n_genes = series.values.shape
        widest = max(len(each.delays) for each in templates)
        tiles = self.backend.tiles(len(templates), 4 * n_samples * widest * n_genes)
        self.batches = [_batch(self.backend, templates[tile], n_samples) for tile in tiles]

    def match(self, series: Series) -> Matches:
        """On the device."""
        xp = self.backend.xp
        parts = self.backend.map_tiles(
            lambda tile: self._match(self.batches[tile.start], series),
            [slice(at, at + 1) for at in range(len(self.batches))],
        )
        return Matches(*map(xp.concat, zip(*parts, strict=True)))

    def _match(self, batch: _Batch, series: Series) -> Matches:
        xp = self.backend.xp

        def cut(array: Array, genes: slice) -> Array:
            part = array[:, batch.times, genes if array.shape[2] > 1 else slice(None)]
            return part if batch.samples is None else xp.take(part, batch.samples, axis=0)

        n_samples, n_delays, n_templates, n_times = batch.shown.shape
        by_sample = n_delays if series.is_weighted else batch.covered.shape[1]
        largest = max(n_templates * max(2 * n_delays, n_samples * by_sample), n_samples * n_times)
        parts = (
            self._best(batch, cut(series.values, genes), cut(series.weights, genes))
            for genes in self.backend.tiles(series.n_genes, 4 * largest)
        )
        return Matches(*(xp.concat(each, axis=1) for each in zip(*parts, strict=True)))

    def _best(self, batch: _Batch, values: Array, weights: Array) -> Matches:
        xp, (n_delays, n_templates, _) = self.backend.xp, batch.log_prior.shape
        found = sums(xp, batch.shown, batch.covered, values, weights)
        df = xp.where(found.cells >= batch.fewest_cells, xp.maximum(found.df, 0.0), 0.0)
        correlation = self.backend.fused(_correlation, *found[:3])
        usable = xp.maximum(correlation, 0.0) if self.positive else correlation
        scores = xp.reshape(self.backend.fused(_score, usable, df, batch.log_prior), (n_delays, -1))
        position = self.backend.lowest_row(-scores)
        at = position * scores.shape[1] + self.backend.arange(scores.shape[1])
        best = (xp.take(xp.reshape(each, (-1,)), at) for each in (scores, correlation))
        return Matches(*(xp.reshape(each, (n_templates, -1)) for each in (*best, position)))


def _correlation(xp: Any, product: Array, template_squares: Array, gene_squares: Array) -> Array:
    return product / xp.sqrt(template_squares * gene_squares + TINY)


def _score(xp: Any, correlation: Array, df: Array, log_prior: Array) -> Array:
    return evidence(xp, correlation * correlation, df) + log_prior


def _batch(backend: Backend, templates: Sequence[Template], n_samples: int) -> _Batch:
    samples = np.unique(np.concatenate([each.samples for each in templates]))
    needed = np.flatnonzero(np.any([each.covered.any(axis=0) for each in templates], axis=0))
    times = slice(int(needed[0]), int(needed[-1]) + 1)
    n_delays = max(len(each.delays) for each in templates)
    shown = np.zeros((len(samples), n_delays, len(templates), times.stop - times.start), np.float32)
    is_whole = all(len(each.covered) == 1 for each in templates)
    covered = np.zeros_like(shown[:, : 1 if is_whole else n_delays])
    log_prior = np.full((n_delays, len(templates), 1), _RULED_OUT)
    for at, template in enumerate(templates):
        own = (
            np.searchsorted(samples, template.samples),
            slice(len(template.delays)),
            slice(at, at + 1),
        )
        shown[own], covered[own] = as_rows(template.shown[..., times], template.covered[:, times])
        log_prior[own[1], at, 0] = template.log_prior
    shown /= np.abs(shown).max(axis=(0, 1, 3), keepdims=True) + TINY
    fewest = tuning.LEAST_SHARE_SEEN * covered.sum(axis=(0, 3)).max(axis=0)[:, None]
    return _Batch(
        None if len(samples) == n_samples else backend.to_device(samples),
        times,
        *(floats(backend, each) for each in (shown, covered, log_prior, fewest)),
    )
