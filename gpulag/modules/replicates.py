"""What replicates prove: that a gene changes, and that a template repeats."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from gpulag.modules import tuning
from gpulag.modules.measurements import Measurements
from gpulag.modules.membership import Scored
from gpulag.modules.scoring import as_rows
from gpulag.preparation.prepare import Prepared
from gpulag.stats.design import Design
from gpulag.stats.fdr import benjamini_hochberg
from gpulag.stats.least_squares import least_squares
from gpulag.stats.linear_model import LinearModel
from gpulag.stats.means import mean_of_present
from gpulag.stats.weights import Weights
from gpulag_backends import Array, NumpyBackend


class Repeatability(NamedTuple):
    log_p: float
    agreement: float
    """The share of the variance over time, in one replicate, that the others repeat."""


_UNREPEATED = Repeatability(0, np.nan)
_HOST = NumpyBackend.open(1)


@dataclass(frozen=True, eq=False)
class Replicates:
    columns: Array
    """[gene, column], in the order and on the scale of the `Measurements`. The control's too."""
    design: Design
    is_sound: Array
    """[column]. A library's weight is for single genes, and says little about a module's noise."""
    p_change: Array
    q_change: Array

    @classmethod
    def of(cls, prepared: Prepared, data: Measurements) -> Self | None:
        """None unless most conditions have replicates, and they differ."""
        design, model = prepared.design, prepared.model
        is_replicated = np.bincount(design.condition, design.is_counted) > 1
        if not (
            model and model.has_errors and is_replicated.mean() >= tuning.LEAST_SHARE_REPLICATED
        ):
            return None
        p_change = np.nan_to_num(model.test_against(design.without("change")), nan=1)[data.rows]
        columns = model.values[data.rows] / data.spread[:, None]
        is_sound = prepared.weights.libraries > 0
        return cls(columns, design, is_sound, p_change, benjamini_hochberg(p_change))

    def repeatability(self, scored: Scored, genes: Array) -> Repeatability:
        """An F-test of the members' joint activity, in which each library counts once.

        Noise in a library moves many genes together, so their number alone proves nothing.
        """
        template, (_, correlation, position) = scored.core.template, scored.matches
        shown = as_rows(template.shown, template.covered)[0][:, :, 0].transpose(1, 0, 2)
        shown = shown.reshape(len(shown), -1)
        # Members with other delays show other things, so each counts by its share in the main one.
        counts = np.bincount(position[genes], minlength=len(shown))
        main = np.linalg.svd(np.sqrt(counts)[:, None] * shown, full_matrices=False)[2][0]
        loadings = correlation[genes] * (shown @ main)[position[genes]]
        design, samples = self.design, np.asarray(template.samples)
        if design.control is not None:
            samples = np.append(samples + (samples >= design.control), design.control)
        times = template.covered[position[genes] % len(template.covered)].any(axis=0)
        columns = self.columns[genes]
        used = (
            np.isin(design.sample, samples) & times[design.time] & np.isfinite(columns).any(axis=0)
        )
        if not used.any():
            return _UNREPEATED
        design, columns = design.take(np.flatnonzero(used)), columns[:, used]
        series = design.merged(design.sample)
        for each in np.unique(series):
            columns[:, series == each] -= mean_of_present(
                columns[:, series == each], axis=1, keepdims=True
            )
        activity = loadings @ np.nan_to_num(columns)
        weights = Weights(1.0 * self.is_sound[used])
        model = LinearModel.of(_HOST, activity[None], design, weights, is_moderated=False)
        flat = least_squares(_HOST, model.values, model.weights, design.without("change"))
        if not (model.has_errors and flat.df[0] > model.fit.df[0]):
            return _UNREPEATED
        (noise,), (total,) = model.variances, flat.squares
        explained = (total - model.fit.squares[0]) / (flat.df[0] - model.fit.df[0])
        if explained < tuning.LEAST_RATIO * noise:
            return _UNREPEATED
        # Where a few samples vary far more than the others, only their libraries count.
        sizes = np.bincount(series, activity**2)
        share = sizes.sum() ** 2 / (len(sizes) * sizes @ sizes)
        p_value = max(model.test_against(design.without("change"), share)[0], 1e-300)
        return Repeatability(float(np.log(p_value)), 1 - noise / (total / flat.df[0]))
