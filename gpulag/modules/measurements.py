"""The cube as the search uses it, on the host: without gaps, and on one scale."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from gpulag.modules import tuning
from gpulag.modules.timeline import Timeline
from gpulag.preparation.prepare import Prepared
from gpulag_backends import Array


@dataclass(frozen=True, eq=False)
class Measurements:
    values: Array
    """[gene, sample, time], centred in each series, with variance 1 in each gene; 0 if missing."""
    weights: Array
    """Likewise, with mean 1 over a gene's observed values."""
    is_weighted: bool
    spread: Array
    """[gene]: its standard deviation over time, as measured."""
    rows: Array
    """[gene]: its place among the genes that are analysed."""
    n_counted: int
    """These first genes have distinct names. The others repeat one, and are no evidence."""
    timeline: Timeline

    @classmethod
    def of(cls, prepared: Prepared, timeline: Timeline, rng: np.random.Generator) -> Self:
        means, errors = prepared.conditions.over_time(prepared.cube)
        present = np.isfinite(means)
        values, spread = _standardised(means, present, errors is not None)
        names = pd.Index([prepared.cube.genes[row] for row in prepared.rows])
        # The row that varies most stands for its gene.
        by_spread = np.argsort(-spread, kind="stable")
        is_repeat = np.empty(len(names), dtype=bool)
        is_repeat[by_spread] = names[by_spread].duplicated() & (names[by_spread] != "")
        # In a random order, so that neighbours in the file do not share a block of the search.
        rows = rng.permutation(len(names))
        rows = rows[np.argsort(is_repeat[rows], kind="stable")]

        is_weighted = errors is not None or not present.all()
        weights = present[rows].astype(np.float32) if is_weighted else np.float32(1)
        if errors is not None:
            variances = np.where(present, errors / spread[:, None, None], 1)[rows] ** 2
            weights /= variances + tuning.MISFIT
            weights /= (
                weights.sum(axis=(1, 2), keepdims=True) / present.sum(axis=(1, 2))[rows, None, None]
            )
        weights = np.broadcast_to(weights, values.shape)
        n_counted = int(np.count_nonzero(~is_repeat))
        return cls(values[rows], weights, is_weighted, spread[rows], rows, n_counted, timeline)


def _standardised(means: Array, present: Array, has_replicates: bool) -> tuple[Array, Array]:
    values = means - np.fmax.reduce(means, axis=2, keepdims=True)
    values[~present] = 0
    sizes = -values.min(axis=(1, 2))
    values /= sizes[:, None, None]  # so that no square overflows
    values, counts = values.astype(np.float32), np.count_nonzero(present, axis=2)

    def centre() -> None:
        levels = np.einsum("gst->gs", values) / np.maximum(counts, 1, dtype=np.float32)
        values[...] -= present * levels[..., None]

    centre()
    if not has_replicates:
        _clip_spikes(values, counts.sum(axis=1))
        centre()
    spread = np.sqrt(np.einsum("gst,gst->g", values, values) / counts.sum(axis=1))
    values /= spread.astype(np.float32)[:, None, None]
    return values, sizes * spread


def _clip_spikes(values: Array, counts: Array) -> None:
    """One wild value, which its neighbours do not bear out, must not decide a gene's module."""
    flat, n_times = values.reshape(len(values), -1), values.shape[2]
    genes, at = np.arange(len(flat)), np.abs(flat).argmax(axis=1)
    series, time = values[genes, at // n_times], at % n_times
    level = (series.sum(axis=1) - flat[genes, at]) / (n_times - 1)
    height = flat[genes, at] - level
    others = np.vecdot(flat, flat) - height**2 * (n_times - 1) / n_times
    before, after = (
        np.abs(series[genes, n_times - 1 - np.abs(n_times - 1 - np.abs(time + step))] - level)
        for step in (-1, 1)
    )
    usual = np.sqrt(np.maximum(others, 0) / np.maximum(counts - 2, 1))
    limit = np.maximum(tuning.HIGHEST_SPIKE * usual, 2 * np.maximum(before, after))
    wild = np.flatnonzero((np.abs(height) > limit) & (limit > 1e-3 * np.abs(height)))
    flat[wild, at[wild]] = (level + np.sign(height) * limit)[wild]
