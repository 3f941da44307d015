"""Time as a circle: each gene's phase and amplitude, by harmonic regression."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gpulag.preparation.clock import Clock, covers_day
from gpulag.stats.design import Design, Terms, indicators
from gpulag.stats.fdr import benjamini_hochberg
from gpulag.stats.linear_model import LinearModel
from gpulag.timing.responses import change_contrasts, widened_for
from gpulag.timing.series import Findings, Series, with_interval
from gpulag_backends import Array

_DAY_IN = {"h": 24, "": 24, "min": 1440, "d": 1}
# For a level and two waves, with one to spare.
_FEWEST_TIMES_OF_DAY = 6
# A sharp daily peak has a part at 12 h too. Only past this share must there be a second peak.
_SHARE_OF_DAILY = 0.5
_Z = 1.959964
_TINY = 1e-300


class _Rhythm(NamedTuple):
    """For each gene. Errors are half the width of a 95% interval, and angles in radians."""

    q_values: Array
    amplitude: Array
    amplitude_error: Array
    angle: Array
    angle_error: Array


def harmonic_terms(design: Design, clock: Clock, period: float) -> Terms:
    """A level, a cosine and a sine for each sample.

    Beside a period such as 12 h, the day's own wave is fitted too, or it would count as noise.
    """
    samples, times = indicators(design.sample), clock.times[design.sample, design.time]
    day = _DAY_IN.get(clock.unit, np.nan)
    divides_day = day > period and np.isclose(day / period, np.round(day / period))
    has_day = divides_day and covers_day(clock.times, day, _FEWEST_TIMES_OF_DAY)
    waves = (_waves(times, each) for each in [period, *[day] * bool(has_day)])
    harmonics = ((samples[:, :, None] * each[:, None]).reshape(len(times), -1) for each in waves)
    return Terms(design.sample, np.hstack([*harmonics, design.nuisance]))


def time_rhythms(
    model: LinearModel,
    by_condition: LinearModel,
    series: list[Series],
    reference: Series,
    period: float,
    fdr: float,
) -> Iterator[Findings]:
    """For each of `series`. `model` has the harmonic terms."""
    first, hours = _rhythm(model, reference), period / (2 * np.pi)
    for each in series:
        contrasts = _contrasts(model, each)
        rhythm = first if each is reference else _rhythm(model, each)
        is_rhythmic = rhythm.q_values <= fdr
        phases = hours * _around(rhythm.angle % (2 * np.pi), rhythm.angle_error)
        amplitudes = np.maximum(_around(rhythm.amplitude, rhythm.amplitude_error), 0)
        timing = {"q_rhythm": rhythm.q_values} | with_interval("phase", phases, is_rhythmic)
        timing |= with_interval("amplitude", amplitudes, np.isfinite(rhythm.q_values))
        if each is not reference:
            p_values = model.test(contrasts - _contrasts(model, reference))
            timing["q_differs"] = q_differs = benjamini_hochberg(p_values)
            shift = (rhythm.angle - first.angle + np.pi) % (2 * np.pi) - np.pi
            error = np.minimum(np.hypot(rhythm.angle_error, first.angle_error), np.pi)
            both = is_rhythmic & (first.q_values <= fdr)
            timing |= with_interval("delay", hours * _around(shift, error), both)
            timing["versus_reference"] = _classes(rhythm, first, shift / error, q_differs, fdr)
        waves = _waves(each.times, period)
        curves, variances, _ = model.each((waves[1:] - waves[0]) @ contrasts)
        plain = change_contrasts(model.design, each.sample, each.steps)
        yield Findings(timing, curves, np.sqrt(variances), *_measured(by_condition, plain))


def _measured(model: LinearModel, contrasts: Array) -> tuple[Array, Array]:
    """The plain changes, and a q-value for each if there are replicates."""
    if model.has_errors:
        found = model.each(contrasts)
        return found.values, found.q_values
    changes, _ = model.each_unscaled(contrasts)
    return changes, np.full(changes.shape, np.nan)


def _waves(times: Array, period: float) -> Array:
    angles = 2 * np.pi * times / period
    return np.column_stack([np.cos(angles), np.sin(angles)])


def _contrasts(model: LinearModel, series: Series, wave: int = 0) -> Array:
    """A sample's cosine and sine, less the control's. Wave 1 is the day's."""
    n_samples = model.fit.means.shape[1]
    pairs = np.eye(n_samples + model.terms.columns.shape[1])[n_samples * (1 + 2 * wave) :][
        : 2 * n_samples
    ]
    pairs, control = pairs.reshape(n_samples, 2, -1), model.design.control
    return pairs[series.sample] - (0 if control is None else pairs[control])


def _rhythm(model: LinearModel, series: Series) -> _Rhythm:
    contrasts = _contrasts(model, series)
    waves, covariance = model.with_covariance(contrasts, slice(None))
    is_known = np.isfinite(model.each_unscaled(contrasts)[0]).all(axis=1)
    amplitude, angle = np.hypot(*waves.T), np.arctan2(waves[:, 1], waves[:, 0])
    along = np.column_stack([np.cos(angle), np.sin(angle)])
    variance = np.vecdot(along, (covariance @ along[:, :, None])[:, :, 0])
    across = np.abs(np.linalg.trace(covariance) - variance)
    errors = _Z * np.sqrt(widened_for(model.noise.df) * [variance, across])
    # If the error across reaches the centre, any phase is possible.
    sine = errors[1] / (amplitude + _TINY)
    angle_error = np.where(sine < 1, np.arcsin(np.minimum(sine, 1)), np.pi)
    p_values, n_terms = model.test(contrasts), model.terms.columns.shape[1]
    if n_terms - model.design.nuisance.shape[1] > 2 * model.fit.means.shape[1]:
        daily = model.estimate(_contrasts(model, series, 1), slice(None)).values
        p_values[amplitude < _SHARE_OF_DAILY * np.hypot(*daily.T)] = 1
    q_values = benjamini_hochberg(np.where(is_known, p_values, np.nan))
    return _Rhythm(q_values, amplitude, errors[0], angle, angle_error + _TINY)


def _around(estimates: Array, errors: Array) -> Array:
    return np.column_stack([estimates, estimates - errors, estimates + errors])


def _classes(ours: _Rhythm, theirs: _Rhythm, shift: Array, q_differs: Array, fdr: float) -> Array:
    """Significance in one sample and not the other proves nothing, so a direct test comes first."""
    gain = ours.amplitude - theirs.amplitude
    gain /= np.hypot(ours.amplitude_error, theirs.amplitude_error)
    here, there = ours.q_values <= fdr, theirs.q_values <= fdr
    both, differs = here & there, q_differs <= fdr
    rules = {
        "lost": differs & there & ~here & (gain < 0),
        "gained": differs & here & ~there & (gain > 0),
        "": ~both,
        "same": ~differs,
        "shifted": np.abs(shift) > np.abs(gain),
        "weaker": gain < 0,
    }
    return np.select(list(rules.values()), list(rules), "stronger").astype(object)
