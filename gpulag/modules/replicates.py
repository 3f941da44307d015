"""What replicates prove: that a gene changes, and that a template repeats."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from gpulag.modules import tuning
from gpulag.modules.measurements import Measurements
from gpulag.modules.membership import Scored
from gpulag.modules.scoring import as_rows
from gpulag.preparation.conditions import nuisance_factors
from gpulag.preparation.prepare import Prepared
from gpulag.stats.change import f_tests
from gpulag.stats.fdr import benjamini_hochberg
from gpulag.stats.means import mean_of_present
from gpulag_backends import Array


class Repeatability(NamedTuple):
    log_p: float
    agreement: float
    """The share of the variance over time, in one replicate, that the others repeat."""


@dataclass(frozen=True, eq=False)
class Replicates:
    columns: Array
    """[gene, column], in the order and on the scale of the `Measurements`."""
    sample: Array
    time: Array
    levels: Array
    """[column, level]: of the factors to adjust for."""
    p_change: Array
    q_change: Array

    @classmethod
    def of(cls, prepared: Prepared, data: Measurements, adjust: list[str]) -> Self | None:
        """None unless most conditions have replicates, and they differ."""
        cube = prepared.cube
        if np.mean(np.bincount(cube.condition_of_column) > 1) < tuning.LEAST_SHARE_REPLICATED:
            return None
        columns = cube.columns[prepared.rows[data.rows]]
        sample, time = np.divmod(cube.slots, len(cube.times))
        factors = nuisance_factors(cube, adjust)
        if (tests := f_tests(columns, sample, time, factors)) is None:
            return None
        p_change = np.nan_to_num(tests.change, nan=1)
        flags = [np.array(each)[:, None] == np.unique(each) for each in factors.values()]
        levels = np.hstack([np.empty((len(sample), 0)), *flags])
        return cls(
            columns / data.spread[:, None],
            sample,
            time,
            levels,
            p_change,
            benjamini_hochberg(p_change),
        )

    def repeatability(self, scored: Scored, genes: Array) -> Repeatability:
        """An F-test of the members' joint activity, in which each library counts once.

        Noise in a library moves many genes together, so their number alone proves nothing.
        """
        from scipy.special import fdtrc

        template, (_, correlation, position) = scored.core.template, scored.matches
        shown = as_rows(template.shown, template.covered)[0][:, :, 0].transpose(1, 0, 2)
        shown = shown.reshape(len(shown), -1)
        # Members with other delays show other things, so each counts by its share in the main one.
        counts = np.bincount(position[genes], minlength=len(shown))
        main = np.linalg.svd(np.sqrt(counts)[:, None] * shown, full_matrices=False)[2][0]
        loadings = correlation[genes] * (shown @ main)[position[genes]]
        used = (
            np.isin(self.sample, template.samples)
            & template.covered[position[genes] % len(template.covered)].any(axis=0)[self.time]
        )
        sample, columns = self.sample[used], self.columns[genes][:, used]
        for each in np.unique(sample):
            columns[:, sample == each] -= mean_of_present(
                columns[:, sample == each], axis=1, keepdims=True
            )
        is_seen = np.isfinite(columns).any(axis=0)
        activity = (loadings @ np.nan_to_num(columns))[is_seen]

        def left_by(labels: Array) -> tuple[float, int]:
            design = np.hstack([labels[:, None] == np.unique(labels), self.levels[used]])[is_seen]
            effects, _, rank, _ = np.linalg.lstsq(design, activity)
            return float(np.sum((activity - design @ effects) ** 2)), int(len(activity) - rank)

        (total, total_df), (noise, noise_df) = map(
            left_by, (sample, sample * (self.time.max() + 1) + self.time[used])
        )
        if not total_df > noise_df > 0:
            return Repeatability(0, np.nan)
        noise = max(noise, 1e-12 * total)
        ratio = (total - noise) / (total_df - noise_df) / (noise / noise_df)
        if ratio < tuning.LEAST_RATIO:
            return Repeatability(0, np.nan)
        # Where a few samples vary far more than the others, only their libraries count.
        sizes = np.bincount(np.unique(sample[is_seen], return_inverse=True)[1], activity**2)
        share = sizes.sum() ** 2 / (len(sizes) * sizes @ sizes)
        p_value = max(fdtrc(share * (total_df - noise_df), share * noise_df, ratio), 1e-300)
        return Repeatability(float(np.log(p_value)), 1 - noise / noise_df / (total / total_df))
