"""A module's activity in each library. Noise in one library moves many genes together, so every
claim about a module is tested on this, and never on the number of its genes."""

from dataclasses import dataclass
from functools import cached_property
from math import comb
from typing import NamedTuple

import numpy as np

from gpulag.modules.description.measured import Table
from gpulag.modules.model.background import Background
from gpulag.modules.model.curves import Basis
from gpulag.modules.model.genes import TINY, standardised
from gpulag.modules.model.likelihood import LARGEST_P_VALUE
from gpulag.modules.model.module import Module
from gpulag.stats.linear_model import LinearModel
from gpulag.stats.means import mean_of_present
from gpulag.stats.mixture import mixture_shares, posterior_chances
from gpulag.stats.weights import Weights
from gpulag.timing.responses import change_contrasts, widened_for
from gpulag_backends import Array, NumpyBackend

LEAST_IN_SAMPLE = 0.15
"""The share of the members' variance in a sample that their mean must explain. Else it is flat."""
TEMPLATES_TESTED = 500
"""Bonferroni's factor for the test by replicates, since each template is the best of many."""
TIMES_FOR_SMOOTHNESS = 9
"""On fewer, few responses can prove that they are smooth. Only a plainly jagged one is dropped."""

_HOST = NumpyBackend.open(1)


class Changes(NamedTuple):
    """In some samples, one after the other: the activity at each later time, less the first."""

    values: Array
    covariance: Array
    """Widened, so that a normal interval is that of Student's t."""


@dataclass(frozen=True, eq=False)
class Activity:
    table: Table
    module: Module

    @cached_property
    def _typical(self) -> Module:
        """Members of one sign and about one delay, since a mean over all would blur the curve."""
        module, period = self.module, self.table.clock.period
        signs = np.sign(module.members.correlation)
        module = module.only(signs == np.copysign(1, signs.sum()))
        offsets = module.members.offset
        if module.length:
            return module.only(offsets == np.bincount(offsets).argmax())
        apart = np.abs(offsets - (0 if period else np.quantile(offsets, 0.5, method="lower")))
        return module.only(apart <= np.quantile(apart, 0.25 if period else 0.6))

    @cached_property
    def _values(self) -> Array:
        """[member, sample, time], centred, and NaN outside a window."""
        values, length = self.table.means[self._typical.members.genes], self.module.length
        if length:
            places = np.arange(values.shape[2]) - self._typical.members.offset[0]
            values[..., (places < 0) | (places >= length)] = np.nan
        return values - mean_of_present(values, axis=2, keepdims=True)

    @cached_property
    def means(self) -> Array:
        """[sample, time], in log2 units."""
        return mean_of_present(self._values, axis=0)

    @cached_property
    def sizes(self) -> Array:
        """[sample]: the standard deviation of those."""
        return np.sqrt(np.nan_to_num(mean_of_present(self.means**2, axis=1)))

    def steps(self, sample: int) -> Array:
        return np.flatnonzero(np.isfinite(self.means[sample]))

    @cached_property
    def samples(self) -> Array:
        """Those in which the members change, and do so together."""
        values = np.nan_to_num(standardised(self._values)[0])
        totals, squares = values.sum(axis=0), (values**2).sum(axis=(0, 2))
        count = np.isfinite(self._values).any(axis=2).sum(axis=0)
        shared = ((totals**2).sum(axis=1) - squares) / (np.maximum(count - 1, 1) * squares + TINY)
        is_listed = (shared >= min(LEAST_IN_SAMPLE, shared.max() / 3)) | bool(self.module.length)
        is_listed &= self.sizes >= LEAST_IN_SAMPLE * self.sizes.max()
        samples = [
            each for each in self.module.samples if is_listed[each] and len(self.steps(each)) > 2
        ]
        if self.table.has_replicates:
            samples = [each for each in samples if self._p_change([each]) <= LARGEST_P_VALUE]
        return np.array(samples, dtype=np.int64)

    def changes(self, samples: list[int]) -> Changes:
        if (model := self._model(samples)) is not None:
            values, covariance = model.with_covariance(self._contrasts(model, samples), slice(None))
            return Changes(values[0], covariance[0] * widened_for(model.noise.df)[0])
        series = [self.means[each, self.steps(each)] for each in samples]
        own = np.repeat(np.arange(len(series)), [len(each) - 1 for each in series])
        variance = self.smoothness[1] * widened_for(np.array([len(own) / 2]))[0]
        values = np.concatenate([each[1:] - each[0] for each in series])
        return Changes(values, variance * (np.eye(len(own)) + (own[:, None] == own)))

    def unevenness(self, samples: list[int]) -> Array:
        """[time]: how many times noisier than usual its libraries are, if at all.

        Cultures that run a little apart differ most where the curve is steep, which is also where
        a delay is read.
        """
        n_times = self.means.shape[1]
        if (model := self._model(samples)) is None:
            return np.ones(n_times)
        squares, time = model.fit.residuals[0] ** 2, model.design.time
        own = np.bincount(time, squares, n_times) / np.maximum(
            np.bincount(time, squares > 0, n_times), 1
        )
        return np.maximum(own / squares[squares > 0].mean(), 1)

    def p_differs(self, samples: list[int]) -> float:
        """That these samples have one course. It needs replicates."""
        steps = np.flatnonzero(np.isfinite(self.means[samples]).all(axis=0))
        if len(steps) < 2 or len(samples) < 2 or (model := self._model(samples)) is None:
            return np.nan
        first, *others = (
            change_contrasts(model.design, self._in_design(each), steps) for each in samples
        )
        return float(model.test(np.vstack([each - first for each in others]))[0])

    def p_repeats(self) -> float:
        """That the change over time is only the noise between replicates."""
        return self._among_many(self._p_change(self.samples.tolist()))

    def p_wave(self) -> float:
        """That a cosine fits no better than it would fit noise."""
        from scipy.special import fdtrc

        clock, squares, df = self.table.clock, np.zeros(2), 0
        for sample in self.samples:
            values = self.means[sample, steps := self.steps(sample)]
            waves = Basis(clock, harmonics=1).of_times(clock.times)[sample, steps]
            waves, values = waves - waves.mean(axis=0), values - values.mean()
            fitted = waves @ np.linalg.lstsq(waves, values)[0]
            squares, df = (
                squares + np.sum([fitted**2, (values - fitted) ** 2], 1),
                df + len(steps) - 3,
            )
        ratio = squares[0] * df / (2 * len(self.samples) * squares[1] + 1e-300)
        return self._among_many(fdtrc(2 * len(self.samples), max(df, 1), ratio))

    def _among_many(self, p_value: float) -> float:
        return min(TEMPLATES_TESTED * comb(len(self.means), len(self.samples)) * float(p_value), 1)

    @cached_property
    def _libraries(self) -> Array:
        prepared = self.table.prepared
        columns = prepared.measured.cube.columns[prepared.rows[self._typical.members.genes]]
        series = prepared.design.merged(prepared.design.sample)
        for each in np.unique(series):
            columns[:, series == each] -= mean_of_present(
                columns[:, series == each], 1, keepdims=True
            )
        return mean_of_present(columns, axis=0)

    def _in_design(self, sample: int) -> int:
        control = self.table.prepared.design.control
        return sample + (control is not None and sample >= control)

    def _model(self, samples: list[int]) -> LinearModel | None:
        """Of these samples alone, since an activity is noisier where the module is on."""
        prepared, design = self.table.prepared, self.table.prepared.design
        if not self.table.has_replicates:
            return None
        is_used = np.isin(design.sample, [*map(self._in_design, samples)])
        used = np.flatnonzero(is_used | (design.sample == design.control))
        # A library's weight is for single genes, and says little about a module's noise.
        weights = Weights(1.0 * (prepared.weights.libraries[used] > 0))
        values = self._libraries[None, used]
        model = LinearModel.of(_HOST, values, design.take(used), weights, is_moderated=False)
        return model if model.has_errors else None

    def _contrasts(self, model: LinearModel, samples: list[int]) -> Array:
        each = (
            change_contrasts(model.design, self._in_design(at), self.steps(at)) for at in samples
        )
        return np.vstack(list(each))

    def _p_change(self, samples: list[int]) -> float:
        if (model := self._model(samples)) is None:
            return 0.0 if len(samples) == 1 else 1.0  # a sample without replicates cannot fail
        # Where a few samples vary far more than the others, only their libraries count.
        squares = self.sizes[samples] ** 2
        share = squares.sum() ** 2 / (len(samples) * squares @ squares)
        return float(np.nan_to_num(model.test(self._contrasts(model, samples), share)[0], nan=1))

    @cached_property
    def smoothness(self) -> tuple[float, float]:
        """The log Bayes factor of a smooth course over a jagged one; and the noise, if smooth."""
        means = self.means[self.samples]
        steps = np.flatnonzero(np.isfinite(means).any(axis=0))
        (values,), (size,) = standardised(means[None, :, steps])
        background = Background.fixed(
            _HOST, self.table.clock.times.mean(axis=0)[steps], len(means), first_wild=1
        )
        values = np.nan_to_num(values)[None].astype(np.float32)
        logs, is_smooth = background.densities(values)[0].astype(float), background.is_smooth
        smooth, jagged = (
            np.logaddexp.reduce(logs[each]) - np.log(each.sum()) for each in (is_smooth, ~is_smooth)
        )
        least = np.concatenate([each.variances.min(axis=1) for each in background.families])
        noises = background.products(values)[0] * least / (values.size - len(means))
        chances = np.exp(logs - logs[is_smooth].max(), where=is_smooth, out=np.zeros(len(logs)))
        return smooth - jagged, float(chances[: len(noises)] @ noises / chances.sum() * size**2)


def judge_by_libraries(activities: list[Activity]) -> tuple[Array, Array]:
    """The p-value that each is no more than the noise of libraries, and whether to keep it.

    Without replicates, such noise is a pattern that many genes share. But it is jagged, and lasts
    for the whole course.
    """
    if not activities or activities[0].table.has_replicates:
        p_values = np.array([each.p_repeats() for each in activities])
        return p_values, p_values <= LARGEST_P_VALUE
    n_times = activities[0].means.shape[1]
    if activities[0].table.clock.period:
        p_values = np.array([each.p_wave() for each in activities])
        return p_values, (p_values <= LARGEST_P_VALUE) | (n_times < TIMES_FOR_SMOOTHNESS)
    p_values, is_kept = np.zeros(len(activities)), np.ones(len(activities), dtype=bool)
    if whole := [at for at, each in enumerate(activities) if each.module.length in (None, n_times)]:
        logs = np.array([[0, activities[at].smoothness[0]] for at in whole])
        shares = np.linspace(0.05, 0.95, 10)[:, None]
        of_all = np.logaddexp(np.log(1 - shares), np.log(shares) + logs[:, 1]).sum(axis=1)
        p_any = np.exp(min(np.log(len(shares)) - np.logaddexp.reduce(of_all), 0))
        jagged = posterior_chances(logs, mixture_shares(logs, 1.0))[:, 0]
        p_values[whole] = np.maximum(p_any, jagged)
        is_kept[whole] = (jagged < 0.5) & (p_any <= LARGEST_P_VALUE)
        if n_times < TIMES_FOR_SMOOTHNESS:
            is_kept[whole] = logs[:, 1] > -np.log(10)
    return p_values, is_kept
